from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import lognorm

from kae.search.durations import Duration
from kae.search.grammar import Grammar, build_graph, count_transitions
from kae.search.graph import Graph
from kae.search.sounds import Sound, Topology
from kae.search.viterbi import SearchTables, Viterbi

NAMES = ["applause", "cheer", "siren", "shot", "speech", "noise"]
SOUNDS = [Sound(name, name in ("speech", "noise"), Topology.single_state(10)) for name in NAMES]
GROUPS = Grammar({"show": ["applause", "cheer"], "street": ["cheer", "siren"]})


def weight_of(graph, names):
    """The graph's log-probability of one sound per frame."""
    scores = np.where(np.eye(len(NAMES))[[NAMES.index(name) for name in names]], 0, -1e4)
    viterbi = Viterbi(SearchTables(graph, len(NAMES)))
    viterbi.push(scores)
    return viterbi.score


def successors(grammar, name):
    graph = build_graph(SOUNDS, grammar, 1.0, 0.0, None)
    chances = {other: 10 * np.exp(weight_of(graph, [name, other]) - weight_of(graph, [name])) for other in NAMES}
    return {other: chance for other, chance in chances.items() if chance > 1e-9 and other != name}


def test_an_effect_leads_equally_to_its_groups_and_the_backgrounds():
    assert successors(GROUPS, "applause") == pytest.approx(dict.fromkeys(["cheer", "speech", "noise"], 1 / 4))
    assert successors(GROUPS, "cheer") == pytest.approx(dict.fromkeys(["applause", "siren", "speech", "noise"], 1 / 5))
    assert successors(GROUPS, "shot") == pytest.approx({"speech": 1 / 2, "noise": 1 / 2})


def test_a_background_leads_equally_to_every_sound():
    assert successors(GROUPS, "noise") == pytest.approx(dict.fromkeys(NAMES[:5], 1 / 6))


def test_counted_transitions_leave_the_unseen_possible():
    counts = count_transitions([["shot", "siren", "shot", "siren", "shot", "noise"], ["cheer"]])
    assert counts == {"shot": {"noise": 1, "siren": 2}, "siren": {"shot": 2}}
    expected = dict.fromkeys(["applause", "cheer", "speech"], 0.1 / 3.6) | {"siren": 2.1 / 3.6, "noise": 1.1 / 3.6}
    assert successors(Grammar(counts=counts), "shot") == pytest.approx(expected, rel=1e-5)


def test_penalty_and_bias():
    biased = [replace(SOUNDS[0], bias=0.5, penalty=1.0), *SOUNDS[1:]]
    path = ["noise", "applause", "applause", "applause"]
    plain = weight_of(build_graph(SOUNDS, GROUPS, 0.2, 0.0, None), path)
    assert weight_of(build_graph(biased, GROUPS, 0.2, 3.0, None), path) == pytest.approx(plain - 7 + 3 * 0.1, abs=1e-5)


def test_an_unknown_sound_gets_the_nearest_name():
    with pytest.raises(ValueError, match="Effect Group 'show': unknown sound 'aplause'; the nearest is 'applause'"):
        build_graph(SOUNDS, Grammar({"show": ["aplause"]}), 1.0, 0.0, None)


@pytest.mark.parametrize("frames", [6, 10, 15])
def test_a_duration_model_gives_each_length_its_probability(frames):
    timed = [replace(SOUNDS[0], duration=Duration(2.0, 0.5)), *SOUNDS[1:]]
    graph = build_graph(timed, GROUPS, 1.0, 0.0, 0.1)
    law = lognorm(0.5, scale=2.0)
    expected = (law.cdf((frames + 0.5) * 0.1) - law.cdf((frames - 0.5) * 0.1)) / 6 / 4
    assert weight_of(graph, ["applause"] * frames + ["noise"]) == pytest.approx(np.log(expected), abs=1e-3)


def test_the_graph_grows_with_the_effects_and_not_with_their_pairs():
    def arcs(effects):
        sounds = [Sound(str(index), index < 3, Topology.single_state(10)) for index in range(effects + 3)]
        groups = {str(first): [str(index) for index in range(3 + first, effects + 3, 2)] for first in range(2)}
        return len(build_graph(sounds, Grammar(groups), 1.0, 0.0, None).sources)

    assert arcs(100) < 10 * arcs(10) < 1000


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
def test_a_mangled_graph_is_refused_or_searched_safely(data):
    arrays = asdict(build_graph(SOUNDS, GROUPS, 1.0, 0.0, None))
    for name in data.draw(st.lists(st.sampled_from(sorted(arrays)), min_size=1, max_size=3)):
        array = arrays[name]
        if array.size and data.draw(st.integers(0, 4)):
            array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.integers(-2, 25) | st.just(2**31 - 1))
        else:
            arrays[name] = data.draw(st.sampled_from([array[1:], array[None], array.astype(np.float16)[::-1]]))
    try:
        viterbi = Viterbi(SearchTables(Graph(**arrays), len(NAMES)), max_delay=3, interval=2)
        path = [*viterbi.push(np.zeros((20, len(NAMES)))), *viterbi.finish()]
    except ValueError, IndexError, TypeError:  # which loading a model reports as damage
        return
    assert len(path) == 20
    assert set(path) <= set(range(len(NAMES)))
