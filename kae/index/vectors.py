"""From an encoder's rows to the vectors that an index keeps: one of unit length for each step, in 8 bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, affine, as_float32
from kae.encoders import Encoder, Encoding, restore_encoder
from kae.features.spectrum import dct_matrix
from kae.model import Model
from kae.model.folder import COMMERCIAL, SHIPPED, foundation
from kae.scorers import EncoderScorer, ExtendedScorer
from kae.settings import parse, require
from kae.spans.frames import to_frames
from kae.storage import Stored

STEP_SECONDS = 0.48
MOST_WIDTH = 208  # which keeps an hour under 2 MB
SPREAD = 4.5  # standard deviations of a component that 8 bits span, either way


@dataclass(frozen=True, eq=False)
class Vectoriser:
    encoder: Encoder
    projection: Floats  # [embedding + 1, width]
    step: int  # rows

    def __post_init__(self) -> None:
        require(self.step > 0 and len(self.projection) == self.encoder.width + 1, "its vectors do not fit its encoder")

    @classmethod
    def of(cls, model: Model) -> Self:
        """On the model's own encoder if that has heard much, and else on one that shares the model's licence."""
        scorer = model.scorer.base if isinstance(model.scorer, ExtendedScorer) else model.scorer
        is_broad = isinstance(scorer, EncoderScorer) and scorer.sample.is_broad
        base = scorer if is_broad else foundation(SHIPPED if model.non_commercial else COMMERCIAL)
        assert isinstance(base, EncoderScorer | tuple)
        rows = base.sample.embeddings
        weights = np.diag(base.encoder.search_weights / (rows.std(0) + rows.std() / 10))
        if len(weights) > MOST_WIDTH:  # the main directions, turned such that all vary alike
            directions = np.linalg.eigh(np.cov((rows @ weights).T))[1][:, -MOST_WIDTH:]
            weights = weights @ directions @ dct_matrix(MOST_WIDTH, MOST_WIDTH)
        step = to_frames(STEP_SECONDS, base.encoder.timing.hop_seconds)
        return cls(base.encoder, as_float32(np.vstack([weights, -rows.mean(0) @ weights])), step)

    @property
    def width(self) -> int:
        return int(self.projection.shape[1])

    @property
    def step_seconds(self) -> float:
        return self.step * self.encoder.timing.hop_seconds

    @property
    def unit(self) -> float:
        """The length of a vector in 8 bits."""
        return float(127 / SPREAD * np.sqrt(self.width))

    def rows(self, encoding: Encoding) -> list[Floats]:
        """The embeddings, and a column of amplitudes."""
        return [encoding.embeddings, np.sqrt(self.encoder.row_powers(encoding.features))[:, None]]

    def directions(self, rows: Floats) -> Floats:
        """From [step, row, column] of what `rows` gave. The louder rows count for more, lest a short sound be lost."""
        weights = rows[..., -1] + np.float32(1e-12)
        means = (weights[:, None] @ rows[..., :-1])[:, 0] / weights.sum(1, keepdims=True)
        vectors = affine(means, self.projection)
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-12))

    def codes(self, rows: Floats) -> Ints:
        """From [row, column], of which a last step may be short."""
        missing = -len(rows) % self.step
        whole = np.concatenate([rows, np.zeros((missing, rows.shape[1]), rows.dtype)]) if missing else rows
        directions = self.directions(whole.reshape(-1, self.step, rows.shape[1]))
        return np.clip(np.rint(directions * self.unit), -127, 127).astype(np.int8)

    def store(self) -> Stored:
        own = Stored({"step": self.step}, {"projection": self.projection})
        return own | Stored.nesting({}, {"encoder": self.encoder.store()})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        step = parse(int, stored.header["step"], "its step")
        return cls(restore_encoder(stored.part("encoder")), as_float32(stored.arrays["projection"]), step)
