"""Saves and loads a detector's model."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from kae import storage
from kae.encoders import Encoder, restore_encoder
from kae.model.detector_model import Calibration, Decoding, Model
from kae.scorers import Scorer
from kae.scorers.sample import EmbeddingSample
from kae.search.grammar import Grammar
from kae.search.sounds import Sound, Topology
from kae.settings import parse, require
from kae.storage import Stored

KIND = "detector"
SHIPPED = Path(__file__).resolve().parent.parent / "shipped"


def save_model(model: Model, folder: Path | str, *, force: bool = False) -> None:
    """Without `force`, an earlier model in the folder is replaced only if it is as kae saved it."""
    parts = {"scorer": model.scorer.store()}
    if model.contexts:
        parts["contexts"] = model.contexts
    topologies = {
        f"sound{index}.{name}": array
        for index, sound in enumerate(model.sounds)
        for name, array in vars(sound.topology).items()
    }
    header = {
        "name": model.name,
        "non_commercial": model.non_commercial,
        "sounds": [_entry_of(sound) for sound in model.sounds],
        "grammar": asdict(model.grammar),
        "decoding": asdict(model.decoding),
        "calibration": asdict(model.calibration),
        "scorer_kind": model.scorer.kind,
    }
    storage.save(Path(folder), KIND, Stored.nesting(header, parts) | Stored(arrays=topologies), force)


def load_model(folder: Model | Path | str | None = None) -> Model:
    """Load the model in `folder`, or the one that ships with kae. One that is loaded already is given back."""
    if isinstance(folder, Model):
        return folder
    folder = SHIPPED if folder is None else Path(folder)
    with storage.load(folder, KIND) as stored:
        header = stored.header

        def setting(kind: Any, name: str) -> Any:
            return parse(kind, header[name], name)

        sounds = []
        for index, entry in enumerate(header["sounds"]):
            arrays = (stored.arrays[f"sound{index}.{field.name}"] for field in fields(Topology))
            topology = Topology(*(np.ascontiguousarray(array, float) for array in arrays))
            sounds.append(parse(Sound, entry | {"topology": topology}, f"sounds[{index}]"))
        model = Model(
            _restore_scorer(header["scorer_kind"], stored.part("scorer")),
            tuple(sounds),
            setting(Grammar, "grammar"),
            setting(Decoding, "decoding"),
            setting(Calibration, "calibration"),
            None if header.get("contexts") is None else stored.part("contexts"),
            setting(str, "name"),
            setting(bool, "non_commercial"),
        )
        _ = model.graphs  # built now, so that settings which give no graph count as damage
        return model


def shipped_encoder() -> tuple[Encoder, bool]:
    """The encoder that other models build on, and whether that makes them non-commercial."""
    with storage.load(SHIPPED, KIND) as stored:
        return restore_encoder(stored.part("scorer")), stored.header["non_commercial"]


def shipped_sample() -> EmbeddingSample:
    with storage.load(SHIPPED, KIND) as stored:
        return EmbeddingSample.from_arrays(stored.part("scorer").arrays)


def scorer_digest(folder: Path) -> str:
    with storage.load(folder, KIND) as stored:
        return stored.part("scorer").digest


def _restore_scorer(kind: str, stored: Stored) -> Scorer:
    """It is tried once, so that parts which do not fit show now and not in the middle of a recording."""
    scorer = Scorer.by_kind[kind].restore(stored)
    trial = scorer.scores(scorer.features(np.zeros(1, np.float32)))
    require(trial.shape == (1, scorer.columns) and not np.isnan(trial).any(), "its scorer's parts do not fit")
    return scorer


def _entry_of(sound: Sound) -> dict[str, Any]:
    return {name: value for name, value in asdict(sound).items() if name != "topology"}
