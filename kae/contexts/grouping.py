"""Which effects form one context.

A single false effect in a silence would join the contexts on either side. So the gap rule is applied only to the
effects worth believing: the subset whose log odds, less a cost for each silence bridged, add up to the most. Effects
that are sure are always believed, which leaves the plain rule.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from kae.contexts.settings import Grouping
from kae.events import Event

CERTAIN = 1e6


class Span(NamedTuple):
    onset: float
    offset: float


def group(effects: Sequence[Event], grouping: Grouping) -> list[Span]:
    """The spans of the contexts. The effects are in order of onset."""
    spans: list[Span] = []
    for effect in believed(effects, grouping):
        if spans and effect.onset - spans[-1].offset <= grouping.gap:
            spans[-1] = Span(spans[-1].onset, max(spans[-1].offset, effect.offset))
        else:
            spans.append(Span(effect.onset, effect.offset))
    return [span for span in spans if span.offset > span.onset]


def believed(effects: Sequence[Event], grouping: Grouping) -> list[Event]:
    # For each effect, the best total of a subset that ends in it, and the effect before it there.
    totals: list[float] = []
    previous: list[int] = []
    closed = (0.0, -1)  # the best subset that ended over a gap ago
    ends: list[tuple[float, int]] = []  # a heap of the effects that ended since
    near: list[int] = []  # those of them that are worth bridging from
    for index, effect in enumerate(effects):
        while ends and effect.onset - ends[0][0] > grouping.gap:
            other = heapq.heappop(ends)[1]
            closed = max(closed, (totals[other], other))
        silences = {other: max(0, effect.onset - effects[other].offset) / grouping.gap for other in near}
        near = [other for other in near if silences[other] <= 1]
        bridges = ((totals[other] - grouping.bridge_cost * silences[other] ** 2, other) for other in near)
        total, before = max([closed, *bridges])
        totals.append(total + _log_odds(effect.confidence, grouping.sure) + grouping.trust)
        previous.append(before)
        near = [other for other in near if totals[other] > totals[index] or effects[other].offset > effect.offset]
        near.append(index)
        heapq.heappush(ends, (effect.offset, index))
    chosen, last = [], max([(0.0, -1), *zip(totals, range(len(totals)), strict=True)])[1]
    while last >= 0:
        chosen.append(effects[last])
        last = previous[last]
    return chosen[::-1]


def _log_odds(confidence: float | None, sure: float) -> float:
    if confidence is None or confidence >= sure:
        return CERTAIN
    return math.log(confidence / (1 - confidence)) if confidence > 0 else -CERTAIN
