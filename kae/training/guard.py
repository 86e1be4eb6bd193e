"""Keeps a perceptron that has never heard real speech from taking it for an effect."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kae.arrays import as_float32
from kae.augment.clips import Clip, active_spans, by_label
from kae.mlp.scorer import MlpScorer
from kae.model import Model

CLIPS_HEARD, SECONDS_HEARD = 24, 8  # of each effect
SHARE_ALLOWED = 0.7  # of an effect's own frames, which are less like speech than its limit
LEAST_LIMIT, LEAST_HEADROOM = -0.5, 1.0  # log odds; the headroom is above the effect's median


def with_speech_limits(model: Model, clips: Iterable[Clip]) -> Model:
    """An effect that is itself like speech, such as a laugh or a word, gets a higher limit."""
    scorer = model.scorer
    assert isinstance(scorer, MlpScorer)
    groups, limits = by_label(clips), []
    for sound in (sound for sound in model.sounds if not sound.background):
        odds, own = [], groups[sound.name]
        for clip in own[:: -(-len(own) // CLIPS_HEARD)]:
            samples = clip.samples[: SECONDS_HEARD * scorer.rate]
            heard = scorer.features(samples)[:, -1]
            odds += [heard[a // scorer.hop : b // scorer.hop + 1] for a, b in active_spans(samples, scorer.rate)]
        median, allowed = np.quantile(np.concatenate(odds or [np.zeros(1)]), [0.5, SHARE_ALLOWED])
        limits += [max(LEAST_LIMIT, allowed, median + LEAST_HEADROOM)] * sound.states
    return replace(model, scorer=replace(scorer, speech_limits=as_float32(limits)))
