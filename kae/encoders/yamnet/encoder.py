"""YAMNet as an encoder, alone or joined with kae's own network."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kae.arrays import Floats, Ints, affine, as_float32
from kae.encoders.base import Encoder, Encoding
from kae.encoders.network import Network
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.patches import PATCH_FRAMES, PatchListener, fits, loud_level
from kae.encoders.yamnet.weights import GRAPH_FILE, yamnet_graph
from kae.settings import parse, require
from kae.spans.frames import Timing
from kae.storage import Stored

LONGEST_MEMORY = 1000
SEARCH_WEIGHT = 0.5  # of its embedding beside the network's, since a patch blurs a short sound
ABSENT = -4.0  # log odds below which a change means nothing


class Readout(NamedTuple):
    """A sound's log odds: its share of the greatest logit of its classes, its correction, and the network's share."""

    classes: Ints  # [sound, any number], with repeats where a sound has fewer
    shares: Floats  # [sound]
    correction: Floats  # [YAMNet's part of the embedding + 1, sound]
    network_shares: Floats  # [sound of the network], which are the first sounds


@dataclass(frozen=True)
class Hearing:
    hop: int  # rows from one patch to the next
    memory: int  # rows before a patch that count for its level
    classes: tuple[str, ...]  # AudioSet's, as `--labels` spells them
    class_share: float  # of the logit of a class that is asked for,
    class_bias: float  # and what is added to that
    least_rise: float  # of some log odds of the network's, without which every second patch is skipped


@dataclass(frozen=True, eq=False)
class Yamnet(Encoder):
    """It has the network's rows, between which what it hears in its patches is interpolated."""

    overlapping = True

    graph: bytes
    front_end: NetworkFrontEnd
    hearing: Hearing
    projection: Floats  # [1024 + 1, width]: from the roots of YAMNet's embedding to its main directions
    sounds: tuple[str, ...]
    readout: Readout
    network: Network | None = None

    def __post_init__(self) -> None:
        require(fits(self.front_end), "its front end does not suit YAMNet")
        hop, memory = self.hearing.hop, self.hearing.memory
        require(hop in range(2, self._patch_rows + 1, 2) and 0 <= memory <= LONGEST_MEMORY, "its hop is out of range")

    @property
    def _patch_rows(self) -> int:
        return PATCH_FRAMES // self.front_end.steps

    @cached_property
    def _listener(self) -> PatchListener:
        return PatchListener(self.graph)

    @cached_property
    def timing(self) -> Timing:
        rate, hop, (before, after), _ = self.front_end.timing
        reach = self.hearing.hop + self._patch_rows // 2
        own = Timing(rate, hop, (reach + self.hearing.memory + before, reach + after), self.hearing.hop)
        if not self.network:
            return own
        # A row lies beside a patch whose skipping depends on the next one.
        before, after = (rows + 3 * self.hearing.hop for rows in self.network.timing.context)
        return own.joined(Timing(rate, hop, (before, after), 2 * self.hearing.hop))

    def row_powers(self, features: Floats) -> Floats:
        return self.front_end.row_powers(features)

    @property
    def search_weights(self) -> Floats:
        weights = np.ones(self.width, np.float32)
        if self.network:
            weights[self.network.width :] = SEARCH_WEIGHT
        return weights

    def encode_features(self, features: Floats) -> Encoding:
        if not len(features):
            return Encoding(*(part[:0] for part in self.encode(np.zeros(1, np.float32))))
        own = self.network.encode_features(features) if self.network else None
        inner, logits = self.patch_outputs(features, own.scores if own else None)
        embeddings, readout = self.projected(inner), self.readout
        scores: Floats = logits[:, readout.classes].max(2) * readout.shares + affine(embeddings, readout.correction)
        embeddings, scores = (self.by_row(values, len(features)) for values in (embeddings, scores))
        if not own:
            return Encoding(features, embeddings, scores)
        scores[:, : len(readout.network_shares)] += own.scores * readout.network_shares
        return Encoding(features, np.hstack([own.embeddings, embeddings]), scores)

    def patch_outputs(self, features: Floats, network_scores: Floats | None = None) -> tuple[Floats, Floats]:
        """YAMNet's own embeddings and logits. Patch `k` is centred on the `k`th hop of rows."""
        hop, memory, rows = self.hearing.hop, self.hearing.memory, self._patch_rows
        lead = (rows - hop) // 2
        quick = np.pad(features[:, : self.front_end.quick_columns], ((lead, lead + -len(features) % hop), (0, 0)))
        powers = np.pad(self.front_end.row_powers(quick), (memory, 0))
        patches = sliding_window_view(quick, rows, 0)[::hop].transpose(0, 2, 1)
        levels = loud_level(sliding_window_view(powers, memory + rows)[::hop])
        skipped = np.zeros(0, int) if network_scores is None else self._uneventful(network_scores)
        return self._listener.hear(patches, levels, skipped)

    def _uneventful(self, scores: Floats) -> Ints:
        """The odd patches in which the network hears no sound more clearly than in those beside them."""
        hop = self.hearing.hop
        whole = scores[: len(scores) // hop * hop].reshape(-1, hop, scores.shape[1])
        peaks = np.maximum(whole.max(1), ABSENT)
        rises = (peaks[1:-1:2] - (peaks[:-2:2] + peaks[2::2]) / 2).max(1)
        return 1 + 2 * np.flatnonzero(rises < self.hearing.least_rise)

    def projected(self, inner: Floats) -> Floats:
        return np.maximum(affine(np.sqrt(inner), self.projection), 0)

    def by_row(self, by_patch: Floats, rows: int) -> Floats:
        hop = self.hearing.hop
        ends = np.concatenate([by_patch[:1], by_patch, by_patch[-1:]])[:, None]
        between = np.diff(ends, axis=0) * as_float32((np.arange(hop) + 0.5) / hop)[:, None]
        between += ends[:-1]
        return between.reshape(-1, by_patch.shape[1])[hop // 2 :][:rows]

    def including(self, names: Sequence[str]) -> Self:
        """With these of AudioSet's classes as further sounds."""
        old, hearing = self.readout, self.hearing
        classes = np.repeat([[hearing.classes.index(name)] for name in names], old.classes.shape[1], 1)
        correction = np.pad(old.correction, ((0, 0), (0, len(names))))
        correction[-1, len(self.sounds) :] = hearing.class_bias
        shares = np.pad(old.shares, (0, len(names)), constant_values=hearing.class_share)
        readout = Readout(np.vstack([old.classes, classes]), shares, correction, old.network_shares)
        return replace(self, sounds=(*self.sounds, *names), readout=readout)

    @cached_property
    def digest(self) -> str:
        """Of all that the embeddings depend on, so that further sounds leave it as it is."""
        return self._without_sounds().digest

    def _without_sounds(self) -> Stored:
        header = {"encoder_kind": "yamnet", "front_end": asdict(self.front_end), "hearing": asdict(self.hearing)}
        own = Stored(header, {"projection": self.projection.astype(np.float16)}, {GRAPH_FILE: self.graph})
        return own | Stored.nesting({}, {"network": self.network.store()} if self.network else {})

    def store(self) -> Stored:
        return self._without_sounds() | Stored({"sounds": self.sounds}, self.readout._asdict())

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        """Users' models hold a copy of the graph. Those in kae's package take it from the cache."""
        header, arrays = stored.header, stored.arrays
        return cls(
            stored.files.get(GRAPH_FILE) or yamnet_graph(),
            parse(NetworkFrontEnd, header["front_end"], "its front end"),
            parse(Hearing, header["hearing"], "its hearing"),
            as_float32(arrays["projection"]),
            parse(tuple[str, ...], header["sounds"], "its sounds"),
            Readout(arrays["classes"], *(as_float32(arrays[name]) for name in Readout._fields[1:])),
            Network.restore(stored.part("network")) if "network" in header else None,
        )
