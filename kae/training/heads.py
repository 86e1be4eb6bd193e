"""Fits the head that tells an added sound from all that its model has heard."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import soxr

from kae import _core
from kae.arrays import Bools, Floats, Ints, as_float32
from kae.encoders import Encoder
from kae.encoders.perceptron import Perceptron
from kae.events import Event
from kae.jobs.job import one_thread
from kae.scorers.extended import ExtendedScorer
from kae.scorers.sample import EmbeddingSample
from kae.spans.frames import Timing, frames_of
from kae.training.backpropagation import PerceptronSettings, fit_perceptron

PERCEPTRON = PerceptronSettings((128,), 1200, input_noise=0.4, label_smoothing=0.0)
PRIOR = 0.1  # the sound's share of each batch
SAME_SHARE = 0.2  # a kind of background that is nearest to this much of the sound is that sound
FOUND_SHARE, MISTAKEN_SHARE = 0.3, 0.2  # of the rows for the sound, and of those against it
KEPT_ROWS = 600  # of the sound, in the model
MOST_ROWS = 30_000  # of the sound, and of what surrounds it

Recordings = Sequence[tuple[Floats, Sequence[Event]]]


class Teaching(NamedTuple):
    """Recordings whose events show a sound, or show what it is not."""

    varied: Recordings  # the sound is nowhere else in these
    found: Recordings = ()  # as it was met; what surrounds the events is unknown
    mistaken: Recordings = ()  # other sounds that were taken for it

    @property
    def examples(self) -> Recordings:
        return [*self.varied, *self.found]


def fit_head(
    scorer: ExtendedScorer, teaching: Teaching, is_unreported: Bools, is_same: Bools, rng: np.random.Generator
) -> tuple[Perceptron, EmbeddingSample]:
    """The masks are over the scorer's columns."""
    with one_thread:  # the same seed must give the same model
        (varied, around), (found, _), (mistaken, _) = (
            [rng.permutation(rows)[:MOST_ROWS] for rows in embeddings_at(part, scorer.timing, scorer.base.encoder)]
            for part in teaching
        )
        own = rng.permutation(_with_share(varied, found, FOUND_SHARE))
        kept = own[:KEPT_ROWS]
        others = _known_rows(scorer, kept, is_unreported, is_same)
        others = _with_share(np.vstack([others, around[: len(others) // 3]]), mistaken, MISTAKEN_SHARE)
        perceptron = fit_to_tell(own, others, PRIOR, rng)
    unlabelled = np.zeros(len(kept), int)
    return perceptron, EmbeddingSample.of(kept, unlabelled, unlabelled)


def _with_share(rows: Floats, few: Floats, share: float) -> Floats:
    """The `few` are repeated until they are at least that share of all."""
    count = max(len(few), round(len(rows) * share / (1 - share))) if len(few) else 0
    return np.vstack([rows, np.resize(few, (count, rows.shape[1]))])


def fit_to_tell(own: Floats, others: Floats, prior: float, rng: np.random.Generator) -> Perceptron:
    """`prior` is the share of the `own` embeddings in each batch."""
    targets = np.repeat([1, 0], [len(own), len(others)])
    rows = np.vstack([own, others], dtype=np.float32)
    return fit_perceptron(rows, targets, np.array([1 - prior, prior]), PERCEPTRON, rng)


def is_alike(known: Floats, kinds: Ints, own: Floats) -> Bools:
    """Which of the `known` embeddings are of a kind that is nearest to much of the `own` ones. Kind 0 never is."""
    known = as_float32(known)
    nearest = _core.multiply(as_float32(-2 * own[:KEPT_ROWS]), known.T, np.square(known).sum(1)).argmin(1)
    shares = np.bincount(kinds[nearest], minlength=kinds.max() + 1) / len(nearest)
    return (kinds > 0) & (shares[kinds] >= SAME_SHARE)


def embeddings_at(recordings: Recordings, rows: Timing, encoder: Encoder) -> tuple[Floats, Floats]:
    """Those inside the events, and those clear of them. The audio is stretched to give the encoder those `rows`."""
    none: Floats = np.zeros((0, encoder.width), np.float32)
    hop, own, around = rows.hop_seconds, [none], [none]
    for samples, events in recordings:
        resampled = samples if rows.hop == encoder.timing.hop else soxr.resample(samples, rows.hop, encoder.timing.hop)
        embeddings = encoder.encode(resampled).embeddings
        outside = np.ones(len(embeddings), bool)
        for event in events:
            own.append(embeddings[frames_of(event.onset, event.offset, hop)])
            outside[frames_of(event.onset - hop, event.offset + hop, hop)] = False
        around.append(embeddings[outside])
    return np.concatenate(own), np.concatenate(around)


def _known_rows(scorer: ExtendedScorer, own: Floats, is_unreported: Bools, is_same: Bools) -> Floats:
    """The model's stored rows, less those of the sound: under its name, or among noise that may have held dogs."""
    sample, count = scorer.base.sample, len(scorer.kept)
    is_unnamed = is_alike(sample.embeddings, sample.kinds, own) & np.isin(
        sample.sounds, scorer.kept[is_unreported[:count]]
    )
    kept = np.isin(sample.sounds, scorer.kept[~is_same[:count]]) & ~is_unnamed
    return np.vstack(
        [sample.embeddings[kept], *(head.sample.embeddings for head in compress(scorer.heads, ~is_same[count:]))]
    )
