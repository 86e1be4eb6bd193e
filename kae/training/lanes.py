"""Which effects exclude each other, as far as the settings and the labels say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from kae.corpus import DataSet
from kae.spans.events import overlapping_pairs

LEAST_OVERLAP = 0.25  # of the shorter event; less is a boundary that was placed loosely


def plan_lanes(data: DataSet, given: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """The `given` lanes, and then as few as keep apart those of the other effects whose labels overlap."""
    rivals = defaultdict(set)
    for recording in data.recordings:
        for one, other, seconds in overlapping_pairs(list(filter(data.is_effect, recording.events))):
            if one.label != other.label and seconds > LEAST_OVERLAP * min(one.duration, other.duration):
                rivals[one.label].add(other.label)
    placed = {name for members in given.values() for name in members}
    lanes: list[list[str]] = []
    # Those with the most overlaps are the hardest to place.
    for name in sorted(set(data.effects) - placed, key=lambda name: (-len(rivals[name]), name)):
        lane = next((lane for lane in lanes if rivals[name].isdisjoint(lane)), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(name)
    return [*(list(members) for members in given.values() if members), *sorted(lanes, key=len, reverse=True)]
