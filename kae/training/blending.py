"""A taught network has two heads: one learnt the labels, and one what its teacher says. This blends them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kae.arrays import Floats, as_float32
from kae.scorers import NetScorer, Scorer


def heads(scorer: NetScorer) -> Floats:
    """As [head, inner feature + 1, sound], with the biases last."""
    weights = scorer.weights
    return np.array(
        [np.vstack([weights[f"{h}.weight"][..., 0, 0].T, weights[f"{h}.bias"]]) for h in ("sounds", "opinions")]
    )


def blended(scorer: Scorer, shares: Mapping[str, float]) -> NetScorer:
    """Each sound's log odds are, by its share, those that the network expects of the teacher."""
    import onnx

    if not (isinstance(scorer, NetScorer) and "opinions.bias" in scorer.weights):
        raise ValueError("reporting.teacher_shares: is for a network that had a teacher")
    own, taught = heads(scorer)
    layer = as_float32(own + (taught - own) * [shares.get(sound, 0) for sound in scorer.encoder.sounds])
    model = onnx.load_from_string(scorer.encoder.graph)
    makers = {name: node for node in model.graph.node for name in node.output}
    product, biases = makers["sounds"].input
    values = {makers[product].input[1]: layer[:-1], biases: layer[-1]}
    for tensor in model.graph.initializer:
        if tensor.name in values:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values[tensor.name], tensor.name))
    return replace(scorer, encoder=replace(scorer.encoder, graph=model.SerializeToString()))
