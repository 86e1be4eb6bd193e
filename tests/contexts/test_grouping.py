import math
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import Event
from kae.contexts.grouping import believed, group
from kae.contexts.settings import Grouping


def shots(*onsets, confidence=None):
    return [Event(onset, onset + 1, "shot", confidence) for onset in onsets]


@pytest.mark.parametrize("confidence", [None, 0.95])
def test_certain_effects_follow_the_plain_rule(confidence):
    effects = shots(0, 17, 34.1, confidence=confidence)
    assert group(effects, Grouping()) == [(0, 18), (34.1, 35.1)]
    assert group(effects, Grouping(gap=17)) == [(0, 35.1)]


def test_the_gap_counts_from_the_latest_end():
    assert group([Event(0, 30, "siren"), *shots(2, 40)], Grouping()) == [(0, 41)]


def test_a_doubtful_effect_does_not_join_two_contexts_and_a_sure_one_does():
    before, after = shots(0, 2, 4, confidence=0.9), shots(25, 27, 29, confidence=0.9)
    assert group(before + shots(14, confidence=0.6) + after, Grouping()) == [(0, 5), (25, 30)]
    assert group(before + shots(14, confidence=0.99) + after, Grouping()) == [(0, 30)]


def test_nothing_and_instants_form_no_context():
    assert group([], Grouping()) == group([Event(3, 3, "shot")], Grouping()) == []


@given(st.lists(st.tuples(st.floats(0, 20), st.floats(0.1, 5), st.floats(0.02, 0.98)), max_size=8))
def test_the_believed_effects_are_the_best_subset(rows):
    grouping, effects, time = Grouping(sure=1), [], 0.0
    for silence, duration, confidence in rows:
        effects.append(Event(time + silence, time := time + silence + duration, "shot", confidence))

    def total(subset):
        silences = [(later.onset - earlier.offset) / grouping.gap for earlier, later in pairwise(subset)]
        costs = [grouping.bridge_cost * silence**2 for silence in silences if silence <= 1]
        odds = [math.log(effect.confidence / (1 - effect.confidence)) + grouping.trust for effect in subset]
        return sum(odds) - sum(costs)

    best = max(total(subset) for size in range(len(effects) + 1) for subset in combinations(effects, size))
    assert total(believed(effects, grouping)) == pytest.approx(best)
