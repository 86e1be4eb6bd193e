"""Reads a label file of any format, or a folder of them."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kae.errors import KaeError
from kae.events import Event
from kae.labels.collector import NOT_UTF8, Collector
from kae.labels.formats import reader_for, split_name
from kae.labels.names import FileStem, match_recordings, respellings

log = logging.getLogger(__name__)

MAX_LINES = 5_000_000
MAX_BYTES = 500_000_000

# Files that lie beside recordings and do not hold their events.
_OTHER_STEMS = {"regions", "contexts", "backgrounds", "manifest", "readme", "license", "licenses", "licence"}


def read_labels(path: str | Path, without: Iterable[Path | None] = ()) -> dict[str, list[Event]]:
    """Give each recording's events, in the file's order. A file that names no recording is keyed by a `FileStem`.

    If `path` is a folder, those of `without` that lie inside it are no part of it.
    """
    return _read(Path(path), without, labelled=True)


def read_regions(path: str | Path, without: Iterable[Path | None] = ()) -> dict[str, list[Event]]:
    """Give the spans of each recording. Any label file will do; its labels are ignored."""
    return _read(Path(path), without, labelled=False)


def is_label_file(path: Path) -> bool:
    """Whether a file found among recordings should hold their events, going by its name."""
    stem, format = split_name(path.name)
    return format is not None and not stem.startswith((".", "~$")) and stem.casefold() not in _OTHER_STEMS


def _read(path: Path, without: Iterable[Path | None], *, labelled: bool) -> dict[str, list[Event]]:
    if path.is_dir():
        files = [_read_file(path / part, part.parent, labelled=labelled) for part in _label_files(path, without)]
    else:
        files = [_read_file(path, Path(), labelled=labelled)]
    recordings: dict[str, list[Event]] = {}
    sources: dict[str, Path] = {}
    for found in files:
        for name, events in found.recordings.items():
            if sources.setdefault(name, found.path) != found.path:
                raise KaeError(f"{found.path}: {sources[name]} labels the recording {name!r} too; keep one of them")
            recordings[name] = events
    stems = {name for name in recordings if isinstance(name, FileStem)}
    for stem, name in match_recordings(stems, recordings.keys() - stems).items():
        raise KaeError(f"{sources[name]}: {sources[stem]} labels the recording {name!r} too; keep one of them")
    changes = respellings(Counter(event.label for events in recordings.values() for event in events))
    for label, usual in changes.items():
        place = next(found.first_use[label] for found in files if label in found.first_use)
        log.warning("%s: read %r as %r, its usual spelling here", place, label, usual)
    for events in recordings.values() if changes else ():
        events[:] = (
            replace(event, label=changes[event.label]) if event.label in changes else event for event in events
        )
    return recordings


def _label_files(folder: Path, without: Iterable[Path | None]) -> list[Path]:
    top, table = folder.resolve(), Path("events.tsv")
    others = {other.resolve().relative_to(top) for other in without if other and top in other.resolve().parents}
    if (folder / table).is_file() and table not in others:
        return [table]
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if is_label_file(path) and path.is_file()]
    paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    if paths != [table]:  # which is a folder compared with its own table
        paths = [path for path in paths if others.isdisjoint([path, *path.parents])]
    if not paths:
        raise KaeError(f"{folder}: no {'other ' if others else ''}label files in this folder")
    return paths


def _read_file(path: Path, within: Path, *, labelled: bool) -> Collector:
    stem, format = split_name(path.name)
    found = Collector(path, (within / stem).as_posix(), labelled=labelled)
    text = _read_text(path)
    reader_for(format, text)(text, found)
    found.finish()
    return found


def _read_text(path: Path) -> str:
    raw, lines = bytearray(), 0
    size = path.stat().st_size  # 0 for a pipe
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            raw += block
            lines += max(block.count(b"\n"), block.count(b"\r"))
            if lines > MAX_LINES or max(size, len(raw)) > MAX_BYTES:
                raise KaeError(f"{path}: over the limit of {MAX_LINES:,} lines or {MAX_BYTES // 10**6} MB; split it")
    try:
        # Praat and Excel save UTF-16. Other bytes are kept, as they are when a file's name is written.
        text = raw.decode(json.detect_encoding(raw), errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise KaeError(f"{path}: {NOT_UTF8}") from error
    if "\0" in text:
        raise KaeError(f"{path}: {NOT_UTF8}")
    return text.replace("\r\n", "\n").replace("\r", "\n")
