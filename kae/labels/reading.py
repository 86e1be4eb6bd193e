"""Reads a label file of any format, a folder of them, or a Kaldi data directory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kae.data.directory import is_data_dir
from kae.errors import KaeError
from kae.events import Event
from kae.labels.collector import Collector, NoLabelsError
from kae.labels.file import read_file
from kae.labels.folders import LabelFolder
from kae.labels.kaldi import Reference, read_reference, read_utterances
from kae.labels.names import respellings
from kae.messages import log


def read_labels(path: str | Path, without: Iterable[Path | None] = ()) -> dict[str, list[Event]]:
    """Give each recording's events, in the file's order. A file that names no recording is keyed by a `FileStem`.

    If `path` is a folder, those of `without` that lie inside it are no part of it.
    """
    path = Path(path)
    if path.name in ("segments", "utt2label") and path.with_name("utt2label").is_file():
        path = path.parent  # one has the times, and the other the labels
    if is_data_dir(path):
        return read_reference(path)
    files = _read(path, without, labelled=True)
    reviews = [found for found in files if found.decisions is not None]
    if not reviews:
        return _joined(files)
    if len(files) > 1:
        raise KaeError(f"{reviews[0].path}: is a review, which is read alone; give it in place of the folder")
    reference = Reference(_joined(files))
    reference.decisions = reviews[0].decisions
    return reference


def read_regions(path: str | Path, without: Iterable[Path | None] = ()) -> dict[str, list[Event]]:
    """Give the spans of each recording. Any label file will do; its labels are ignored."""
    path = Path(path)
    return read_utterances(path) if is_data_dir(path) else _joined(_read(path, without, labelled=False))


def read_events_or_spans(path: Path, without: Iterable[Path | None] = ()) -> dict[str, list[Event]]:
    """For output that is only shown or copied, which may be the unlabelled spans of `kae segment`."""
    try:
        return read_labels(path, without)
    except NoLabelsError:
        return read_regions(path, without)


def _read(path: Path, without: Iterable[Path | None], *, labelled: bool) -> list[Collector]:
    if not path.is_dir():
        return [read_file(path, labelled=labelled).finish()]
    folder = LabelFolder(path)
    if files := folder.label_files(without):
        return folder.read(files, labelled=labelled)
    raise KaeError(f"{path}: no {'other ' if folder.label_files() else ''}label files in this folder")


def _joined(files: list[Collector]) -> dict[str, list[Event]]:
    recordings = {name: events for found in files for name, events in found.recordings.items()}
    changes = respellings(Counter(event.label for events in recordings.values() for event in events))
    for label, usual in changes.items():
        place = next(found.first_use[label] for found in files if label in found.first_use)
        log.warning("%s: read %r as %r, its usual spelling here", place, label, usual)
    for events in recordings.values() if changes else ():
        events[:] = (
            replace(event, label=changes[event.label]) if event.label in changes else event for event in events
        )
    return recordings
