"""Many mixtures scored together, one to a column."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, Numbers, as_float32, as_int32, starts_of
from kae.gmm.mixture import Mixture
from kae.settings import require


@dataclass(frozen=True, eq=False)
class MixtureBank:
    gaussians: Mixture  # of all columns, end to end; the weights sum to 1 within each
    first: Ints  # [column + 1]

    def __post_init__(self) -> None:
        tiled = self.first[0] == 0 and self.first[-1] == len(self.gaussians) and np.diff(self.first).min() > 0
        require(tiled, "the mixtures do not tile their Gaussians")

    def __len__(self) -> int:
        return len(self.first) - 1

    @classmethod
    def of(cls, mixtures: Sequence[Mixture]) -> MixtureBank:
        parts = zip(*((mixture.weights, mixture.means, mixture.variances) for mixture in mixtures), strict=True)
        gaussians = Mixture(*(as_float32(np.concatenate(part)) for part in parts))
        return cls(gaussians, starts_of([len(mixture) for mixture in mixtures]))

    @cached_property
    def mixtures(self) -> tuple[Mixture, ...]:
        whole = self.gaussians
        return tuple(
            Mixture(whole.weights[a:b], whole.means[a:b], whole.variances[a:b]) for a, b in pairwise(self.first)
        )

    def scores(self, frames: Floats) -> Floats:
        """Exact log-likelihoods, as [frame, column]."""
        members, cells = np.arange(len(self.gaussians), dtype=np.int32), np.zeros(len(frames), np.int32)
        return _core.mixture_scores(self.gaussians.rows, members, self.first[None], as_float32(frames), cells)

    def arrays(self) -> dict[str, Numbers]:
        return asdict(self.gaussians) | {"first": self.first}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Numbers]) -> MixtureBank:
        gaussians = Mixture(*(as_float32(arrays[name]) for name in ("weights", "means", "variances")))
        return cls(gaussians, as_int32(arrays["first"]))
