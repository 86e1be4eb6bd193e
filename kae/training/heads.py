"""Fits the head that tells an added sound from all that its model has heard."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from kae.arrays import Bools, Floats
from kae.events import Event
from kae.mlp.extended import ExtendedScorer, Head
from kae.mlp.perceptron import PerceptronSettings, fit_perceptron
from kae.net.sample import InnerSample
from kae.training.mixtures import frames_of

PERCEPTRON = PerceptronSettings((128,), 1200, input_noise=0.4, label_smoothing=0.0)
PRIOR = 0.1  # the sound's share of each batch
MARGIN = 1.0
SAME_SHARE = 0.2  # a kind of background that is nearest to this much of the sound is that sound
KEPT_ROWS = 600  # of the sound, in the model
MOST_ROWS = 30_000  # of the sound, and of what surrounds it

Recordings = Sequence[tuple[Floats, Sequence[Event]]]


def fit_head(
    scorer: ExtendedScorer, recordings: Recordings, is_background: Bools, weight: float, rng: np.random.Generator
) -> Head:
    """`recordings` hold the sound at their events. `is_background` says which of the scorer's columns are."""
    with threadpool_limits(1):  # the same seed must give the same model
        own, around = (rng.permutation(rows)[:MOST_ROWS] for rows in _inner_rows(scorer, recordings))
        kept = own[:KEPT_ROWS]
        others = _known_rows(scorer, kept, is_background)
        rows = np.sqrt(np.vstack([own, others, around[: len(others) // 3]]), dtype=np.float32)
        targets = (np.arange(len(rows)) < len(own)).astype(int)
        perceptron = fit_perceptron(rows, targets, np.array([1 - PRIOR, PRIOR]), PERCEPTRON, rng)
    return Head(perceptron, MARGIN, weight, InnerSample.of(kept, *np.zeros((2, len(kept)), int)))


def _inner_rows(scorer: ExtendedScorer, recordings: Recordings) -> tuple[Floats, Floats]:
    """The inner features inside the events, and clear of them."""
    hop, own, around = scorer.hop / scorer.rate, [], []
    for samples, events in recordings:
        inner = scorer.base.inner_and_scores(scorer.features(samples))[0]
        outside = np.ones(len(inner), bool)
        for event in events:
            own.append(frames_of(event, inner, hop))
            frames_of(Event(max(0, event.onset - hop), event.offset + hop, ""), outside, hop)[:] = False
        around.append(inner[outside])
    return np.concatenate(own), np.concatenate(around)


def _known_rows(scorer: ExtendedScorer, own: Floats, is_background: Bools) -> Floats:
    """The model's stored rows, less any kind of background that is the new sound: its noise may have held dogs."""
    sample = scorer.base.sample
    features = sample.features
    roots, wanted = np.sqrt(features), np.sqrt(own)
    nearest = (np.square(roots).sum(1) - 2 * wanted @ roots.T).argmin(1)
    shares = np.bincount(sample.kinds[nearest], minlength=sample.kinds.max() + 1) / len(own)
    in_background = np.isin(sample.sounds, scorer.kept[is_background[: len(scorer.kept)]])
    is_same = in_background & (sample.kinds > 0) & (shares[sample.kinds] >= SAME_SHARE)
    kept = np.isin(sample.sounds, scorer.kept) & ~is_same
    return np.vstack([features[kept], *(head.sample.features for head in scorer.heads)])
