"""What `kae info` says of a detector."""

from dataclasses import asdict
from typing import Any

from kae.model.detector_model import Model


def describe(model: Model) -> dict[str, Any]:
    scorer = model.scorer
    return {
        "name": model.name,
        "non_commercial": model.non_commercial,
        "acoustic": scorer.kind,
        "sounds": [sound.name for sound in model.sounds if not sound.counts_as],
        "effects": model.effects,
        "backgrounds": model.backgrounds,
        "removed": [sound.name for sound in model.sounds if sound.counts_as],
        "groups": model.grammar.groups,
        "transitions": "groups" if model.grammar.counts is None else "counted",
        "states": scorer.columns,
        "gaussians": scorer.gaussians,
        "graph": {"states": len(model.graph.columns), "arcs": len(model.graph.sources)},
        "sample_rate": scorer.rate,
        "hop_seconds": model.hop_seconds,
        "decoding": asdict(model.decoding),
    }
