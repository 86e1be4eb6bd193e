"""Sends events to standard output, to a file, or to a folder with a file for each recording."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, TextIO

from kae.audio import probe
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Detections, Event, Timeline
from kae.labels.base import EVENT_COLUMNS, Labels, Renderer
from kae.labels.formats import WRITERS, split_name
from kae.labels.names import without_extension
from kae.messages import log
from kae.outputs import check_sealed, check_writable, is_stream, writing_text


class FileWriter:
    """Takes one recording after another for a file, a stream or standard output."""

    def __init__(self, renderer: Renderer, file: TextIO, replaced: Path | None) -> None:
        self._renderer = renderer
        self._file = file
        self._replaced = replaced
        self.holds_many = renderer.holds_many

    def write(self, name: str, events: Iterable[Event], timeline: Timeline | None = None) -> None:
        """A stream gets each event as `events` yields it. A file gets all of them or, on an error, none."""
        for piece in self._renderer.body(name, list(events) if self._replaced else events, timeline or Timeline()):
            self._file.write(piece)
            if not self._replaced:
                self._file.flush()

    def keep(self, name: str) -> None:
        """For a recording that has failed: carry its rows over from the file that is being replaced."""
        if (earlier := self._earlier.get(name)) is not None:
            log.warning("%s: keeps its earlier results in %s", name, self._replaced)
            self.write(name, earlier, earlier.timeline)

    @cached_property
    def _earlier(self) -> Mapping[str, Detections[Event]]:
        from kae.labels.earlier import read_earlier  # which brings every reader

        return read_earlier(self._replaced, self._renderer.columns) if self._replaced else {}


class FolderWriter:
    """Gives each recording a file of its own."""

    holds_many = False

    def __init__(self, renderer: Renderer, folder: Path, names: Sequence[str], force: bool) -> None:
        self._renderer = renderer
        self._force = force
        self.paths = {name: folder / (stem + renderer.suffix) for name, stem in _stems(names).items()}
        for path in self.paths.values():
            if not force and path.is_file():
                check_sealed(path)  # even an empty one, which is how people label a recording without events
        for parent in {path.parent for path in self.paths.values()}:
            check_writable(parent, parent)

    def write(self, name: str, events: Iterable[Event], timeline: Timeline | None = None) -> None:
        pieces = self._renderer.body(name, list(events), timeline or Timeline())
        with writing_text(self.paths[name], self._force) as file:
            file.writelines([self._renderer.head(), *pieces, self._renderer.tail()])

    def keep(self, name: str) -> None:
        """The earlier file of a recording that has failed simply stays."""


LabelWriter = FileWriter | FolderWriter


@contextmanager
def open_writer(
    output: Path | None,
    names: Sequence[str],
    format: str | None = None,
    *,
    columns: Sequence[str] = EVENT_COLUMNS,
    about: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Iterator[LabelWriter]:
    """Prepare to write the recordings `names`. A wrong call is refused here, before any work is done.

    With no `output`, the text goes to standard output. `about` holds facts for the head of a JSON file.
    """
    implied = split_name(output.name)[1] if output else None
    format = format or implied or "tsv"
    if format == "rttm":
        raise UsageError("kae reads the rttm format but does not write it; the nearest is 'ctm'")
    if format not in WRITERS:
        raise UsageError(unknown_name("output format", format, WRITERS))
    renderer = WRITERS[format](columns, about or {})
    if renderer.needs_times and "onset" not in columns:
        raise UsageError(f"the {format} format needs times; choose tsv, csv or json")
    if not renderer.holds_many and (
        len(names) > 1 or (output and output.is_dir()) or (not names and output and not implied)
    ):
        if output is None or (not output.is_dir() and (implied or output.exists())):
            raise UsageError(f"the {format} format holds one recording; give a folder as -o for {len(names)}")
        yield FolderWriter(renderer, output, names, force)
        return
    if output and output.is_dir():
        raise UsageError(f"{output}: is a folder, and the {format} format is one file for all recordings")
    with writing_text(output, force) if output else nullcontext(sys.stdout) as file:
        file.write(renderer.head())
        yield FileWriter(renderer, file, None if output is None or is_stream(output) else output)
        file.write(renderer.tail())


def write_labels(
    path: str | Path,
    recordings: Labels | Sequence[Event],
    format: str | None = None,
    *,
    columns: Sequence[str] = EVENT_COLUMNS,
    force: bool = False,
) -> None:
    """Write events by recording, or the list of one recording, in the given format or else in that of the extension.

    Without `force`, an existing file is replaced only if it is as kae wrote it.
    """
    path = Path(path)
    stem, implied = split_name(path.name)
    if not isinstance(recordings, Mapping):
        own_name = recordings.recording if isinstance(recordings, Detections) else None
        recordings = {own_name or stem: recordings}
    with open_writer(path, list(recordings), format, columns=columns, force=force) as writer:
        for name, events in recordings.items():
            if isinstance(events, Detections):
                writer.write(name, events, events.timeline)
            else:
                writer.write(name, events, _probed_timeline(name) if (format or implied) == "edl" else None)


def _probed_timeline(name: str) -> Timeline | None:
    """The frame rate and timecode of the recording, if its name is that of a file that can be read."""
    with suppress(KaeError):
        if Path(name).is_file():
            info = probe(name)
            return Timeline(info.duration, info.frame_rate, info.timecode, info.time_reference)
    return None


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
