"""The files that users ask for. kae replaces one only if it wrote it, and nobody has changed it since.

It knows such a file by its seal: the checksum that the file had when kae wrote it.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from kae.errors import KaeError, UsageError
from kae.files import checksum, hidden_beside, replacing

_SEAL_ATTRIBUTE = "user.kae.sha256"
_MOST_LINKS = 40


def is_stream(path: Path) -> bool:
    """Whether writing adds to it, as to a pipe, a device or /dev/stdout, and so replaces nothing."""
    return _descriptor_of(path) is not None or path.is_char_device() or path.is_fifo()


def check_output(path: Path, force: bool = False) -> None:
    """Refuse a file that may not, or cannot, be written. Call it before the work."""
    if is_stream(path):
        return
    if path.is_dir():
        raise UsageError(f"{path}: is a folder, and this output is a file")
    # An empty file, as from mktemp, holds nothing to lose.
    if not force and path.is_file() and path.stat().st_size:
        check_sealed(path)
    check_writable(path.resolve().parent, path)


def check_sealed(path: Path, name: Path | None = None) -> None:
    """Refuse a file that is not as kae wrote it. The message calls it `name`."""
    seal = _read_seal(path.resolve())
    if seal != checksum(path).encode():
        cause = "has been changed since kae wrote it" if seal else "was not written by this kae"
    elif not os.access(path, os.W_OK):
        cause = "is read-only"
    else:
        return
    raise UsageError(f"{name or path}: {cause}; choose another name, or replace it with --force (force=True in Python)")


def check_writable(folder: Path, name: Path) -> None:
    """Try to make a file in the folder, or in the nearest one above it that exists."""
    try:
        existing = next(above for above in (folder, *folder.absolute().parents) if above.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise KaeError(f"{name}: cannot be written: {error.strerror}") from error


@contextmanager
def writing(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a path at which to make the file, which is sealed and takes its place only on success."""
    check_output(path, force)
    with replacing(path) as draft:
        yield draft
        check_output(path, force)  # it may have been edited during the work
        seal(draft, path.resolve())


@contextmanager
def writing_text(path: Path, force: bool = False) -> Iterator[TextIO]:
    """Open a file through `writing`, or a stream."""
    if is_stream(path):
        descriptor = _descriptor_of(path)
        # Opened by its name, a redirected descriptor would get a position of its own, and other output would be lost.
        with _open_text(path if descriptor is None else os.dup(descriptor)) as stream:
            yield stream
    else:
        with writing(path, force) as draft, _open_text(draft) as file:
            yield file


def write_output(path: Path, text: str, force: bool = False) -> None:
    with writing_text(path, force) as file:
        file.write(text)


def seal(file: Path, final: Path) -> None:
    """Note the content of a file that is about to be renamed `final`."""
    content = checksum(file).encode()
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(file, _SEAL_ATTRIBUTE, content)
            return
    # NFS and memory cards have no attributes.
    seal_file(final).write_bytes(content)


def seal_file(path: Path) -> Path:
    return hidden_beside(path, "kae")


def _read_seal(path: Path) -> bytes | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, _SEAL_ATTRIBUTE)
    return seal_file(path).read_bytes() if seal_file(path).is_file() else None


def _open_text(target: Path | int) -> TextIO:
    return open(target, "w", encoding="utf-8", errors="surrogateescape", newline="")  # noqa: PTH123


def _descriptor_of(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    descriptors = Path("/dev/fd").resolve()
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
