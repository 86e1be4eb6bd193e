"""The categories and sounds of a context model, and the numbers that describe a context in their terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae.arrays import Bools, Floats, Ints
from kae.contexts.grouping import Span
from kae.contexts.settings import UNKNOWN, ContextSettings
from kae.events import NO_CATEGORY, Event

SHARE, CONFIDENCE = 0, 1


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the engines know of some contexts."""

    sounds: Floats  # [context, sound, SHARE or CONFIDENCE]; 0 for an absent sound, NaN for one that nobody listened for
    frames: Sequence[Floats] = ()  # each context's frame features, for the low-level baseline

    def __len__(self) -> int:
        return len(self.sounds)

    def take(self, rows: Ints) -> Evidence:
        return Evidence(self.sounds[rows], [self.frames[row] for row in rows] if self.frames else ())

    @property
    def root_shares(self) -> Floats:
        """With the root of each share, which gives a shot of half a second a say beside a siren of eight."""
        return np.stack([np.sqrt(self.sounds[..., SHARE]), self.sounds[..., CONFIDENCE]], -1)


@dataclass(frozen=True, eq=False)
class Scheme:
    """Its nodes are the categories, then the broader meanings."""

    settings: ContextSettings
    effects: list[str]
    backgrounds: list[str]

    def __post_init__(self) -> None:
        self.settings.check_sounds(self.sounds)

    @cached_property
    def sounds(self) -> dict[str, int]:
        return {name: index for index, name in enumerate((*self.effects, *self.backgrounds))}

    @cached_property
    def categories(self) -> list[str]:
        return list(self.settings.categories)

    @cached_property
    def nodes(self) -> list[str]:
        return [*self.categories, *self.settings.broader]

    @cached_property
    def members(self) -> Bools:
        """As [category, broader meaning]."""
        broader = self.settings.broader.values()
        return np.array([[name in members for members in broader] for name in self.categories], bool)

    def with_broader(self, chances: Floats) -> Floats:
        """From the probabilities of categories that exclude each other to those of all nodes."""
        return np.hstack([chances, np.minimum(chances @ self.members, 1)])

    def decisions(self, posteriors: Floats, threshold: float) -> tuple[list[str], list[float]]:
        """Each context's label and the confidence in it. The highest category wins, if it reaches the threshold."""
        chances = np.clip(posteriors[:, : len(self.categories)], 0, 1)
        best = chances.max(1)
        named = best >= threshold
        labels = np.where(named, np.array(self.categories)[chances.argmax(1)], NO_CATEGORY)
        return labels.tolist(), np.where(named, best, 1 - best).tolist()

    def describe(self, events: Iterable[Event], span: Span) -> Floats:
        """Each sound's share of the span, and its mean confidence there."""
        sums = np.zeros((len(self.sounds), 2))
        for event in events:
            inside = min(event.offset, span.offset) - max(event.onset, span.onset)
            if inside > 0 and event.label in self.sounds:
                sums[self.sounds[event.label]] += inside, inside * (1 if event.confidence is None else event.confidence)
        seconds, weighted = sums.T
        return np.column_stack([np.minimum(seconds / (span.offset - span.onset), 1), weighted / (seconds + 1e-12)])

    def targets(self, labels: Sequence[str]) -> Floats:
        """What labels say of each node, as [context, node]: 1, 0, or NaN where they leave it open."""
        count = len(self.categories)
        rows = dict(zip(self.categories, self.with_broader(np.eye(count)), strict=True))
        rows |= {NO_CATEGORY: np.zeros(len(self.nodes)), UNKNOWN: np.full(len(self.nodes), np.nan)}
        for name, members in zip(self.settings.broader, self.members.T, strict=True):
            rows[name] = np.where(self.with_broader(members[None] * 1.0)[0] > 0, np.nan, 0)
            rows[name][self.nodes.index(name)] = 1
        return np.array([rows[label] for label in labels]).reshape(len(labels), len(self.nodes))

    def classes(self, truth: Floats) -> tuple[Ints, Ints]:
        """The contexts whose category is known, and its index; `none` comes after the categories."""
        categories = truth[:, : len(self.categories)]
        rows = np.flatnonzero(~np.isnan(categories).any(1))
        return rows, np.column_stack([categories[rows], np.full(len(rows), 0.5)]).argmax(1)
