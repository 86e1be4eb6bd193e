"""Where the bytes come from: a file, a file object, standard input, or a command or archive in a wav.scp."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kae.audio.bytestream import COPY_BYTES, ByteStream
from kae.errors import KaeError, UsageError

STDIN = "-"


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """A command that prints audio. It is a type of its own so that no file name is ever taken for one."""

    line: str

    def __str__(self) -> str:
        return f"{self.line} |"


@dataclass(frozen=True, slots=True)
class ArchiveEntry:
    """A recording inside a Kaldi archive, which a wav.scp gives as `wav.ark:1234`."""

    path: Path
    offset: int

    def __str__(self) -> str:
        return f"{self.path}:{self.offset}"


Source = str | Path | ShellCommand | ArchiveEntry | BinaryIO


def file_status(source: Source) -> os.stat_result | None:
    """None for standard input, a command, a file object, or a path that leads nowhere."""
    path = source.path if isinstance(source, ArchiveEntry) else source
    if not isinstance(path, str | os.PathLike) or path == STDIN:
        return None
    try:
        return os.stat(path)  # noqa: PTH116 - a Path for each of a million files is slow
    except OSError:
        return None


@contextmanager
def open_bytes(source: Source) -> Iterator[ByteStream]:
    """A file object is read from where it stands, and stays open."""
    if isinstance(source, ShellCommand):
        with _output_of(source) as stream:
            yield stream
    elif isinstance(source, ArchiveEntry):
        with _open_file(source.path, str(source)) as archive:
            yield _entry_of(archive, source.offset)
    elif source == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise KaeError(f"{STDIN}: standard input is closed or a terminal; pipe audio into it")
        yield ByteStream.of_descriptor(sys.stdin.fileno(), STDIN)
    elif isinstance(source, str | os.PathLike):
        with _open_file(source, os.fspath(source)) as stream:
            yield stream
    else:
        with _borrow(source) as stream:
            yield stream


@contextmanager
def seekable_if_needed(stream: ByteStream) -> Iterator[ByteStream]:
    """Most MP4 files have their index last, so from a pipe they must first go to a temporary file."""
    if stream.size is not None or not _has_index_last(stream):
        yield stream
        return
    import tempfile

    with tempfile.TemporaryFile() as copy:
        copy.writelines(iter(lambda: stream.read(COPY_BYTES), b""))
        copy.flush()
        yield ByteStream.of_descriptor(copy.fileno(), stream.name)


def _has_index_last(stream: ByteStream) -> bool:
    offset = 0
    while offset < COPY_BYTES and (box := stream.peek(8, offset))[4:] in (b"ftyp", b"free", b"wide", b"uuid"):
        offset += max(8, int.from_bytes(box[:4], "big"))
    return box[4:] == b"mdat"


@contextmanager
def _open_file(path: str | Path, name: str) -> Iterator[ByteStream]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        hint = " (kae does not fetch URLs)" if "://" in name else ""
        raise KaeError(f"{name}: {error.strerror}{hint}") from error
    try:
        yield ByteStream.of_descriptor(descriptor, name)
    finally:
        os.close(descriptor)


def _entry_of(archive: ByteStream, offset: int) -> ByteStream:
    """Only the entry's own length tells it from the next one."""
    if archive.size is None:
        raise KaeError(f"{archive.name}: an archive with offsets must be a file, not a pipe")
    head = archive.peek(16, offset)
    if head.startswith(b"RIFF"):
        return archive.part(offset, offset + 8 + int.from_bytes(head[4:8], "little"))
    if head.startswith(b"AUDIO") and len(head) > 5:  # as kaldiio and ESPnet store FLAC: the length's width, then itself
        begin = offset + 6 + head[5]
        return archive.part(begin, begin + int.from_bytes(head[6 : 6 + head[5]], "little"))
    raise KaeError(f"{archive.name}: no audio begins at this offset of the archive")


@contextmanager
def _borrow(file: BinaryIO) -> Iterator[ByteStream]:
    """One that can seek is put back where it stood, so that it can be probed and then read."""
    name = file.name if isinstance(getattr(file, "name", None), str) else f"<{type(file).__name__}>"
    if not hasattr(file, "read"):
        raise UsageError(f"expected a path or a binary file object, found {type(file).__name__}")
    if getattr(file, "closed", False):
        raise UsageError(f"{name}: is closed")
    try:
        if isinstance(file.read(0), str):
            raise UsageError(f"{name}: is open as text; open it with mode 'rb'")
    except io.UnsupportedOperation:
        raise UsageError(f"{name}: is not open for reading; open it with mode 'rb'") from None
    try:
        begin = file.tell()
        file.seek(0, os.SEEK_END)
        end = file.tell()
    except OSError, AttributeError:
        read_some = getattr(file, "read1", file.read)  # which does not wait for more than a pipe has
        yield ByteStream(name, lambda count, _: read_some(count))
        return

    def read_at(count: int, offset: int) -> bytes:
        file.seek(begin + offset)
        return file.read(count)

    try:
        if begin >= end > 0:
            raise UsageError(f"{name}: stands at its end; call seek(0) first")
        yield ByteStream(name, read_at, end - begin)
    finally:
        file.seek(begin)


@contextmanager
def _output_of(command: ShellCommand) -> Iterator[ByteStream]:
    import subprocess  # slow to import, and rarely needed

    with subprocess.Popen(command.line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        stream = ByteStream.of_descriptor(process.stdout.fileno(), str(command))
        try:
            yield stream
            # A command whose output was not all wanted is stopped, and its status says nothing.
            if not stream.peek(1) and process.wait():
                raise KaeError(f"{command}: the command failed with exit status {process.returncode}")
        finally:
            process.kill()
