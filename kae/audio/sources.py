"""Where the bytes come from: a file, standard input, or a command in a wav.scp."""

import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kae.errors import KaeError

STDIN = "-"
_READ_AHEAD = 4096
_COPY_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """A command that prints audio. It is a type of its own so that no file name is ever taken for one."""

    line: str

    def __str__(self) -> str:
        return f"{self.line} |"


Source = str | Path | ShellCommand


def file_status(source: Source) -> os.stat_result | None:
    """None for standard input, a command, or a path that leads nowhere."""
    if isinstance(source, ShellCommand) or source == STDIN:
        return None
    try:
        return os.stat(source)  # noqa: PTH116 - a Path for each of a million files is slow
    except OSError:
        return None


class ByteStream:
    """Bytes from a file or pipe, with a look ahead. Reading returns what a pipe has, without waiting for more."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor = descriptor
        self.name = name
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise KaeError(f"{name}: is a folder")
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.position = 0
        self._ahead = bytearray()

    def peek(self, count: int, offset: int = 0) -> bytes:
        """The `count` bytes that lie `offset` ahead; fewer only at the end."""
        if self.size is not None:
            try:
                return os.pread(self.descriptor, count, min(self.position + offset, self.size))
            except OSError as error:
                raise KaeError(f"{self.name}: {error.strerror}") from error
        while len(self._ahead) < offset + count and (more := os.read(self.descriptor, _READ_AHEAD)):
            self._ahead += more
        return bytes(self._ahead[offset : offset + count])

    def read(self, most: int) -> bytes:
        if self.size is not None:
            data = self.peek(max(0, min(most, self.size - self.position)))
        elif self._ahead:
            data = bytes(self._ahead[:most])
            del self._ahead[:most]
        else:
            data = os.read(self.descriptor, most)
        self.position += len(data)
        return data

    def advance_to(self, position: int) -> None:
        if self.size is not None:
            self.position = min(position, self.size)
        while self.position < position and self.read(min(position - self.position, _COPY_BYTES)):
            pass


@contextmanager
def open_bytes(source: Source) -> Iterator[ByteStream]:
    if isinstance(source, ShellCommand):
        with _output_of(source) as stream:
            yield stream
    elif source == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise KaeError(f"{STDIN}: standard input is closed or a terminal; pipe audio into it")
        yield ByteStream(sys.stdin.fileno(), STDIN)
    else:
        try:
            descriptor = os.open(source, os.O_RDONLY)
        except OSError as error:
            hint = " (kae does not fetch URLs)" if "://" in str(source) else ""
            raise KaeError(f"{source}: {error.strerror}{hint}") from error
        try:
            yield ByteStream(descriptor, str(source))
        finally:
            os.close(descriptor)


@contextmanager
def seekable_if_needed(stream: ByteStream) -> Iterator[ByteStream]:
    """Most MP4 files have their index last, so from a pipe they must first go to a temporary file."""
    if stream.size is not None or not _has_index_last(stream):
        yield stream
        return
    import tempfile

    with tempfile.TemporaryFile() as copy:
        copy.writelines(iter(lambda: stream.read(_COPY_BYTES), b""))
        copy.flush()
        yield ByteStream(copy.fileno(), stream.name)


def _has_index_last(stream: ByteStream) -> bool:
    offset = 0
    while offset < _COPY_BYTES and (box := stream.peek(8, offset))[4:] in (b"ftyp", b"free", b"wide", b"uuid"):
        offset += max(8, int.from_bytes(box[:4], "big"))
    return box[4:] == b"mdat"


@contextmanager
def _output_of(command: ShellCommand) -> Iterator[ByteStream]:
    with subprocess.Popen(command.line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        stream = ByteStream(process.stdout.fileno(), str(command))
        try:
            yield stream
            # A command whose output was not all wanted is stopped, and its status says nothing.
            if not stream.peek(1) and process.wait():
                raise KaeError(f"{command}: the command failed with exit status {process.returncode}")
        finally:
            process.kill()
