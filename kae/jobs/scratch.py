"""The one way to resume: work is done in pieces, each of which appears in a scratch folder whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kae.files import hidden_beside, locked, remove


@contextmanager
def scratch_folder(
    home: Path, key: str, *, if_busy: Callable[[], object] = lambda: None, keep: bool = False
) -> Iterator[Path]:
    """A folder inside `home` that outlives a failed run, and serves the next whose inputs have the same digest `key`.

    With `keep` it outlives a success too. `if_busy` is called before waiting for another run that has it.
    """
    folder = home / key
    home.parent.mkdir(parents=True, exist_ok=True)
    with locked(hidden_beside(home, "busy"), if_busy):
        if not folder.is_dir():
            _discard(home)
            home.mkdir(0o700)  # what is made there may be private
            folder.mkdir()
        try:
            yield folder
        except BaseException:
            with suppress(OSError):  # unless it holds something
                folder.rmdir()
                home.rmdir()
            raise
        if not keep:
            _discard(home)


def _discard(home: Path) -> None:
    """What it holds is renamed first, so that a kill cannot leave half of it to be trusted."""
    for folder in list(home.glob("[!.]*")):
        remove(home / ".discarded")
        folder.rename(home / ".discarded")
    remove(home)


def once(piece: Path, make: Callable[[Path], object]) -> Path:
    """Unless it exists, have `make` write the piece at the path that it is given. If it writes none, a mark is left."""
    if not piece.exists():
        piece.parent.mkdir(parents=True, exist_ok=True)
        draft = piece.with_name(f".{os.urandom(8).hex()}")  # one that a kill leaves goes with the scratch folder
        try:
            make(draft)
            draft.touch()
            draft.replace(piece)
        finally:
            remove(draft)
    return piece
