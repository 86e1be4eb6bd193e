"""The kernels of an index's search and of PSDS, against plain references."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kae import _core


@given(st.integers(1, 40), st.integers(1, 511), st.integers(0, 99))
def test_the_scan_agrees_with_numpy(every_instruction_set, count, width, seed):
    rng, out = np.random.default_rng(seed), np.empty(count, np.float32)
    codes, weights = rng.integers(-128, 128, (count, width), np.int8), rng.integers(-32767, 32768, width, np.int16)
    _core.byte_dots(codes, weights, 0.5, out)
    np.testing.assert_allclose(out, codes.astype(float) @ weights / 2, rtol=1e-6)


@given(st.lists(st.integers(0, 4), max_size=20))
def test_level_runs_are_the_spans_that_stand_above_both_neighbours(values):
    padded = [-1, *values, -1]
    spans = combinations(range(len(values) + 1), 2)
    expected = [(a, b, min(values[a:b])) for a, b in spans if min(values[a:b]) > max(padded[a], padded[b + 1])]
    assert sorted((a, b, values[lowest]) for a, b, lowest in _core.level_runs(np.array(values, float)).T) == expected
