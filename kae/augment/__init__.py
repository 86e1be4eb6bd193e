"""New training audio from a few clips: held-out sources, speed changes, rooms and mixed soundtracks."""

from kae.augment.clips import active_spans
from kae.augment.soundtrack import MixSettings, Soundtrack, mix_soundtrack
from kae.corpus import Clip
from kae.corpus.splits import hold_out

__all__ = ["Clip", "MixSettings", "Soundtrack", "active_spans", "hold_out", "mix_soundtrack"]
