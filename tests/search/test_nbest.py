from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import _nbest
from kae.search.durations import Duration
from kae.search.grammar import Grammar, build_graph
from kae.search.graph import EPSILON, START
from kae.search.nbest import BACKGROUND, NBest
from kae.search.sounds import Sound, Topology, column_owners
from kae.search.viterbi import SearchTables, Viterbi


def random_case(seed, frames, states=(1, 2, 1, 1)):
    rng = np.random.default_rng(seed)
    sounds = []
    for index, count in enumerate(states):
        chances = rng.dirichlet(np.ones(count), count + 1)
        topology = Topology(chances[0], chances[1:], rng.uniform(0.1, 0.6, count))
        duration = Duration(2.0, 0.5) if index == 0 else None
        sounds.append(Sound("abcd"[index], index >= 2 + seed % 2, topology, rng.normal(), duration=duration))
    grammar = Grammar({"g": ["a"], "h": ["b"]} if seed % 3 == 0 else {})
    graph = build_graph(sounds, grammar, 0.7, rng.uniform(0, 2), 1.0 if seed % 5 < 2 else None)
    owners = column_owners(sounds)
    effects = np.array([BACKGROUND if sounds[owner].background else owner for owner in owners])
    return graph, effects, rng.normal(0, 2, (frames, len(owners))).astype(np.float32)


def sequence_of(path, effects):
    return tuple(effect for effect, _ in groupby(effects[list(path)].tolist()) if effect != BACKGROUND)


def path_scores(graph, scores, scale):
    """The score of every sequence of columns, by dense max-plus products."""
    step = np.full((len(graph.columns),) * 2, -np.inf)
    np.maximum.at(step, (graph.sources, graph.targets), graph.weights)
    for silent in np.flatnonzero(graph.columns == EPSILON):
        step = np.maximum(step, step[:, [silent]] + step[[silent]])
    ends = {(): np.where(np.arange(len(step)) == START, 0, -np.inf)}
    for frame in scores:
        reached = {path: (end[:, None] + step).max(0) for path, end in ends.items()}
        ends = {
            (*path, column): np.where(graph.columns == column, reached[path] + scale * float(frame[column]), -np.inf)
            for path, column in product(reached, range(len(frame)))
        }
    return {path: total for path, end in ends.items() if (total := (end + graph.finals).max()) > -np.inf}


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([1, 2, 3, 5, 12, 100]))
def test_the_list_is_that_of_enumeration(seed, frames, n):
    graph, effects, scores = random_case(seed, frames)
    by_path, best = path_scores(graph, scores, 0.7), {}
    for path, total in by_path.items():
        best[sequence_of(path, effects)] = max(total, best.get(sequence_of(path, effects), -np.inf))
    expected = sorted(best.values(), reverse=True)[:n]

    paths, totals = NBest(graph, effects, 0.7).search(scores, n)

    assert totals == pytest.approx(expected)
    assert len({sequence_of(path, effects) for path in paths}) == len(paths)
    assert [by_path[tuple(path)] for path in paths.tolist()] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_over_many_frames_the_first_is_the_viterbi_path_and_longer_lists_extend_shorter_ones(seed):
    graph, effects, scores = random_case(seed, 3000, (3, 2, 3, 2))
    bonus = np.linspace(-0.3, 0.3, len(effects))
    viterbi = Viterbi(SearchTables(graph, len(effects), bonus), 0.7)
    best = np.concatenate([viterbi.push(scores), viterbi.finish()])
    lister = NBest(graph, effects, 0.7, bonus)

    (paths, totals), (_, fewer) = lister.search(scores, 20), lister.search(scores, 3)

    assert (paths[0] == best).all()
    assert totals[0] == pytest.approx(viterbi.score, rel=1e-5)
    assert totals[:3] == pytest.approx(fewer)
    assert len({sequence_of(path, effects) for path in paths}) == 20


def test_a_search_too_long_for_the_backward_pass_lists_the_same():
    graph, effects, scores = random_case(1, 400, (3, 2, 3, 2))
    silence = np.where(np.arange(len(effects)) == len(effects) - 1, 0, -np.inf).astype(np.float32)
    lister, frames = NBest(graph, effects, 0.7), (1 << 23) // len(graph.columns)

    short, long = (lister.search(np.vstack([scores, np.tile(silence, (n, 1))]), 5) for n in (10, frames))

    assert (short[0][:, :400] == long[0][:, :400]).all()
    assert short[1] - short[1][0] == pytest.approx(long[1] - long[1][0], abs=1e-4)


def test_a_frame_that_nothing_fits_well_does_not_empty_the_list():
    graph, effects, scores = random_case(0, 50)
    scores[20] = -1e30
    assert len(NBest(graph, effects).search(scores, 3)[0]) == 3


def test_scores_that_fit_no_path_give_an_empty_list():
    graph, effects, scores = random_case(0, 4)
    scores[2] = [np.nan, -np.inf, np.inf, np.nan, np.nan]
    assert len(NBest(graph, effects).search(scores, 3)[0]) == 0


GOOD = {
    "first_arc": [0, 2, 2, 3],
    "source": [1, 2, 0],
    "weight": [0, 0, 0],
    "column": [0],
    "effect": [0],
    "final": [0, 0, 0],
    "columns": 1,
}


@pytest.mark.parametrize(
    "change",
    [
        {"first_arc": [0, 2, 3]},
        {"first_arc": [0, 4, 4, 3]},
        {"first_arc": [0, 2, 3, 3]},
        {"source": [1, 3, 0]},
        {"source": [-1, 2, 0]},
        {"source": [1, 2, 2]},
        {"weight": [0, 0]},
        {"weight": [[0], [0], [0]]},
        {"column": [1]},
        {"column": []},
        {"effect": []},
        {"final": [0]},
    ],
)
def test_the_binding_refuses_a_bad_graph(change):
    with pytest.raises(ValueError):
        _nbest.Lister(**GOOD | change)


@pytest.mark.parametrize(("shape", "n"), [((0, 1), 1), ((3, 2), 1), ((3, 1), 0), ((3, 1), _nbest.MAX_N + 1)])
def test_the_binding_refuses_a_bad_call(shape, n):
    lister = _nbest.Lister(**GOOD)
    assert lister.search(np.zeros((3, 1), np.float32), 1.0, 2)[0].tolist() == [[0, 0, 0]]
    with pytest.raises(ValueError):
        lister.search(np.zeros(shape, np.float32), 1.0, n)
