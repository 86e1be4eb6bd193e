"""Keeps a perceptron that has never heard real speech from taking it for an effect."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kae.arrays import as_float32
from kae.augment.clips import Clip, active_spans, by_label
from kae.features.spectrum import Framing
from kae.mlp.scorer import MlpScorer
from kae.mlp.speech import SpeechDetector, SpeechGuard
from kae.model import Model, load_model

CLIPS_HEARD, SECONDS_HEARD = 24, 8  # of each effect
SHARE_ALLOWED = 0.85  # of an effect's own frames, which are less like speech than its limit


def shipped_speech_detector(framing: Framing) -> SpeechDetector:
    from kae.net.scorer import NetScorer

    network = load_model().scorer
    assert isinstance(network, NetScorer)
    return SpeechDetector.of(network, framing)


def with_speech_guard(model: Model, clips: Iterable[Clip]) -> Model:
    """An effect that is itself like speech, such as a laugh or a word, gets a higher limit."""
    scorer = model.scorer
    assert isinstance(scorer, MlpScorer)
    detector, groups, limits = shipped_speech_detector(scorer.front_end.framing), by_label(clips), []
    for sound in (sound for sound in model.sounds if not sound.background):
        odds, own = [], groups[sound.name]
        for clip in own[:: -(-len(own) // CLIPS_HEARD)]:
            samples = clip.samples[: SECONDS_HEARD * scorer.rate]
            heard = detector.log_odds(samples)
            odds += [heard[a // scorer.hop : b // scorer.hop + 1] for a, b in active_spans(samples, scorer.rate)]
        limits += [max(0.0, np.quantile(np.concatenate([*odds, [0.0]]), SHARE_ALLOWED))] * sound.states
    return replace(model, scorer=replace(scorer, guard=SpeechGuard(detector, as_float32(limits))))
