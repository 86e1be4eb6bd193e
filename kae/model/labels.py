"""What the names that a user gives as labels mean to a model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kae import storage
from kae.arrays import as_int32
from kae.errors import UsageError, unknown_name
from kae.labels.names import respellings
from kae.model.detector_model import Model
from kae.model.folder import NAMED
from kae.scorers import ExtendedScorer, YamnetScorer
from kae.search.sounds import Sound, Topology

CLASS_SECONDS = 2.0  # the expected stay in a class of AudioSet


def resolve(labels: Iterable[str], model: Model) -> list[str]:
    """A family stands for its sounds, unless a sound has its name."""
    meanings = model.families | {name: [name] for name in model.effects + model.backgrounds + further_classes(model)}
    labels = [labels] if isinstance(labels, str) else list(labels)
    usual = respellings(dict.fromkeys(labels, 0) | dict.fromkeys(meanings, 1))
    chosen = [
        next((own for own in (label, usual.get(label), spelt(label)) if own in meanings), label) for label in labels
    ]
    for label in chosen:
        if label not in meanings:
            raise UsageError(unknown_name("label", label, meanings) + _who_knows(label, model))
    return [name for label in chosen for name in meanings[label]]


def spelt(name: str) -> str:
    """As a label, such as `gunshot_gunfire` for AudioSet's "Gunshot, gunfire"."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def further_classes(model: Model) -> list[str]:
    """Those of AudioSet that the model can report beside its sounds. Each gets a lane only when it is asked for."""
    scorer, taken = _yamnet_of(model), set(model.names)
    return [name for name in scorer.encoder.hearing.classes if name not in taken] if scorer else []


def including(model: Model, names: Sequence[str]) -> Model:
    """With those of `names` that are further classes among its sounds."""
    base, names = _yamnet_of(model), sorted(set(names) - set(model.names))
    if not (base and names):
        return model
    lanes, columns = (first + np.arange(len(names)) for first in (model.lanes[-1].number + 1, base.columns))
    topology = Topology.single_state(CLASS_SECONDS / model.hop_seconds)
    sounds = [Sound(name, False, topology, lane=lane) for name, lane in zip(names, lanes.tolist(), strict=True)]
    base, scorer = replace(base, encoder=base.encoder.including(names)), model.scorer
    if not isinstance(scorer, ExtendedScorer):
        return replace(model, scorer=base, sounds=(*model.sounds, *sounds))
    place = len(scorer.kept)  # since the heads' columns come last
    scorer = replace(
        scorer,
        base=base,
        kept=as_int32([*scorer.kept, *columns]),
        biases=np.pad(scorer.biases, (0, len(names))),
        lanes=as_int32([*scorer.lanes, *lanes]),
    )
    return replace(model, scorer=scorer, sounds=(*model.sounds[:place], *sounds, *model.sounds[place:]))


def _yamnet_of(model: Model) -> YamnetScorer | None:
    base = model.scorer.base if isinstance(model.scorer, ExtendedScorer) else model.scorer
    return base if isinstance(base, YamnetScorer) else None


def _who_knows(label: str, model: Model) -> str:
    wide = storage.read_header(NAMED["wide"])["scorer"]
    is_known = spelt(label) in (*wide["sounds"], *wide["hearing"]["classes"]) and not _yamnet_of(model)
    return ". The models `wide` and `yamnet` know it: give --model wide" if is_known else ""
