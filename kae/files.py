"""Outputs that appear whole or not at all."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock file, which is gone afterwards. Without `wait`, raise BlockingIOError if it is taken."""
    while True:
        with path.open("a") as handle:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if os.fstat(handle.fileno()).st_nlink == 0:
                continue  # the last holder removed this file while we waited for it
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it takes the place of `target` only on success."""
    if target.is_char_device() or target.is_fifo():
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Fixed names under a lock, so that the next run clears what a killed one left.
    draft, retired, lock = (target.with_name(f".{role}.{target.name}") for role in ("draft", "old", "lock"))
    with locked(lock):
        remove(draft)
        try:
            yield draft
            if draft.is_dir() and target.is_dir():
                remove(retired)
                target.rename(retired)
            draft.replace(target)
            remove(retired)
        finally:
            remove(draft)


def digest(*values: object) -> str:
    """A short name for the values, fit for a file."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="surrogateescape")
