"""Joins the perceptrons of several lanes into one model, which computes their features once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kae.arrays import Floats, as_float32, as_int32
from kae.encoders.perceptron import Perceptron, PerceptronEncoder
from kae.model import Model
from kae.scorers import MlpScorer


def side_by_side(models: Sequence[Model]) -> Model:
    """The first keeps its backgrounds. Those of each other become its lane's rest."""
    if len(models) == 1:
        return models[0]
    scorers = [model.scorer for model in models if isinstance(model.scorer, MlpScorer)]
    limits = [scorer.speech_limits for scorer in scorers if scorer.speech_limits is not None]
    scorer = replace(
        scorers[0],
        encoder=PerceptronEncoder(
            scorers[0].encoder.front_end, _widened([s.encoder.perceptron for s in scorers]), len(models)
        ),
        offsets=np.concatenate([scorer.offsets for scorer in scorers]),
        lanes=as_int32([(scorer.lanes[0, 0], scorer.columns) for scorer in scorers]),
        speech_limits=np.concatenate(limits) if limits else None,
    )
    further = (
        replace(sound, lane=number)
        for number, model in enumerate(models[1:], 1)
        for sound in model.sounds
        if not sound.background
    )
    return replace(models[0], scorer=scorer, sounds=(*models[0].sounds, *further))


def hidden_layers(model: Model, lane: int) -> list[Floats]:
    """Those that one lane's perceptron had before it was joined with the others."""
    assert isinstance(model.scorer, MlpScorer)
    encoder = model.scorer.encoder
    first, *later = (np.hsplit(layer, encoder.lanes)[lane] for layer in encoder.perceptron.layers[:-1])
    return [first, *(np.vstack([np.vsplit(layer[:-1], encoder.lanes)[lane], layer[-1]]) for layer in later)]


def _widened(perceptrons: Sequence[Perceptron]) -> Perceptron:
    """They share the input, and nothing else."""
    from scipy.linalg import block_diag  # slow to import, and every stage of a recipe imports this

    first, *later = zip(*(perceptron.layers for perceptron in perceptrons), strict=True)
    apart = (
        np.vstack([block_diag(*(own[:-1] for own in layers)), np.hstack([own[-1] for own in layers])])
        for layers in later
    )
    return Perceptron(tuple(map(as_float32, (np.hstack(first), *apart))))
