"""A Kaldi data directory as labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kae.audio import ShellCommand
from kae.data import DataDir, read_data_dir
from kae.data.directory import REFERENCE, read_backgrounds
from kae.events import Event
from kae.labels.base import UNLABELLED, Labels
from kae.labels.decisions import Decisions
from kae.labels.file import read_file
from kae.labels.folders import REGIONS
from kae.labels.names import ScpPath


class Reference(dict[str, list[Event]]):
    """Events by recording, which know the only stretches that were labelled. Scores keep to those."""

    regions: Labels | None = None
    decisions: Decisions | None = None  # of a review, which labels each stretch for some sounds only


def read_reference(folder: Path) -> Reference:
    """What a recipe scores against: the labels as they were given, less the backgrounds."""
    data = read_data_dir(folder, labels_only=True)
    given, regions = _side_table(folder / REFERENCE, labelled=True), _side_table(folder / REGIONS, labelled=False)
    reference = Reference(_by_path(data, data.reference(given, read_backgrounds(folder))))
    reference.regions = None if regions is None else _by_path(data, regions)
    return reference


def read_utterances(folder: Path) -> dict[str, list[Event]]:
    """The span of every utterance, whatever its label."""
    data = read_data_dir(folder, labels_only=True)
    spans = {key: [replace(e, label=UNLABELLED) for e in events] for key, events in data.reference(None, ()).items()}
    return _by_path(data, spans)


def _side_table(path: Path, *, labelled: bool) -> dict[str, list[Event]] | None:
    return read_file(path, labelled=labelled).finish().recordings if path.is_file() else None


def _by_path(data: DataDir, by_key: Mapping[str, list[Event]]) -> dict[str, list[Event]]:
    """A recording that is a command, or shares its file with another, keeps its key."""
    uses = Counter(data.recordings.values())
    paths = {}
    for key, source in data.recordings.items():
        if uses[source] == 1 and not isinstance(source, ShellCommand):
            paths[key] = path = ScpPath(source)
            path.key = key
    return {paths.get(key, key): events for key, events in by_key.items()}
