"""Fits the head that tells an added sound from all that its model has heard."""

from collections.abc import Sequence

import numpy as np

from kae.arrays import Bools, Floats
from kae.events import Event
from kae.jobs.job import one_thread
from kae.scorers.extended import ExtendedScorer, Head
from kae.scorers.sample import EmbeddingSample
from kae.spans.frames import frames_of
from kae.training.backpropagation import PerceptronSettings, fit_perceptron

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
    """`recordings` hold the sound at their events. `is_background` marks the scorer's columns that are backgrounds."""
    with one_thread:  # the same seed must give the same model
        own, around = (rng.permutation(rows)[:MOST_ROWS] for rows in _embeddings(scorer, recordings))
        kept = own[:KEPT_ROWS]
        others = _known_rows(scorer, kept, is_background)
        rows = np.vstack([own, others, around[: len(others) // 3]], dtype=np.float32)
        targets = (np.arange(len(rows)) < len(own)).astype(int)
        perceptron = fit_perceptron(rows, targets, np.array([1 - PRIOR, PRIOR]), PERCEPTRON, rng)
    unlabelled = np.zeros(len(kept), int)
    return Head(
        scorer.base.encoder.digest, perceptron, MARGIN, weight, EmbeddingSample.of(kept, unlabelled, unlabelled)
    )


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


def _known_rows(scorer: ExtendedScorer, own: Floats, is_background: Bools) -> Floats:
    """The model's stored rows, less any kind of background that is the new sound: its noise may have held dogs."""
    sample = scorer.base.sample
    known = sample.embeddings
    nearest = (np.square(known).sum(1) - 2 * own @ known.T).argmin(1)
    shares = np.bincount(sample.kinds[nearest], minlength=sample.kinds.max() + 1) / len(own)
    in_background = np.isin(sample.sounds, scorer.kept[is_background[: len(scorer.kept)]])
    is_same = in_background & (sample.kinds > 0) & (shares[sample.kinds] >= SAME_SHARE)
    kept = np.isin(sample.sounds, scorer.kept) & ~is_same
    return np.vstack([known[kept], *(head.sample.embeddings for head in scorer.heads)])
