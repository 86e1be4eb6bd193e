from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae.arrays import as_float32, as_int32
from kae.search.graph import EPSILON, START, Graph
from kae.search.viterbi import SearchTables, Viterbi

pytestmark = pytest.mark.usefixtures("every_instruction_set")
seeds = st.integers(0, 10_000)


def random_graph(rng):
    """Each state that takes a frame has its own column and a loop. Epsilon arcs only lead to higher states."""
    count = rng.integers(3, 45)
    silent = rng.random(count) < 0.3
    silent[START], silent[-1] = True, False
    columns = np.where(silent, EPSILON, np.cumsum(~silent) - 1)
    pairs = [(state, state) for state in np.flatnonzero(~silent)] + [(START, count - 1)]
    drawn = rng.integers((0, 1), count, (4 * count, 2))
    pairs += [(a, b) for a, b in drawn if not (silent[a] and silent[b] and a >= b)]
    sources, targets = (as_int32(part) for part in zip(*pairs, strict=True))
    finals = np.where(rng.random(count) < 0.5, -rng.random(count), -np.inf)
    finals[-1] = -1
    weights = as_float32(-3 * rng.random(len(pairs)))
    return Graph(as_int32(columns), as_float32(finals), sources, targets, weights, np.full(len(pairs), EPSILON, "i4"))


def plain_viterbi(graph, scores):
    arcs = sorted(zip(graph.targets.tolist(), graph.sources.tolist(), graph.weights.tolist(), strict=True))

    def extend(tokens, reached, frame):
        for target, source, weight in arcs:
            column = graph.columns[target]
            if source in tokens and (column == EPSILON) == (frame is None):
                score, path = tokens[source]
                tried = (score + weight, path) if frame is None else (score + weight + frame[column], (*path, column))
                reached[target] = max(tried, reached.get(target, tried))
        return reached

    tokens = {START: (0.0, ())}
    for frame in scores.tolist():
        tokens = extend(extend(tokens, tokens, None), {}, frame)
    extend(tokens, tokens, None)
    return max((score + float(graph.finals[state]), path) for state, (score, path) in tokens.items())


def case(seed, frames=50):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng)
    return graph, rng.normal(0, 2, (frames, graph.columns.max() + 1)).astype(np.float32)


def search(graph, blocks, **options):
    viterbi = Viterbi(SearchTables(graph, graph.columns.max() + 1), **options)
    return viterbi, np.concatenate([*map(viterbi.push, blocks), viterbi.finish()])


@given(seeds, st.integers(1, 60), st.integers(1, 20))
def test_the_path_equals_that_of_a_plain_viterbi(seed, frames, interval):
    graph, scores = case(seed, frames)
    viterbi, path = search(graph, [scores], scale=0.7, interval=interval)
    score, expected = plain_viterbi(graph, 0.7 * scores)
    assert tuple(path) == expected
    assert viterbi.score == pytest.approx(score, abs=1e-3)


@given(seeds, st.lists(st.integers(0, 200), max_size=6), st.integers(0, 9), st.sampled_from([2.0, 6.0, 1e9]))
def test_blocks_do_not_matter(seed, cuts, max_delay, beam):
    graph, scores = case(seed, 200)
    options = {"beam": beam, "max_delay": max_delay, "interval": 3}
    assert (
        search(graph, np.split(scores, sorted(cuts)), **options)[1].tolist()
        == search(graph, [scores], **options)[1].tolist()
    )


@given(seeds, st.integers(0, 50))
def test_a_guess_changes_nothing_and_covers_every_undecided_frame(seed, cut):
    graph, scores = case(seed)
    viterbi = Viterbi(SearchTables(graph, scores.shape[1]), interval=3)
    decided = viterbi.push(scores[:cut]).tolist()
    assert len(decided) + len(viterbi.guess(scores[cut:])) == len(scores)
    assert [*decided, *viterbi.push(scores[cut:]), *viterbi.finish()] == search(graph, [scores])[1].tolist()


@given(seeds, st.integers(0, 5), st.sampled_from([2.0, 1e9]))
def test_a_bounded_delay_holds_and_still_gives_a_path_of_the_graph(seed, max_delay, beam):
    graph, scores = case(seed)
    viterbi = Viterbi(SearchTables(graph, scores.shape[1]), beam=beam, max_delay=max_delay, interval=2)
    path = []
    for time, frame in enumerate(scores, 1):
        path += viterbi.push(frame[None]).tolist()
        assert time - len(path) < max_delay + 2
    path += viterbi.finish().tolist()
    steps = np.zeros((len(graph.columns),) * 2, bool)
    steps[graph.sources, graph.targets] = True
    for state in np.flatnonzero(graph.columns == EPSILON):
        steps |= steps[:, [state]] & steps[state]
    states = np.flatnonzero(graph.columns != EPSILON)[path]
    assert len(path) == len(scores)
    assert all(steps[a, b] for a, b in pairwise([START, *states]))


def two_loops(joined):
    sources, targets = ([0, 0, 1, 2, 1, 2], [1, 2, 1, 2, 2, 1])
    arcs = 6 if joined else 4
    parts = (as_int32(sources[:arcs]), as_int32(targets[:arcs]), as_float32([0, 0, 0, 0, -2, -2][:arcs]))
    return Graph(as_int32([EPSILON, 0, 1]), as_float32([-np.inf, 0, 0]), *parts, np.full(arcs, EPSILON, "i4"))


def test_the_path_comes_out_once_it_is_certain_with_no_bound_on_the_delay():
    viterbi = Viterbi(SearchTables(two_loops(joined=True), 2), interval=10)
    assert viterbi.push(np.tile([0, -5], (1000, 1))).tolist() == [0] * 999


def test_the_beam_drops_a_path_that_would_have_won():
    scores = np.array([[0, -5]] + [[-1, 0]] * 10)
    assert search(two_loops(joined=False), [scores], beam=6)[1].tolist() == [1] * 11
    assert search(two_loops(joined=False), [scores], beam=4)[1].tolist() == [0] * 11


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_scores_that_fit_no_path_are_refused(bad):
    with pytest.raises(ValueError, match="no path"):
        search(two_loops(joined=True), [np.full((3, 2), bad)])


def test_no_frames_give_no_path():
    assert len(search(two_loops(joined=True), [])[1]) == 0
