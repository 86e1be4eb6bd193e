"""Labelled clips: which part of one is audible, and which to hold out."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from kae.arrays import Floats

ACTIVITY_STEP = 0.02
ACTIVITY_RANGE_DB = 25.0
SHORTEST_PAUSE = 0.5


@dataclass(frozen=True, eq=False)
class Clip:
    """One sound on its own. Clips cut from the same recording share a `source`."""

    samples: Floats
    label: str
    source: str
    name: str


class Sourced(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def source(self) -> str: ...


T = TypeVar("T", bound=Sourced)


def by_label(items: Iterable[T]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.label].append(item)
    return dict(groups)


def hold_out(items: Sequence[T], share: float, seed: int = 0) -> tuple[list[T], list[T]]:
    """Split into kept and held items by whole sources, holding about `share` of each label's sources.

    Every label keeps at least one source, so a label with a single source has nothing held.
    """
    sources = {label: {item.source for item in group} for label, group in by_label(items).items()}
    held: set[str] = set()
    for label in sorted(sources, key=lambda label: (len(sources[label]), label)):
        wanted = max(1, round(share * len(sources[label]))) if share > 0 else 0
        # Ordered by hash, so that adding a clip does not reshuffle the others.
        for source in sorted(sources[label], key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest()):
            if len(sources[label] & held) >= wanted:
                break
            if all(len(own - held) > 1 for own in sources.values() if source in own):
                held.add(source)
    return [item for item in items if item.source not in held], [item for item in items if item.source in held]


def source_weights(items: Sequence[Sourced]) -> Floats:
    """Chances of drawing each item, such that a source cut into many clips does not crowd out the others."""
    counts = Counter(item.source for item in items)
    weights = np.array([counts[item.source] ** -0.5 for item in items])
    return weights / weights.sum()


def active_spans(samples: Floats, rate: int) -> list[tuple[int, int]]:
    """The spans, in samples, that lie within 25 dB of the loudest moment, joined across short pauses."""
    step = max(1, round(ACTIVITY_STEP * rate))
    power = np.square(np.pad(samples, (0, -len(samples) % step))).reshape(-1, step).mean(1)
    active = np.flatnonzero(power > power.max(initial=0) * 10 ** (-ACTIVITY_RANGE_DB / 10))
    runs = np.split(active, np.flatnonzero(np.diff(active) > round(SHORTEST_PAUSE / ACTIVITY_STEP)) + 1)
    return [(int(run[0]) * step, min(len(samples), int(run[-1] + 1) * step)) for run in runs if len(run)]
