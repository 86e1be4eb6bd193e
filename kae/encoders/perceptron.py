"""A multi-layer perceptron, and the encoder whose embeddings are its first hidden layer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from kae.arrays import Floats, affine, as_float32, log_sum_exp
from kae.encoders import Encoder, Encoding, restore_encoder
from kae.encoders.pooled import BANDS, PooledFrontEnd
from kae.encoders.pretrained import Pretrained
from kae.features.spectrum import Framing
from kae.settings import parse, require
from kae.storage import Stored

BLOCK_FRAMES = 4096  # expanded at a time, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Each layer is [inputs + 1, outputs], with its biases in the last row. ReLUs lie between the layers."""

    layers: tuple[Floats, ...]

    def __post_init__(self) -> None:
        fit = len(self.layers) > 1 and all(layer.ndim == 2 for layer in self.layers)
        require(fit and all(a.shape[1] + 1 == len(b) for a, b in pairwise(self.layers)), "its layers do not fit")

    @property
    def outputs(self) -> int:
        return int(self.layers[-1].shape[1])

    def run(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The first hidden layer, which is the least specialised, and the log posteriors."""
        inner = values = np.maximum(affine(inputs, self.layers[0]), 0)
        for layer in self.layers[1:-1]:
            values = np.maximum(affine(values, layer), 0)
        logits = affine(values, self.layers[-1])
        return inner, logits - log_sum_exp(logits)

    def log_odds(self, inputs: Floats) -> Floats:
        """Of the second of its two classes."""
        against, in_favour = self.run(inputs)[1].T
        return in_favour - against

    def arrays(self) -> dict[str, Floats]:
        return {f"layer{index}": layer for index, layer in enumerate(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        count = sum(name.startswith("layer") for name in arrays)
        return cls(tuple(as_float32(arrays[f"layer{index}"]) for index in range(count)))


@dataclass(frozen=True, eq=False)
class PerceptronEncoder(Encoder):
    front_end: PooledFrontEnd
    perceptron: Perceptron
    lanes: int = 1  # whose perceptrons stand side by side in it; the embeddings are those of the first
    sounds = ()

    def encode_features(self, features: Floats) -> Encoding:
        if not len(features):
            return Encoding(*(part[:0] for part in self.encode_features(self.front_end.any_frame)))
        reach, blocks = self.front_end.reach + 1, []
        for start in range(0, len(features), BLOCK_FRAMES):
            first = max(0, start - reach)
            inputs = self.front_end.expand(features[first : start + BLOCK_FRAMES + reach])
            hidden, scores = self.perceptron.run(inputs[start - first :][:BLOCK_FRAMES])
            blocks.append((hidden[:, : hidden.shape[1] // self.lanes], scores))
        return Encoding.of_activations(features, *map(np.concatenate, zip(*blocks, strict=True)))

    def row_powers(self, features: Floats) -> Floats:
        return features[:, :BANDS].sum(1)

    def store(self) -> Stored:
        framing, pretrained = self.front_end.framing, self.front_end.pretrained
        stored = Stored({"framing": asdict(framing), "octaves": self.front_end.octaves}, self.perceptron.arrays())
        if not pretrained:
            return stored
        return stored | Stored.nesting(
            {"trained_on": pretrained.encoder.digest}, {"pretrained": pretrained.encoder.store()}
        )

    @classmethod
    def restore(cls, stored: Stored, lanes: int) -> Self:
        header, pretrained = stored.header, None
        framing = parse(Framing, header["framing"], "framing")
        if "pretrained" in header:
            encoder = restore_encoder(stored.part("pretrained"))
            encoder.check_trained_on(header["trained_on"] or encoder.digest, "its perceptron")
            pretrained = Pretrained(encoder, framing)
        return cls(PooledFrontEnd(framing, header["octaves"], pretrained), Perceptron.from_arrays(stored.arrays), lanes)
