"""Keeps a perceptron that has never heard real speech from taking it for an effect."""

from collections.abc import Iterable, Sequence

import numpy as np

from kae.arrays import Floats, as_float32
from kae.augment.clips import active_spans
from kae.corpus import Clip
from kae.corpus.splits import by_label
from kae.features.front_end import FrontEnd
from kae.search.sounds import Sound

CLIPS_SAMPLED, SECONDS_SAMPLED = 24, 8  # of each effect
SHARE_ALLOWED = 0.7  # of an effect's own frames, which are less like speech than its limit
LEAST_LIMIT, LEAST_HEADROOM = -0.5, 1.0  # log odds; the headroom is above the effect's median


def speech_limits(front_end: FrontEnd, sounds: Sequence[Sound], clips: Iterable[Clip]) -> Floats:
    """An effect that is itself like speech, such as a laugh or a word, gets a higher limit. One for each column."""
    rate, hop = front_end.timing.rate, front_end.timing.hop
    groups, limits = by_label(clips), []
    for sound in (sound for sound in sounds if not sound.background):
        odds, own = [], groups[sound.name]
        for clip in own[:: -(-len(own) // CLIPS_SAMPLED)]:
            samples = clip.samples[: SECONDS_SAMPLED * rate]
            by_frame = front_end.extract(samples)[:, -1]
            odds += [by_frame[a // hop : b // hop + 1] for a, b in active_spans(samples, rate)]
        median, allowed = np.quantile(np.concatenate(odds or [np.zeros(1)]), [0.5, SHARE_ALLOWED])
        limits += [max(LEAST_LIMIT, allowed, median + LEAST_HEADROOM)] * sound.states
    return as_float32(limits)
