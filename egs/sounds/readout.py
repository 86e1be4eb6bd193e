"""Fits what kae adds to YAMNet: a shorter embedding, and a second opinion on each sound from that."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from kae.arrays import Floats, Ints, as_float32
from kae.encoders.yamnet.encoder import Yamnet
from kae.features.spectrum import dct_matrix
from kae.model.labels import spelt
from kae.training.network.bank import Bank
from kae.training.network.examples import Batch, make_batch
from sounds.clips import audioset_classes

WIDTH = 256
HEADROOM = 5.0  # standard deviations by which the directions are raised, so that they are positive
LEAST_ROWS = 3  # of a patch that a sound must fill
PENALTY = 0.1


def class_columns(corpus: Path, sounds: Sequence[str], classes: Sequence[str]) -> Ints:
    """As [sound, class]. A sound that no class means gets the first, and must get no share of it."""
    named = audioset_classes(corpus)
    columns = [[classes.index(spelt(name)) for name in named.get(sound, ())] or [0] for sound in sounds]
    return np.array([np.resize(own, max(map(len, columns))) for own in columns], np.int32)


def mixtures(bank: Bank, count: int) -> Iterator[Batch]:
    rng = np.random.default_rng([bank.settings.seed, 6])
    return (make_batch(bank, 1, rng) for _ in range(count))


def fit_projection(yamnet: Yamnet, bank: Bank, count: int) -> Floats:
    """To the principal components. They are turned such that all vary alike, which suits 8 bits and perceptrons."""
    roots = np.sqrt(np.concatenate([yamnet.patch_outputs(each.powers[0])[0] for each in mixtures(bank, count)]))
    directions = np.linalg.eigh(np.cov(roots.T))[1][:, -WIDTH:] @ dct_matrix(WIDTH, WIDTH)
    projected = roots @ directions
    layer = np.vstack([directions, HEADROOM * projected.std(0) - projected.mean(0)]) / projected.std(0).mean()
    return as_float32(layer.astype(np.float16))  # as it is stored


def fit_probe(yamnet: Yamnet, bank: Bank, count: int) -> Floats:
    """A logistic regression for each of the bank's sounds, as [embedding + 1, sound]."""
    hop, parts = yamnet.hearing.hop, []
    for each in mixtures(bank, count):
        filled = each.sounds[0].reshape(-1, hop, len(bank.sounds)).sum(1)
        is_open = each.unlabelled[0].reshape(-1, hop).any(1)
        parts.append((yamnet.projected(yamnet.patch_outputs(each.powers[0])[0]), filled, is_open))
    embeddings, filled, is_open = map(np.concatenate, zip(*parts, strict=True))
    mean, columns = embeddings.mean(0), []
    centred = (embeddings - mean) / np.float32(np.sqrt(WIDTH))
    for rows in filled.T:
        judged = (rows >= LEAST_ROWS) | ((rows == 0) & ~is_open)
        fitted = LogisticRegression(alpha=PENALTY).fit(centred[judged], rows[judged] > 0)
        weights = fitted.coef_[0] / np.sqrt(WIDTH)
        columns.append([*weights, fitted.intercept_[0] - mean @ weights])
    return as_float32(np.transpose(columns))
