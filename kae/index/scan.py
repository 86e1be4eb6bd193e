"""Scores every vector of an index against a query, and picks the best occurrences."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO, Self

import numpy as np

from kae import _core
from kae.arrays import Floats, as_float32
from kae.events import Event
from kae.index.query import Excerpt, Query
from kae.index.vectors import Vectoriser

CHUNK_STEPS = 2048  # read at a time, so that they stay in the cache
SAMPLE_STEPS = 3000
BLOCK = 4096  # steps whose greatest score is kept
LONGEST_REACH = 7500  # steps from a hit's peak to either of its ends
CORE, SKIRT = 0.7, 0.5  # shares of a peak's score that belong to its hit, and that can give no other hit
SPARE_CANDIDATES, NEAR = 200, 4  # hits beyond those wanted that are ranked, by the steps this near their peaks
PAUSE = 1  # steps that may fall short inside one occurrence


class Scan:
    def __init__(
        self, file: BinaryIO, steps: int, extents: Sequence[tuple[int, int, int]], vectoriser: Vectoriser
    ) -> None:
        self._file, self._steps, self._vectoriser = file, steps, vectoriser
        self._ids, self._firsts, counts = np.array(extents, int).reshape(-1, 3).T
        self._ends = self._firsts + counts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def sample(self) -> Floats:
        """Vectors from all over the index."""
        steps = np.unique(np.linspace(0, self._steps, min(self._steps, SAMPLE_STEPS), endpoint=False).astype(int))
        return self._vectors([slice(step, step + 1) for step in steps.tolist()])

    def _vectors(self, spans: Sequence[slice]) -> Floats:
        width, file = self._vectoriser.width, self._file.fileno()
        codes = b"".join(os.pread(file, (span.stop - span.start) * width, span.start * width) for span in spans)
        return as_float32(np.frombuffer(codes, np.int8).reshape(-1, width) / self._vectoriser.unit)

    def best(
        self, query: Query, top: int, left_out: Sequence[tuple[int, Excerpt]], label: str
    ) -> list[tuple[int, Event]]:
        """Each with the id of its recording."""
        scores, seconds = self._scores(query), self._vectoriser.step_seconds
        for id, excerpt in left_out:
            place = int((self._ids == id).argmax())
            own = scores[self._firsts[place] : self._ends[place]]
            own[
                int(excerpt.start / seconds) : None if excerpt.end is None else int(excerpt.end / seconds) + 1
            ] = -np.inf
        blocks, found, candidates = scores.reshape(-1, BLOCK), list[tuple[int, Event]](), []
        peaks = blocks.max(1)
        while len(found) < top + SPARE_CANDIDATES and peaks.max(initial=0) > 0:
            peak = int(peaks.argmax() * BLOCK + blocks[peaks.argmax()].argmax())
            place = int(self._firsts.searchsorted(peak, "right")) - 1
            first, end, height = int(self._firsts[place]), int(self._ends[place]), float(scores[peak])
            core, skirt = (_around(scores, peak, share * height, first, end) for share in (CORE, SKIRT))
            onset, offset = (round((step - first) * seconds, 6) for step in (core.start, core.stop))
            found.append((int(self._ids[place]), Event(onset, offset, label)))
            candidates.append(self._vectors([slice(max(core.start, peak - NEAR), min(core.stop, peak + NEAR + 1))]))
            scores[skirt] = -np.inf
            touched = slice(skirt.start // BLOCK, skirt.stop // BLOCK + 1)
            peaks[touched] = blocks[touched].max(1)
        likeness = query.ranking(candidates).round(4).tolist() if found else []
        ranked = [(id, replace(event, confidence=own)) for (id, event), own in zip(found, likeness, strict=True) if own]
        return sorted(ranked, key=lambda hit: -(hit[1].confidence or 0))[:top]

    def _scores(self, query: Query) -> Floats:
        """Padded to whole blocks. Steps of recordings that have gone score minus infinity."""
        scores = np.full(-(-self._steps // BLOCK) * BLOCK, -np.inf, np.float32)
        chunk = np.empty((CHUNK_STEPS, self._vectoriser.width), np.int8)
        grain = (float(np.abs(query.weights).max()) + 1e-12) / np.iinfo(np.int16).max
        weights = np.rint(query.weights / grain).astype(np.int16)
        self._file.seek(0)
        for first in range(0, self._steps, CHUNK_STEPS):
            rows = chunk[: self._steps - first]
            self._file.readinto(rows)  # type: ignore[attr-defined]
            _core.byte_dots(rows, weights, grain / self._vectoriser.unit, scores[first : first + len(rows)])
        starts, ends = np.append(0, self._ends), np.append(self._firsts, self._steps)
        for start, end in zip(starts[starts < ends], ends[starts < ends], strict=True):
            scores[start:end] = -np.inf
        return scores


def _around(scores: Floats, peak: int, least: float, first: int, end: int) -> slice:
    """The steps around a peak that reach `least`, with short pauses."""
    first, end = max(first, peak - LONGEST_REACH), min(end, peak + LONGEST_REACH)
    high = first + np.flatnonzero(scores[first:end] >= least)
    run = next(run for run in np.split(high, np.flatnonzero(np.diff(high) > PAUSE + 1) + 1) if run[-1] >= peak)
    return slice(int(run[0]), int(run[-1]) + 1)
