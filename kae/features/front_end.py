"""What a front end is, and the one that gives the mixtures their features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from kae import _core
from kae.arrays import Floats, as_float32
from kae.audio.conditioner import MAX_RATE, MIN_RATE
from kae.features.classic import BASIC_NAMES, LEAST_WINDOW, NAMES, classic_features
from kae.features.spectrum import Framing
from kae.settings import require
from kae.spans.frames import Timing

MAX_SPAN = 60.0
# Skewed features become nearer to Gaussian as logarithms; the offset keeps zero finite.
_LOG_OFFSETS = {"zero_crossing_rate": 3e-3, "energy_share": 1e-6, "brightness": 10.0, "bandwidth": 10.0}
_OFFSETS = np.array([offset for name in NAMES for stem, offset in _LOG_OFFSETS.items() if name.startswith(stem)], "f4")
_SKEWED = slice(1, 1 + len(_OFFSETS))


class FrontEnd(Protocol):
    """Turns samples into the features that a recipe archives, as [frame, column]. It learns nothing."""

    @property
    def timing(self) -> Timing: ...

    def extract(self, samples: Floats) -> Floats: ...


@dataclass(frozen=True)
class ClassicFrontEnd:
    """Times are seconds. Each span above 0 adds one more number per feature."""

    rate: int = 16000
    frame: float = 0.030
    hop: float = 0.015
    features: Literal["basic", "all"] = "all"
    delta_span: float = 0.0  # the change across this span
    spread_span: float = 0.0  # the jitter within this span
    contrast_span: float = 0.0  # the difference from the mean of this much of the past

    def __post_init__(self) -> None:
        require(MIN_RATE <= self.rate <= MAX_RATE, f"the rate must lie between {MIN_RATE} and {MAX_RATE} Hz")
        require(self.framing.window >= LEAST_WINDOW, f"a frame must hold at least {LEAST_WINDOW} samples")
        spans = (self.delta_span, self.spread_span, self.contrast_span)
        require(all(0 <= span <= MAX_SPAN for span in spans), f"spans must lie between 0 and {MAX_SPAN:g} s")

    @cached_property
    def framing(self) -> Framing:
        return Framing(self.rate, round(self.frame * self.rate), round(self.hop * self.rate))

    @property
    def timing(self) -> Timing:
        ahead = self.framing.count(self.framing.window) + self._frames(self.delta_span / 2)
        ahead += self._frames(self.spread_span / 2) + 1
        return Timing(self.rate, self.framing.hop, (ahead + self._frames(self.contrast_span), ahead))

    def extract(self, samples: Floats) -> Floats:
        return classic_features(samples, self.framing)

    def expand(self, features: Floats) -> Floats:
        """Turn one recording's extracted features into the mixtures' input."""
        static = np.array(features[:, : len(NAMES if self.features == "all" else BASIC_NAMES)], np.float32)
        static[:, _SKEWED] = np.log(static[:, _SKEWED] + _OFFSETS)
        parts: list[Floats] = [static]
        if reach := self._frames(self.delta_span / 2):
            parts.append(running_mean(static, 0, reach) - running_mean(static, reach, 0))
        if reach := self._frames(self.spread_span / 2):
            steps = np.abs(np.diff(static, axis=0, prepend=static[:1]))
            parts.append(np.sqrt(np.maximum(running_mean(steps, reach, reach), 0)))
        if reach := self._frames(self.contrast_span):
            parts.append(static - running_mean(static, reach, 0))
        return np.hstack(parts) if len(parts) > 1 else static

    def _frames(self, seconds: float) -> int:
        return self.framing.count(round(seconds * self.rate))


def running_mean(values: Floats, before: int, after: int) -> Floats:
    """The mean over the frames from `before` back to `after` ahead that exist."""
    return _core.running_mean(as_float32(values), before, after)
