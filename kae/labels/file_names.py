"""Names the files in a folder that has one for each recording."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from kae.events import Timeline
from kae.labels.base import TAKE_COLUMNS
from kae.labels.names import without_extension
from kae.outputs import check_sealed, check_writable


class FilePerRecording:
    """It refuses at once what may not be written. With the column `track` or `channel`, each of those gets a file."""

    def __init__(self, folder: Path, names: Sequence[str], suffix: str, columns: Sequence[str], force: bool) -> None:
        self._stems = {name: folder / stem for name, stem in _stems(names).items()}
        self._suffix, self._columns = suffix, [column for column in TAKE_COLUMNS if column in columns]
        self.force = force
        for name in () if self._columns else names:
            self.path(name, Timeline())
        for parent in {stem.parent for stem in self._stems.values()}:
            check_writable(parent, parent)

    def path(self, name: str, timeline: Timeline) -> Path:
        take = "".join(f".{column}{getattr(timeline, column)}" for column in self._columns)
        path = Path(f"{self._stems[name]}{take}{self._suffix}")
        if not self.force and path.is_file():
            check_sealed(path)  # even an empty one, which is how people label a recording without events
        return path


def _stems(names: Sequence[str]) -> dict[str, str]:
    """Name each recording's file after it."""
    namesakes: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name in names:
        # Without leading dots, since hidden label files are passed over in reading.
        parts = [part.lstrip(".") or "_" for part in Path(os.path.normpath(Path(name).absolute())).parts[1:]]
        namesakes[without_extension(parts[-1]).casefold()][name] = parts
    stems: dict[str, str] = {}
    for paths in namesakes.values():
        stems.update(zip(paths, _distinct_tails(list(paths.values())), strict=True))
    return {name: stems[name] for name in names}


def _distinct_tails(paths: list[list[str]]) -> list[str]:
    """As few folders as tell the paths apart and, only if folders do not, the extensions too."""
    depths = range(1, max(map(len, paths)) + 1)
    folds: list[Callable[[str], str]] = [str.casefold, str]
    shortenings: list[Callable[[str], str]] = [without_extension, str]
    for fold, shorten, depth in product(folds, shortenings, depths):
        tails = [shorten("/".join(parts[-depth:])) for parts in paths]
        if len(set(map(fold, tails))) == len(tails):
            return tails
    return [f"{without_extension(parts[-1])}~{number}" for number, parts in enumerate(paths, 1)]
