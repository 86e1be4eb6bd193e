"""Files: locked, replaced whole or not at all, listed and hashed."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LONGEST_KEPT_NAME = 200  # bytes, of the 255 that file systems allow


@contextmanager
def locked(path: Path, if_busy: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold a lock file, which is gone afterwards. If it is taken, wait for it, unless `if_busy` raises."""
    from filelock import FileLock, Timeout  # slow to import, and most calls of kae write no file

    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout:
        if_busy()
        lock = FileLock(path).acquire()
    with lock:
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder. On success it takes the place, and the mode, of `target`."""
    if target.is_char_device() or target.is_fifo():
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Fixed names under a lock, so that the next run clears what a killed one left.
    draft, retired, lock = (hidden_beside(target, role) for role in ("draft", "old", "lock"))
    with locked(lock):
        remove(draft)
        try:
            if target.is_file():
                draft.touch(0o600)  # the target may be private
            yield draft
            if target.exists():
                _copy_access(target, draft)
            if draft.is_dir() and target.is_dir():
                remove(retired)
                target.rename(retired)
            draft.replace(target)
            remove(retired)
        finally:
            remove(draft)


def hidden_beside(path: Path, role: str) -> Path:
    """A hidden name for something that belongs to `path`."""
    name = path.name if len(os.fsencode(path.name)) <= _LONGEST_KEPT_NAME else digest(path.name)
    return path.with_name(f".{role}.{name}")


def _copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    for owner in (-1, status.st_uid):  # anyone may keep the group, and root the owner too
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(OSError):  # FAT has no modes
        shutil.copymode(old, new)


def checksum(content: bytes | Path) -> str:
    """The SHA-256 of some bytes, or of a file."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """A short name for the values, fit for a file."""
    return checksum(ascii(values).encode())[:20]


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="surrogateescape")


def visible_files(top: Path, is_left_out: Callable[[Path], bool]) -> Iterator[Path]:
    """Links are followed, but into no folder twice."""
    seen = set()
    for path, folders, names in os.walk(top, followlinks=True):
        folder, real = Path(path), os.path.realpath(path)
        if real in seen or is_left_out(folder):
            folders.clear()
            continue
        seen.add(real)
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(visible, key=lambda name: ((folder / name).is_symlink(), name))
        yield from (folder / name for name in names if not name.startswith(".") and (folder / name).is_file())
