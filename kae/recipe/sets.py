"""Ways for a recipe's `prepare.py` to make its data sets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kae.audio import probe
from kae.audio.ids import make_ids
from kae.corpus import DataSet, LabelledRecording
from kae.corpus.layouts import Faults, side_table
from kae.errors import KaeError
from kae.labels import Labels
from kae.labels.folders import CONTEXTS, EVENTS

__all__ = ["DataSet", "from_clips", "from_soundtracks", "labelled"]


def from_clips(clips: Sequence[tuple[Path, str, str]]) -> DataSet:
    """Files that hold one sound each, as (path, label, source)."""
    recordings = [
        LabelledRecording.clip(key, path, label, "_".join(source.split()), probe(path).duration or 0.0)
        for key, (path, label, source) in zip(make_ids(path for path, _, _ in clips), clips, strict=True)
    ]
    return DataSet(recordings)


def from_soundtracks(folder: Path, paths: Sequence[Path | str]) -> DataSet:
    """Recordings beside their `events.tsv`, and perhaps `backgrounds.tsv` and `contexts.tsv`."""
    recordings = dict(zip(make_ids(paths), map(Path, paths), strict=True))
    names, faults = [str(path) for path in recordings.values()], Faults()
    if not (folder / EVENTS).is_file():
        raise KaeError(f"{folder}: has no {EVENTS}")
    tables = [side_table(folder / name, names, faults) for name in (EVENTS, "backgrounds.tsv", CONTEXTS)]
    faults.report()
    effects, beds, contexts = ({key: list(t.get(str(path), ())) for key, path in recordings.items()} for t in tables)
    return labelled(recordings, effects, beds, contexts if any(contexts.values()) else None)


def labelled(recordings: Mapping[str, Path], effects: Labels, backgrounds: Labels, contexts: Labels | None) -> DataSet:
    """Recordings by key, and their effects, the backgrounds beneath those and their contexts by the same keys."""
    soundtracks = [
        LabelledRecording.soundtrack(key, path, effects[key], backgrounds[key], (contexts or {}).get(key))
        for key, path in recordings.items()
    ]
    return DataSet(soundtracks, sorted({event.label for key in recordings for event in backgrounds[key]}))
