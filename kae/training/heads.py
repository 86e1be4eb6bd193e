"""Fits the head that tells an added sound from all that its model has heard."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from kae.arrays import Bools, Floats
from kae.encoders.perceptron import Perceptron
from kae.events import Event
from kae.jobs.job import one_thread
from kae.scorers.extended import ExtendedScorer
from kae.scorers.sample import EmbeddingSample
from kae.spans.frames import frames_of
from kae.training.backpropagation import PerceptronSettings, fit_perceptron

PERCEPTRON = PerceptronSettings((128,), 1200, input_noise=0.4, label_smoothing=0.0)
PRIOR = 0.1  # the sound's share of each batch
SAME_SHARE = 0.2  # a kind of background that is nearest to this much of the sound is that sound
KEPT_ROWS = 600  # of the sound, in the model
MOST_ROWS = 30_000  # of the sound, and of what surrounds it

Recordings = Sequence[tuple[Floats, Sequence[Event]]]


def fit_head(
    scorer: ExtendedScorer, recordings: Recordings, is_unreported: Bools, is_same: Bools, rng: np.random.Generator
) -> tuple[Perceptron, EmbeddingSample]:
    """`recordings` hold the sound at their events. The masks are over the scorer's columns."""
    with one_thread:  # the same seed must give the same model
        own, around = (rng.permutation(rows)[:MOST_ROWS] for rows in _embeddings(scorer, recordings))
        kept = own[:KEPT_ROWS]
        others = _known_rows(scorer, kept, is_unreported, is_same)
        rows = np.vstack([own, others, around[: len(others) // 3]], dtype=np.float32)
        targets = (np.arange(len(rows)) < len(own)).astype(int)
        perceptron = fit_perceptron(rows, targets, np.array([1 - PRIOR, PRIOR]), PERCEPTRON, rng)
    unlabelled = np.zeros(len(kept), int)
    return perceptron, EmbeddingSample.of(kept, unlabelled, unlabelled)


def is_alike(sample: EmbeddingSample, own: Floats) -> Bools:
    """Which rows of the sample are of a kind that is nearest to much of the `own` ones."""
    known = sample.embeddings
    nearest = (np.square(known).sum(1) - 2 * own[:KEPT_ROWS] @ known.T).argmin(1)
    shares = np.bincount(sample.kinds[nearest], minlength=sample.kinds.max() + 1) / len(nearest)
    return (sample.kinds > 0) & (shares[sample.kinds] >= SAME_SHARE)


def _embeddings(scorer: ExtendedScorer, recordings: Recordings) -> tuple[Floats, Floats]:
    """Those inside the events, and those clear of them."""
    hop, own, around = scorer.timing.hop_seconds, [], []
    for samples, events in recordings:
        embeddings = scorer.base.encoder.encode(samples).embeddings
        outside = np.ones(len(embeddings), bool)
        for event in events:
            own.append(embeddings[frames_of(event.onset, event.offset, hop)])
            outside[frames_of(event.onset - hop, event.offset + hop, hop)] = False
        around.append(embeddings[outside])
    return np.concatenate(own), np.concatenate(around)


def _known_rows(scorer: ExtendedScorer, own: Floats, is_unreported: Bools, is_same: Bools) -> Floats:
    """The model's stored rows, less those of the sound: under its name, or among noise that may have held dogs."""
    sample, count = scorer.base.sample, len(scorer.kept)
    is_unnamed = is_alike(sample, own) & np.isin(sample.sounds, scorer.kept[is_unreported[:count]])
    kept = np.isin(sample.sounds, scorer.kept[~is_same[:count]]) & ~is_unnamed
    return np.vstack(
        [sample.embeddings[kept], *(head.sample.embeddings for head in compress(scorer.heads, ~is_same[count:]))]
    )
