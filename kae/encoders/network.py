"""kae's convolutional network, as a graph for onnxruntime."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.encoders.base import Encoder, Encoding
from kae.encoders.runtime import Runtime
from kae.encoders.spectra import NetworkFrontEnd
from kae.settings import parse, require
from kae.spans.frames import Timing
from kae.storage import Stored

GRAPH_FILE = "network.onnx"
LONGEST_REACH = 1000
WINDOW_ROWS = 4500  # longer input is run in pieces, so that memory stays flat


@dataclass(frozen=True, eq=False)
class Network(Encoder):
    graph: bytes
    front_end: NetworkFrontEnd
    reach: tuple[int, int]  # rows of its input, before and after
    sounds: tuple[str, ...]
    kinds: tuple[str, ...]  # finer classes, which it learnt beside the sounds
    overlapping: bool = False

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self.graph)

    @cached_property
    def timing(self) -> Timing:
        rate, hop, (before, after), _ = self.front_end.timing
        return Timing(rate, hop, (self.reach[0] + self.front_end.memory - 1 + before, self.reach[1] + after))

    def encode_features(self, features: Floats) -> Encoding:
        activations, scores = self.outputs(features, "inner", "sounds")
        return Encoding.of_activations(features, activations, scores)

    def row_powers(self, features: Floats) -> Floats:
        return self.front_end.row_powers(features)

    def outputs(self, features: Floats, *names: str) -> list[Floats]:
        """Any of `inner` (the activations), `sounds` (the scores) and `kinds` (log posteriors), as [row, column]."""
        rows, (before, after) = len(features), self.timing.context
        if rows == 0:
            return [output[:0] for output in self.outputs(np.zeros((1, self.front_end.columns), np.float32), *names)]
        # The end of a recording is heard as silence, as it is in training.
        features = np.pad(features, ((0, self.reach[1]), (0, 0)))
        step = math.ceil(rows / math.ceil(rows / WINDOW_ROWS))
        pieces = []
        for start in range(0, rows, step):
            first = max(0, start - before)
            outputs = self._runtime.run(names, *self.front_end.network_inputs(features[first : start + step + after]))
            pieces.append([output[start - first :][: min(step, rows - start)] for output in outputs])
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]

    def store(self) -> Stored:
        header = {"front_end": asdict(self.front_end), "reach": self.reach, "sounds": self.sounds, "kinds": self.kinds}
        return Stored(
            {"encoder_kind": "network", "overlapping": self.overlapping, **header}, files={GRAPH_FILE: self.graph}
        )

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        header = stored.header
        front_end = parse(NetworkFrontEnd, header["front_end"], "its front end")
        require(asdict(front_end) == header["front_end"], "its front end is not described in full")
        reach = parse(tuple[int, int], header["reach"], "its reach")
        require(0 <= min(reach) <= max(reach) <= LONGEST_REACH, "its network's reach is out of range")
        names = tuple(header["sounds"]), tuple(header["kinds"])
        network = cls(
            stored.files[GRAPH_FILE], front_end, reach, *names, parse(bool, header["overlapping"], "overlapping")
        )
        # Tried once, so that damage shows on loading and not in the middle of a recording.
        sounds, kinds = network.outputs(np.ones((2, front_end.columns), np.float32), "sounds", "kinds")
        require(bool(np.isfinite(sounds).all()), "its network gives NaN or infinity")
        require(sounds.shape == (2, len(network.sounds)), "its network does not fit its sounds")
        require(kinds.shape == (2, len(network.kinds)), "its network does not fit its kinds")
        return network
