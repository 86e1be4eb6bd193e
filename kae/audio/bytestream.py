"""One way to read bytes, whether or not their source can seek."""

import fcntl
import io
import os
import stat
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from kae.errors import KaeError

COPY_BYTES = 1 << 20
_READ_AHEAD = 4096
_REMEMBERED_BYTES = 1 << 22


class ByteStream:
    """Bytes from a file or pipe, with a look ahead. Reading returns what a pipe has, without waiting for more."""

    def __init__(self, name: str, read_at: Callable[[int, int], bytes], size: int | None = None) -> None:
        """`read_at` takes a count and an offset. A pipe has no `size`, and ignores the offset."""
        self.name = name
        self.size = size
        self.position = 0
        self.descriptor: int | None = None  # of a file that holds just these bytes
        self._read_at = read_at
        self._ahead = bytearray()
        self._behind: deque[tuple[int, bytes]] = deque()  # the last reads from a pipe, with their positions

    @classmethod
    def of_descriptor(cls, descriptor: int, name: str) -> ByteStream:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise KaeError(f"{name}: is a folder")
        if not stat.S_ISREG(status.st_mode):
            _widen(descriptor)
            return cls(name, lambda count, _: os.read(descriptor, count))
        stream = cls(name, partial(os.pread, descriptor), status.st_size)
        stream.descriptor = descriptor
        return stream

    def part(self, begin: int, end: int) -> ByteStream:
        """A stretch of a file, as a file of its own."""
        size = max(0, min(end, self.size or 0) - begin)
        return ByteStream(self.name, lambda count, offset: self._read_at(count, begin + offset), size)

    def as_file(self) -> _FileView:
        """The whole of a file for a library to read, with a position of its own."""
        return _FileView(self.part(0, self.size or 0))

    def peek(self, count: int, offset: int = 0) -> bytes:
        """The `count` bytes that lie `offset` ahead; fewer only at the end."""
        if self.size is not None:
            begin, data = self.position + offset, b""
            count = min(count, self.size - begin)
            while len(data) < count and (more := self._fetch(count - len(data), begin + len(data))):
                data += more
            return data
        while len(self._ahead) < offset + count and (more := self._fetch(_READ_AHEAD)):
            self._ahead += more
        return bytes(self._ahead[offset : offset + count])

    def read(self, most: int) -> bytes:
        if self.size is not None:
            data = self.peek(most)
        elif self._ahead:
            data = bytes(self._ahead[:most])
            del self._ahead[:most]
        else:
            data = self._fetch(most)
        if self.size is None and data:
            self._behind.append((self.position, data))
            while self._behind[0][0] < self.position - _REMEMBERED_BYTES:
                self._behind.popleft()
        self.position += len(data)
        return data

    def recall(self, position: int, count: int) -> bytes:
        """Bytes that have been read already. A pipe gives none from more than a few megabytes back."""
        if self.size is not None:
            return self.peek(count, position - self.position)
        data = b""
        for begin, chunk in reversed(self._behind):
            if begin < position + count:
                data = chunk + data
            if begin <= position:
                return data[position - begin :][:count]
        return b""

    def find(self, wanted: bytes, begin: int) -> int | None:
        """The first position from `begin` on that holds these bytes, as far as they can be recalled."""
        step = _READ_AHEAD
        while len(window := self.recall(begin, step + len(wanted) - 1)) >= len(wanted):
            if (found := window.find(wanted)) >= 0:
                return begin + found
            begin, step = begin + step, min(2 * step, COPY_BYTES)
        return None

    def advance_to(self, position: int) -> None:
        if self.size is not None:
            self.position = min(position, self.size)
        while self.position < position and self.read(min(position - self.position, COPY_BYTES)):
            pass

    def _fetch(self, count: int, offset: int = 0) -> bytes:
        try:
            return self._read_at(count, offset)
        except OSError as error:
            raise KaeError(f"{self.name}: {error.strerror or error}") from error


def _widen(pipe: int) -> None:
    """A backlog then comes in large blocks, which cost far less, and a recorder can run further ahead without loss."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, COPY_BYTES)


class _FileView(io.RawIOBase):
    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        stream = self._stream
        stream.position = max(0, offset + (0, stream.position, stream.size or 0)[whence])
        return stream.position
