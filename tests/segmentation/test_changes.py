"""The prefix-sum searches against the formulas, written out frame by frame."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

from kae._changes import PrefixSums
from kae.segmentation import changes
from kae.segmentation.blocks import BLOCK, MFCCS, settle
from kae.segmentation.changes import METHODS, SegmentSettings, find_changes

FLOOR = 0.5


def direct_ebw(frames, edge):
    def misfit(span, model):
        mean, variance = model.mean(0), model.var(0) + FLOOR
        a, b = (span - mean).sum(0), ((span - mean) ** 2 + FLOOR - variance).sum(0)
        return (a**2 / variance + b**2 / (2 * variance**2)).sum() / (len(span) + len(span) ** 2 / edge)

    first, last = frames[:edge], frames[-edge:]
    whole = np.sqrt(misfit(frames, first) * misfit(frames, last))
    return lambda k: whole / (misfit(frames[:k], first) + misfit(frames[k:], last) + 4)


def direct_cost(span):
    deviation = np.sqrt(span.var(0) + FLOOR)
    return -2 * (norm.logpdf(span, span.mean(0), deviation) - FLOOR / deviation**2 / 2).sum()


def direct_bic(frames, edge):
    return lambda k: direct_cost(frames) - direct_cost(frames[:k]) - direct_cost(frames[k:])


def direct_cusum(frames, edge):
    first, last = (
        multivariate_normal.logpdf(frames, span.mean(0), np.cov(span.T, bias=True) + FLOOR * np.eye(span.shape[1]))
        for span in (frames[:edge], frames[-edge:])
    )
    return lambda k: np.sqrt(max((last - first)[k:].sum(), 0) * max((first - last)[:k].sum(), 0))


@pytest.mark.parametrize(("method", "direct"), [("ebw", direct_ebw), ("bic", direct_bic), ("cusum", direct_cusum)])
@given(seed=st.integers(0, 999), width=st.integers(1, 32), edge=st.integers(2, 20), slack=st.integers(0, 15))
def test_the_search_equals_the_direct_formula(method, direct, seed, width, edge, slack):
    rng = np.random.default_rng(seed)
    start, end = 7, 7 + 2 * edge + slack
    frames = rng.normal(-80, 2, (end + 5, width))
    frames[rng.integers(end) :] += rng.normal(0, 2, width)
    (cut,), (strength,) = PrefixSums(frames, FLOOR).best_cuts(method, [start], [end], edge)
    formula = direct(frames[start:end], edge)
    assert start + edge <= cut <= end - edge
    assert strength == pytest.approx(formula(cut - start), abs=1e-6)
    assert strength == pytest.approx(max(map(formula, range(edge, edge + slack + 1))), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_merging_keeps_the_cheapest_subset(seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(size=(160, 3)) + np.repeat(rng.normal(0, 0.8, (8, 3)), 20, 0)
    edges, penalty = np.arange(0, 161, 20), 8

    def total(inner):
        spans = pairwise([0, *inner, 160])
        return sum(direct_cost(frames[a:b]) + penalty * (1 + changes.BRIEF / (b - a)) for a, b in spans)

    best = min((inner for size in range(8) for inner in combinations(edges[1:-1], size)), key=total)
    assert 0 < len(best) < 7
    assert changes._merge(PrefixSums(frames, FLOOR), edges, penalty).tolist() == [0, *best, 160]


@pytest.mark.parametrize(
    ("method", "starts", "ends", "edge"),
    [
        ("ebw", [-1], [50], 5),
        ("ebw", [0], [301], 5),
        ("ebw", [50], [0], 5),
        ("bic", [0], [9], 5),
        ("bic", [0], [50], 0),
        ("bic", [0], [50], 2**62),
        ("bic", [0, 1], [50], 5),
        ("bic", [[0]], [[50]], 5),
        ("cusum", [0], [257], 5),
        ("other", [0], [50], 5),
    ],
)
def test_the_binding_refuses_bad_spans(method, starts, ends, edge):
    with pytest.raises(ValueError):
        PrefixSums(np.zeros((300, 2)), 1).best_cuts(method, starts, ends, edge)


def test_the_binding_refuses_bad_frames():
    for frames in (np.zeros(5), np.zeros((0, 3)), np.zeros((5, 0)), np.zeros((5, 33)), np.full((5, 3), np.nan)):
        with pytest.raises(ValueError):
            PrefixSums(frames, 1)
    with pytest.raises(ValueError):
        PrefixSums(np.zeros((5, 3)), 0)
    with pytest.raises(ValueError):
        PrefixSums(np.zeros((5, 3)), 1).costs([0, 6])


def stepped(boundaries, count, step=25):
    frames = np.random.default_rng(0).normal(0, 1.5, (count, MFCCS)).astype(np.float32)
    frames[:, 0] += step * (np.searchsorted(boundaries, np.arange(count), "right") % 2)
    return frames


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("merge", [False, True])
def test_clear_changes_are_found_to_the_frame(method, refine, merge):
    truth = [203, 411, 777]
    assert find_changes(stepped(truth, 1000), SegmentSettings(method, 0.5, refine, merge)).tolist() == truth


def test_refinement_finds_a_change_too_slight_for_one_window():
    frames = stepped([1000], 2000, step=2.5)
    assert not len(find_changes(frames, SegmentSettings(refine=False)))
    assert find_changes(frames, SegmentSettings()).tolist() == [pytest.approx(1000, abs=5)]


@given(shift=st.integers(-620, 60), size=st.integers(500, 3 * BLOCK))
def test_no_boundary_is_lost_or_doubled_where_blocks_meet(shift, size):
    truth = [BLOCK + shift, BLOCK + shift + 150, 2 * BLOCK + 1234]
    frames = stepped(truth, 2 * BLOCK + 2000)
    marks = list(settle((frames[at : at + size] for at in range(0, len(frames), size)), SegmentSettings()))
    assert [frame for frame, is_boundary in marks if is_boundary] == truth
    assert all(0 < later - earlier <= BLOCK for (earlier, _), (later, _) in pairwise(marks))
