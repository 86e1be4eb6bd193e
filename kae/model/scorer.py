"""All that the search asks of an acoustic model."""

from importlib import import_module
from typing import Protocol, cast

from kae.arrays import Floats
from kae.storage import Stored

_KINDS = {
    "gmm": ("kae.gmm.scorer", "GmmScorer"),
    "mlp": ("kae.mlp.scorer", "MlpScorer"),
    "extended": ("kae.mlp.extended", "ExtendedScorer"),
    "net": ("kae.net.scorer", "NetScorer"),
}


class Scorer(Protocol):
    """Turns samples into frames of log scores. It keeps no state and takes its input for a whole recording.

    Since a frame depends only on its `context`, callers may score overlapping windows, in any order and on any
    thread, and get the scores of the whole.
    """

    @property
    def kind(self) -> str: ...

    @property
    def rate(self) -> int: ...

    @property
    def hop(self) -> int:
        """Frame `t` stands for samples `t * hop` to `(t + 1) * hop`."""

    @property
    def context(self) -> tuple[int, int]:
        """How many frames before and after a frame can affect it."""

    @property
    def columns(self) -> int: ...

    def features(self, samples: Floats) -> Floats: ...

    def scores(self, features: Floats) -> Floats:
        """As [frame, column]."""

    def store(self) -> Stored:
        """The reverse of the class's `restore`."""


def restore_scorer(kind: str, stored: Stored) -> Scorer:
    module, name = _KINDS[kind]
    return cast(Scorer, getattr(import_module(module), name).restore(stored))
