"""Saves and loads a detector's model."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from kae import storage
from kae.model.detector_model import Calibration, Decoding, Model
from kae.model.scorer import restore_scorer
from kae.search.durations import Duration
from kae.search.grammar import Grammar
from kae.search.graph import Graph
from kae.search.sounds import Sound, Topology
from kae.settings import parse, require
from kae.storage import Stored

KIND = "detector"
SHIPPED = Path(__file__).resolve().parent.parent / "shipped"


@dataclass(frozen=True)
class _SoundEntry:
    """A sound as `model.json` lists it."""

    name: str
    background: bool
    bias: float
    penalty: float
    min_duration: float
    duration: Duration | None
    repeats: bool = False
    counts_as: str | None = None


def save_model(model: Model, folder: Path | str) -> None:
    parts = {"scorer": model.scorer.store(), "graph": Stored({}, model.graph.arrays(), {})}
    if model.contexts:
        parts["contexts"] = model.contexts
    topologies = {
        f"sound{index}.{name}": array
        for index, sound in enumerate(model.sounds)
        for name, array in vars(sound.topology).items()
    }
    entries = [_SoundEntry(*(getattr(sound, field.name) for field in fields(_SoundEntry))) for sound in model.sounds]
    header = {
        "name": model.name,
        "sounds": [asdict(entry) for entry in entries],
        "grammar": asdict(model.grammar),
        "decoding": asdict(model.decoding),
        "calibration": asdict(model.calibration),
        "scorer_kind": model.scorer.kind,
    }
    whole = Stored.nesting(header, parts)
    storage.save(Path(folder), KIND, replace(whole, arrays={**whole.arrays, **topologies}))


def load_model(folder: Path | str | None = None) -> Model:
    """Load the model in `folder`, or the one that ships with kae."""
    folder = SHIPPED if folder is None else Path(folder)
    with storage.load(folder, KIND) as stored:
        header = stored.header

        def setting(kind: Any, name: str) -> Any:
            return parse(kind, header[name], f"{folder}: damaged model: {name}")

        sounds = []
        for index, entry in enumerate(setting(list[_SoundEntry], "sounds")):
            arrays = (stored.arrays[f"sound{index}.{field.name}"] for field in fields(Topology))
            sounds.append(Sound(topology=Topology(*(np.ascontiguousarray(a, float) for a in arrays)), **vars(entry)))
        model = Model(
            restore_scorer(header["scorer_kind"], stored.part("scorer")),
            tuple(sounds),
            setting(Grammar, "grammar"),
            setting(Decoding, "decoding"),
            setting(Calibration, "calibration"),
            None if header.get("contexts") is None else stored.part("contexts"),
            setting(str, "name"),
        )
        graph = Graph.from_arrays(stored.part("graph").arrays)
        require(graph.columns.max() < model.scorer.columns, "the graph does not fit the scorer")
        vars(model)["graph"] = graph  # fills the cached property: the stored graph is the one that was tested
        return model
