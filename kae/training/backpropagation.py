"""Fits a perceptron by AdamW."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32
from kae.encoders.perceptron import Perceptron
from kae.settings import NotNegative, Positive, ShareUnderOne

BATCH = 256
POOL = 16 * BATCH  # rows of noise and of dropout masks
MAX_STEPS = 200_000
WARM_UP_SHARE = 0.05
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99
LEAST_DEVIATION = 0.1  # of an input, relative to the mean of all; a near-constant one is not blown up


@dataclass(frozen=True)
class PerceptronSettings:
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=8)] = (384,)
    steps: Annotated[int, Meta(ge=1, le=MAX_STEPS)] = 3000
    learning_rate: Positive = 0.003
    weight_decay: NotNegative = 0.1
    dropout: ShareUnderOne = 0.1
    input_noise: NotNegative = 0.4  # standard deviations
    label_smoothing: ShareUnderOne = 0.02


def fit_perceptron(
    inputs: Floats,
    targets: Ints,
    priors: Floats,
    settings: PerceptronSettings,
    rng: np.random.Generator,
    start: Sequence[Floats] = (),
) -> Perceptron:
    """Rows are drawn such that each class comes up as often as `priors` says. `start` has the first layers, if any."""
    inputs, chances = np.ascontiguousarray(inputs, np.float16), priors[targets] / np.bincount(targets)[targets]
    draws = as_int32(rng.choice(len(targets), (settings.steps, BATCH), p=chances / chances.sum()))
    typical = as_float32(inputs[draws[:64].ravel()])
    mean, deviation = typical.mean(0), typical.std(0)
    scale = 1 / np.maximum(deviation, LEAST_DEVIATION * deviation.mean() + 1e-6)
    sizes = pairwise((inputs.shape[1], *settings.hidden, len(priors)))
    layers = [as_float32(rng.normal(0, fan_in**-0.5, (fan_in + 1, width))) for fan_in, width in sizes]
    if start:
        layers[: len(start)] = _taking(start[0], 1 / scale, mean), *(layer.copy() for layer in start[1:])
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    goals = as_float32(np.eye(len(priors)) * (1 - settings.label_smoothing) + settings.label_smoothing * priors)
    # Drawing fresh noise and masks would take longer than the step itself.
    noise = settings.input_noise * rng.standard_normal((POOL, inputs.shape[1]), np.float32)
    pools = [_dropout_masks(width, settings.dropout, rng) for width in settings.hidden]
    offsets = rng.integers(POOL - BATCH, size=(settings.steps, 1 + len(pools))).tolist()
    for step, (rows, (noise_at, *masks_at)) in enumerate(zip(draws, offsets, strict=True), 1):
        batch = _core.noisy_rows(inputs, rows, mean, scale, noise[noise_at:][:BATCH])
        masks = [pool[at:][:BATCH] for pool, at in zip(pools, masks_at, strict=True)]
        slopes = gradients(layers, batch, goals[targets[rows]], masks)
        pace = settings.learning_rate * min(step / settings.steps / WARM_UP_SHARE, 1 - (step - 1) / settings.steps)
        kept, corrected = 1 - pace * settings.weight_decay, pace * (1 - SQUARE_MOMENTUM**step) ** 0.5
        for layer, slope, own in zip(layers, slopes, moments, strict=True):
            _core.adamw_step(layer, slope, own, MOMENTUM, SQUARE_MOMENTUM, kept, corrected)
    return Perceptron((_taking(layers[0], scale, -mean * scale), *layers[1:]))


def _taking(layer: Floats, scale: Floats, shift: Floats) -> Floats:
    """The layer that gives for `x` what this one gives for `x * scale + shift`."""
    return np.vstack([layer[:-1] * scale[:, None], layer[-1] + shift @ layer[:-1]])


def gradients(layers: Sequence[Floats], inputs: Floats, goals: Floats, masks: Sequence[Floats]) -> list[Floats]:
    """Of the mean cross-entropy against `goals`, for each layer. `masks` multiply the hidden layers."""
    given, passed = [inputs], []
    for layer, mask in zip(layers[:-1], masks, strict=True):
        hidden = _core.multiply(given[-1], layer[:-1], layer[-1])
        passed.append(mask * (hidden > 0))
        given.append(np.multiply(hidden, passed[-1], hidden))
    # With a row for each class, since numpy is slow to sum short rows.
    logits = np.ascontiguousarray(_core.multiply(given[-1], layers[-1][:-1], layers[-1][-1]).T)
    odds = np.exp(np.maximum(logits - logits.max(0), -30))
    error = np.subtract((odds / odds.sum(0)).T, goals, order="C") / len(inputs)
    slopes, ones = list(map(np.empty_like, layers)), np.ones((1, len(inputs)), np.float32)
    for index in reversed(range(len(layers))):
        _core.multiply(given[index].T, error, out=slopes[index][:-1])
        np.matmul(ones, error, slopes[index][-1:])
        if index:
            error = _core.multiply(error, layers[index][:-1].T)
            error *= passed[index - 1]
    return slopes


def _dropout_masks(width: int, share: float, rng: np.random.Generator) -> Floats:
    return (rng.random((POOL, width), np.float32) >= share) / np.float32(1 - share)
