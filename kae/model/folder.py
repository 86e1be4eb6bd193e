"""Saves and loads a detector's model."""

from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kae import storage
from kae.encoders import Encoder, restore_encoder
from kae.model.detector_model import Calibration, Decoding, Model
from kae.scorers import Scorer
from kae.scorers.gated import restore_gates, store_gates
from kae.scorers.sample import EmbeddingSample
from kae.search.grammar import Grammar
from kae.search.sounds import Sound, Topology
from kae.settings import parse, require
from kae.storage import Stored

KIND = "detector"
SHIPPED = Path(__file__).resolve().parent.parent / "shipped"
NAMED = {name: SHIPPED.parent / "packaged" / name for name in ("wide", "yamnet")}
FOUNDATIONS = {"shipped": SHIPPED, **NAMED}  # whose encoders `kae train` can build on
COMMERCIAL = SHIPPED.parent / "packaged" / "commercial"  # a small network of audio that may be used commercially


def model_folder(model: Path | str | None) -> Path:
    """That of the shipped model for None, and that of a named one unless there is a folder of that name."""
    if model is None:
        return SHIPPED
    return Path(model) if Path(model).is_dir() else NAMED.get(str(model).lower(), Path(model))


def save_model(model: Model, folder: Path | str, *, force: bool = False) -> None:
    """Without `force`, an earlier model in the folder is replaced only if it is as kae saved it."""
    storage.save(Path(folder), KIND, stored_form(model), force)


def stored_form(model: Model) -> Stored:
    parts = {"scorer": model.scorer.store()}
    if model.contexts:
        parts["contexts"] = model.contexts
    if model.gates:
        parts["gates"] = store_gates(model.gates, model.scorer)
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
    return Stored.nesting(header, parts) | Stored(arrays=topologies)


def load_model(folder: Model | Path | str | None = None) -> Model:
    """Load a model by its folder or its name; by default the one that ships with kae. A loaded one is given back."""
    if isinstance(folder, Model):
        return folder
    with storage.load(model_folder(folder), KIND) as stored:
        header = stored.header

        def setting(kind: Any, name: str) -> Any:
            return parse(kind, header[name], name)

        sounds = []
        for index, entry in enumerate(header["sounds"]):
            arrays = (stored.arrays[f"sound{index}.{field.name}"] for field in fields(Topology))
            topology = Topology(*(np.ascontiguousarray(array, float) for array in arrays))
            sounds.append(parse(Sound, entry | {"topology": topology}, f"sounds[{index}]"))
        scorer = Scorer.by_kind[header["scorer_kind"]].restore(stored.part("scorer"))
        model = Model(
            scorer,
            tuple(sounds),
            setting(Grammar, "grammar"),
            setting(Decoding, "decoding"),
            setting(Calibration, "calibration"),
            None if header.get("contexts") is None else stored.part("contexts"),
            setting(str, "name"),
            setting(bool, "non_commercial"),
            restore_gates(stored.part("gates"), scorer) if "gates" in header else (),
        )
        _try(model)
        return model


class Foundation(NamedTuple):
    """What other models build on."""

    encoder: Encoder
    sample: EmbeddingSample
    non_commercial: bool


@cache
def foundation(folder: Path = SHIPPED) -> Foundation:
    """Of one of the models in the package."""
    with storage.load(folder, KIND) as stored:
        scorer = stored.part("scorer")
        sample = EmbeddingSample.from_arrays(scorer.arrays)
        return Foundation(restore_encoder(scorer), sample, stored.header["non_commercial"])


def scorer_digest(folder: Path) -> str:
    with storage.load(folder, KIND) as stored:
        return stored.part("scorer").digest


def _try(model: Model) -> None:
    """So that parts which do not fit count as damage now, and do not show in the middle of a recording."""
    scorer, _ = model.gated_scorer, model.graphs
    trial = scorer.scores(scorer.features(np.zeros(1, np.float32)))
    require(trial.shape == (1, scorer.columns) and not np.isnan(trial).any(), "its scorer's parts do not fit")


def _entry_of(sound: Sound) -> dict[str, Any]:
    return {name: value for name, value in asdict(sound).items() if name != "topology"}
