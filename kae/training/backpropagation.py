"""Fits a perceptron by AdamW, with numpy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from kae.arrays import Floats, Ints, affine, as_float32, log_sum_exp
from kae.encoders.perceptron import Perceptron
from kae.settings import NotNegative, Positive, ShareUnderOne

BATCH = 256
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
    inputs: Floats, targets: Ints, priors: Floats, settings: PerceptronSettings, rng: np.random.Generator
) -> Perceptron:
    """Rows are drawn such that each class comes up as often as `priors` says."""
    chances = priors[targets] / np.bincount(targets)[targets]
    draws = rng.choice(len(targets), (settings.steps, BATCH), p=chances / chances.sum())
    typical = as_float32(inputs[draws[:64].ravel()])
    mean, deviation = typical.mean(0), typical.std(0)
    scale = 1 / np.maximum(deviation, LEAST_DEVIATION * deviation.mean() + 1e-6)
    sizes = pairwise((inputs.shape[1], *settings.hidden, len(priors)))
    layers = [as_float32(rng.normal(0, fan_in**-0.5, (fan_in + 1, width))) for fan_in, width in sizes]
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in layers]
    goals = as_float32(np.eye(len(priors)) * (1 - settings.label_smoothing) + settings.label_smoothing * priors)
    # Drawing fresh noise would take longer than the step itself.
    noise = settings.input_noise * rng.standard_normal((16 * BATCH, inputs.shape[1]), np.float32)
    for step, rows in enumerate(draws, 1):
        batch = (inputs[rows] - mean) * scale + noise[rng.integers(len(noise) - BATCH) :][:BATCH]
        masks = [_dropout_mask(width, settings.dropout, rng) for width in settings.hidden]
        slopes = gradients(layers, batch, goals[targets[rows]], masks)
        pace = settings.learning_rate * min(step / settings.steps / WARM_UP_SHARE, 1 - (step - 1) / settings.steps)
        for layer, slope, (first, second) in zip(layers, slopes, moments, strict=True):
            first += (1 - MOMENTUM) * (slope - first)
            second += (1 - SQUARE_MOMENTUM) * (np.square(slope) + 1e-16 - second)
            layer *= 1 - pace * settings.weight_decay
            layer -= pace * (1 - SQUARE_MOMENTUM**step) ** 0.5 * first / np.sqrt(second)
    layers[0][:-1] *= scale[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Perceptron(tuple(layers))


def gradients(layers: Sequence[Floats], inputs: Floats, goals: Floats, masks: Sequence[Floats]) -> list[Floats]:
    """Of the mean cross-entropy against `goals`, for each layer. `masks` multiply the hidden layers."""
    given = [inputs]
    for layer, mask in zip(layers[:-1], masks, strict=True):
        given.append(np.maximum(affine(given[-1], layer), 0) * mask)
    logits = affine(given[-1], layers[-1])
    error = (np.exp(np.maximum(logits - log_sum_exp(logits), -30)) - goals) / len(inputs)
    slopes = []
    for index in reversed(range(len(layers))):
        slopes.append(np.vstack([given[index].T @ error, error.sum(0)]))
        if index:
            error = error @ layers[index][:-1].T * masks[index - 1] * (given[index] > 0)
    return slopes[::-1]


def _dropout_mask(width: int, share: float, rng: np.random.Generator) -> Floats:
    return (rng.random((BATCH, width), np.float32) >= share) / np.float32(1 - share)
