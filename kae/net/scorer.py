"""The network as a scorer for the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints
from kae.net.frontend import COLUMNS, HIGHEST_RATE, LOWEST_RATE, MEMORY, FrontEnd, network_inputs
from kae.net.runtime import Runtime
from kae.settings import require
from kae.storage import Stored

GRAPH_FILE = "network.onnx"
LONGEST_REACH = 1000
WINDOW_ROWS = 2048  # longer input is run in pieces, so that the layers stay in the cache and memory stays flat


@dataclass(frozen=True, eq=False)
class InnerSample:
    """Inner features of rows drawn from training mixtures: what a sound added later must be told from.

    They are never negative and mostly small, so they are kept as their square roots in 8 bits.
    """

    codes: Ints  # [row, width]
    scale: Floats  # [width]
    sounds: Ints  # [row], into NetScorer.sounds
    kinds: Ints  # [row], into NetScorer.kinds

    @classmethod
    def of(cls, features: Floats, sounds: Ints, kinds: Ints) -> Self:
        roots = np.sqrt(features)
        scale = (roots.max(0, initial=0) + 1e-6) / 255
        return cls(np.rint(roots / scale).astype(np.uint8), scale, sounds.astype(np.int32), kinds.astype(np.int32))

    @property
    def features(self) -> Floats:
        return np.square(self.codes * self.scale)


class NetScorer:
    """One column per sound: its log posterior less its log prior."""

    kind = "net"

    def __init__(
        self,
        graph: bytes,
        rate: int,
        reach: tuple[int, int],
        sounds: Sequence[str],
        kinds: Sequence[str],
        log_priors: Floats,
        sample: InnerSample,
    ) -> None:
        self.graph, self.rate, self.reach, self.log_priors, self.sample = graph, rate, reach, log_priors, sample
        self.sounds, self.kinds = tuple(sounds), tuple(kinds)
        self.columns = len(sounds)
        self.front_end = FrontEnd(rate)
        self.hop = self.front_end.hop
        # A row's longest window reaches into the row on either side.
        self.context = (reach[0] + MEMORY, reach[1] + 1)
        self._runtime = Runtime(graph)

    def __reduce__(self) -> tuple[object, tuple[Stored]]:
        """Lets jobs carry a scorer, though a session of onnxruntime cannot be copied."""
        return self.restore, (self.store(),)

    def features(self, samples: Floats) -> Floats:
        return self.front_end.powers(samples)

    def scores(self, features: Floats) -> Floats:
        return self.outputs(features, "sounds")[0] - self.log_priors

    def outputs(self, features: Floats, *names: str) -> list[Floats]:
        """Any of `inner` (the inner features), `sounds` and `kinds` (log posteriors), as [row, column], in one pass."""
        rows = len(features)
        if rows == 0:
            return [output[:0] for output in self.outputs(np.zeros((1, COLUMNS), np.float32), *names)]
        step = -(-rows // -(-rows // WINDOW_ROWS))
        pieces = []
        for start in range(0, rows, step):
            first = max(0, start - self.context[0])
            inputs = network_inputs(features[first : start + step + self.context[1]])
            pieces.append([output[start - first :][:step] for output in self._runtime.run(names, *inputs)])
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]

    def store(self) -> Stored:
        header = {"rate": self.rate, "reach": list(self.reach), "sounds": list(self.sounds), "kinds": list(self.kinds)}
        arrays = {"log_priors": self.log_priors} | {f"sample_{name}": part for name, part in vars(self.sample).items()}
        return Stored(header, arrays, {GRAPH_FILE: self.graph})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        header, arrays = stored.header, stored.arrays
        rate, (back, ahead) = header["rate"], header["reach"]
        require(all(type(number) is int for number in (rate, back, ahead)), "its rate and reach are not whole numbers")
        require(LOWEST_RATE <= rate <= HIGHEST_RATE, "its network's rate is out of range")
        require(0 <= back <= LONGEST_REACH and 0 <= ahead <= LONGEST_REACH, "its network's reach is out of range")
        sample = InnerSample(*(arrays[f"sample_{name}"] for name in InnerSample.__dataclass_fields__))
        log_priors = arrays["log_priors"].astype(np.float32)
        scorer = cls(
            stored.files[GRAPH_FILE], rate, (back, ahead), header["sounds"], header["kinds"], log_priors, sample
        )
        scorer._check_fit()
        return scorer

    def _check_fit(self) -> None:
        """Try the graph once, so that damage shows on loading and not in the middle of a recording."""
        inner, sounds, kinds = self.outputs(np.ones((2, COLUMNS), np.float32), "inner", "sounds", "kinds")
        require(bool(np.isfinite(sounds).all()), "its network gives NaN or infinity")
        require(sounds.shape == (2, self.columns) == (2, *self.log_priors.shape), "its network does not fit its sounds")
        require(kinds.shape == (2, len(self.kinds)), "its network does not fit its kinds")
        sample = self.sample
        require(
            sample.codes.shape == (*sample.sounds.shape, *sample.scale.shape) == (*sample.kinds.shape, inner.shape[1]),
            "its sample of inner features does not fit its network",
        )
