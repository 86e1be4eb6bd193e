"""What `kae info` says of a detector."""

from dataclasses import asdict
from typing import Any

from kae.model.detector_model import Model
from kae.model.labels import further_classes
from kae.search.lanes import Lane


def describe(model: Model) -> dict[str, Any]:
    scorer = model.scorer
    return {
        "name": model.name,
        "non_commercial": model.non_commercial,
        "acoustic": scorer.kind,
        "sounds": [sound.name for sound in model.sounds if not sound.counts_as],
        "effects": model.reported,
        "on_request": [name for name in model.effects if name not in model.reported],
        "further_classes": further_classes(model),
        "families": model.families,
        "backgrounds": model.backgrounds,
        "removed": [sound.name for sound in model.sounds if sound.counts_as and sound.name == sound.label],
        "gated": [name for name in model.effects if any(name in gate.sounds for gate in model.gates)],
        "lanes": {str(lane.number): _named(lane) for lane in model.lanes} if len(model.lanes) > 1 else {},
        "groups": model.grammar.groups,
        "transitions": "groups" if model.grammar.counts is None else "counted",
        "states": scorer.columns,
        "gaussians": scorer.gaussians,
        "graph": model.graph_size,
        "sample_rate": scorer.rate,
        "hop_seconds": model.hop_seconds,
        "decoding": asdict(model.decoding),
    }


def _named(lane: Lane) -> list[str]:
    sounds = (lane.sounds[index] for index in lane.members)
    return [sound.name for sound in sounds if sound.lane == lane.number and not sound.counts_as]
