"""Sends events to standard output, to a file, or to a folder with a file for each recording."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from kae.audio import probe
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Detections, Event, Timeline
from kae.labels.base import CLOCK_COLUMNS, EVENT_COLUMNS, FURTHER_COLUMNS, TAKE_COLUMNS, Labels, Renderer, Style
from kae.labels.file_names import FilePerRecording
from kae.labels.formats import WRITERS, implied_format, split_name
from kae.labels.subtitles import Srt
from kae.messages import log
from kae.outputs import is_stream, writing_text

PLAIN = Style()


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
        self._files = FilePerRecording(folder, names, renderer.suffix, renderer.columns, force)

    def write(self, name: str, events: Iterable[Event], timeline: Timeline | None = None) -> None:
        timeline = timeline or Timeline()
        pieces = self._renderer.body(name, list(events), timeline)
        with writing_text(self._files.path(name, timeline), self._files.force) as file:
            file.writelines([self._renderer.head(), *pieces, self._renderer.tail()])

    def keep(self, name: str) -> None:
        """The earlier file of a recording that has failed simply stays."""


LabelWriter = FileWriter | FolderWriter


@contextmanager
def open_writer(
    output: Path | None, names: Sequence[str], format: str | None = None, style: Style = PLAIN, force: bool = False
) -> Iterator[LabelWriter]:
    """Prepare to write the recordings `names`. A wrong call is refused here, before any work is done.

    With no `output`, the text goes to standard output.
    """
    implied, format = output and implied_format(output), chosen_format(output, format)
    renderer = _renderer(format, style)
    several = len(names) > 1 or not set(TAKE_COLUMNS).isdisjoint(style.columns)
    if not renderer.holds_many and (several or (output and output.is_dir()) or (not names and output and not implied)):
        if output is None or (not output.is_dir() and (implied or output.exists())):
            count = len(names) if len(names) > 1 else "its tracks or channels"
            raise UsageError(f"the {format} format holds one recording; give a folder as -o for {count}")
        yield FolderWriter(renderer, output, names, force)
        return
    if output and output.is_dir():
        raise UsageError(f"{output}: is a folder, and the {format} format is one file for all recordings")
    with writing_text(output, force) if output else nullcontext(sys.stdout) as file:
        file.write(renderer.head())
        yield FileWriter(renderer, file, None if output is None or is_stream(output) else output)
        file.write(renderer.tail())


def chosen_format(output: Path | None, format: str | None) -> str:
    return format or (output and implied_format(output)) or "tsv"


def _renderer(format: str, style: Style) -> Renderer:
    if format == "rttm":
        raise UsageError("kae reads the rttm format but does not write it; the nearest is 'ctm'")
    if format not in WRITERS:
        raise UsageError(unknown_name("output format", format, WRITERS))
    kind = WRITERS[format]
    if kind.needs_times and "onset" not in style.columns:
        raise UsageError(f"the {format} format needs times; choose tsv, csv or json")
    if style.captions and not issubclass(kind, Srt):
        raise UsageError(f"captions are subtitles, so they need the srt or vtt format, and not {format}")
    for column in FURTHER_COLUMNS:
        # A file for each take tells them apart by its name.
        if column in style.columns and not (
            column in kind.further_columns or (column in TAKE_COLUMNS and not kind.holds_many)
        ):
            raise UsageError(
                f"the {format} format has no place for the column {column}; choose tsv, csv, excel or json"
            )
    return kind(style)


def write_labels(
    path: str | Path,
    recordings: Labels | Sequence[Event] | Sequence[Detections[Any]],
    format: str | None = None,
    *,
    columns: Sequence[str] = EVENT_COLUMNS,
    captions: bool = False,
    force: bool = False,
) -> None:
    """Write events in the given format, or else in that of the extension.

    They are keyed by recording, or are the list of one, or are lists that `detect` or `detect_files` gave. Without
    `force`, an existing file is replaced only if it is as kae wrote it.
    """
    path = Path(path)
    takes = _takes(recordings, split_name(path.name)[0])
    kind = WRITERS.get(chosen_format(path, format), Renderer)
    known = [events for _, events in takes if isinstance(events, Detections)]
    names = list(dict.fromkeys(name for name, _ in takes))
    further = [c for c in TAKE_COLUMNS if len(names) < len(takes) and len({getattr(k.timeline, c) for k in known}) > 1]
    if any(each.timeline.start for each in known):
        further += [column for column in CLOCK_COLUMNS if column in kind.further_columns]
    vocabulary = {label: term for each in known for label, term in each.vocabulary.items()}
    style = Style(list(dict.fromkeys([*columns, *further])), {}, vocabulary, captions)
    with open_writer(path, names, format, style, force) as writer:
        for name, events in takes:
            if isinstance(events, Detections):
                writer.write(name, events, events.timeline)
            else:
                writer.write(name, events, _probed_timeline(name) if kind.needs_timecode else None)


def _takes(recordings: Labels | Sequence[Any], stem: str) -> list[tuple[str, Sequence[Event]]]:
    if isinstance(recordings, Mapping):
        return list(recordings.items())
    items = recordings if isinstance(recordings, list) else list(recordings)
    lists = items if items and isinstance(items[0], Detections) else [items]
    return [(getattr(events, "recording", None) or stem, events) for events in lists]


def _probed_timeline(name: str) -> Timeline | None:
    """The frame rate and timecode of the recording, if its name is that of a file that can be read."""
    with suppress(KaeError):
        if Path(name).is_file():
            info = probe(name)
            return Timeline(info.duration, info.frame_rate, info.timecode, info.time_reference)
    return None
