"""How long an effect lasts. An HMM alone makes the shortest duration the likeliest, which few effects bear out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kae.arrays import Floats
from kae.settings import require

LEAST_SPREAD = 0.3
MAX_STEPS = 32  # frames for which the graph counts; the chance of ending is constant from there on
LEAST_HAZARD = 1e-6


@dataclass(frozen=True)
class Duration:
    """A log-normal distribution."""

    median: float  # seconds
    spread: float  # the standard deviation of the logarithm

    def __post_init__(self) -> None:
        require(self.median > 0 and self.spread > 0, "a duration's median and spread must be positive")

    @classmethod
    def fit(cls, seconds: Sequence[float]) -> Duration:
        logs = np.log(np.maximum(seconds, 1e-3))
        return cls(float(np.exp(logs.mean())), max(float(logs.std()), LEAST_SPREAD))

    def hazards(self, hop: float) -> Floats:
        """The probability of ending after 1, 2, ... frames, having got that far. The last holds for all later ones."""
        steps = min(MAX_STEPS, math.ceil(self.median / hop))
        edges = (np.arange(steps + 1) + 0.5) * hop
        lasting = np.array([math.erfc(math.log(edge / self.median) / self.spread / math.sqrt(2)) for edge in edges])
        hazards = 1 - lasting[1:] / np.maximum(lasting[:-1], 1e-300)
        mean = self.median * math.exp(min(self.spread, 3) ** 2 / 2)
        remaining = max(mean - edges[-1], self.spread * self.median)
        hazards[-1] = hop / remaining
        return np.clip(hazards, LEAST_HAZARD, 0.5)
