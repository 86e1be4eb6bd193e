"""The network as a scorer for the search."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.net.frontend import COLUMNS, HIGHEST_RATE, LOWEST_RATE, MEMORY, FrontEnd, network_inputs
from kae.net.runtime import Runtime
from kae.net.sample import InnerSample
from kae.settings import require
from kae.storage import Stored

GRAPH_FILE = "network.onnx"
LONGEST_REACH = 1000
WINDOW_ROWS = 1500  # longer input is run in pieces, so that the layers stay in the cache and memory stays flat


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

    def inner_and_scores(self, features: Floats) -> tuple[Floats, Floats]:
        inner, log_posteriors = self.outputs(features, "inner", "sounds")
        return inner, log_posteriors - self.log_priors

    def outputs(self, features: Floats, *names: str) -> list[Floats]:
        """Any of `inner` (the inner features), `sounds` and `kinds` (log posteriors), as [row, column], in one pass."""
        rows = len(features)
        if rows == 0:
            return [output[:0] for output in self.outputs(np.zeros((1, COLUMNS), np.float32), *names)]
        # The end of a recording is heard as silence, as it is in training.
        features = np.pad(features, ((0, self.reach[1]), (0, 0)))
        step = -(-rows // -(-rows // WINDOW_ROWS))
        pieces = []
        for start in range(0, rows, step):
            first = max(0, start - self.context[0])
            inputs = network_inputs(features[first : start + step + self.context[1]])
            pieces.append(
                [output[start - first :][: min(step, rows - start)] for output in self._runtime.run(names, *inputs)]
            )
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]

    def store(self) -> Stored:
        header = {"rate": self.rate, "reach": list(self.reach), "sounds": list(self.sounds), "kinds": list(self.kinds)}
        arrays = {"log_priors": self.log_priors} | self.sample.arrays()
        return Stored(header, arrays, {GRAPH_FILE: self.graph})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        header, arrays = stored.header, stored.arrays
        rate, (back, ahead) = header["rate"], header["reach"]
        require(all(type(number) is int for number in (rate, back, ahead)), "its rate and reach are not whole numbers")
        require(LOWEST_RATE <= rate <= HIGHEST_RATE, "its network's rate is out of range")
        require(0 <= back <= LONGEST_REACH and 0 <= ahead <= LONGEST_REACH, "its network's reach is out of range")
        sample = InnerSample.from_arrays(arrays)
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
        require(self.sample.fits(inner.shape[1]), "its sample of inner features does not fit its network")
