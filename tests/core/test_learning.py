"""The kernels of a perceptron's training, against numpy."""

import numpy as np
import pytest

from kae import _core


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 1, 1), (7, 5, 3), (13, 40, 64), (256, 33, 150)])
def test_products_of_any_layout(every_instruction_set, rows, depth, columns):
    rng = np.random.default_rng(0)
    left, right, biases = (rng.standard_normal(s, np.float32) for s in ((rows, depth), (depth, columns), columns))
    for one in (left, np.asfortranarray(left)):
        for other in (right, np.asfortranarray(right), right[:, ::-1]):
            assert np.allclose(_core.multiply(one, other, biases), one.astype(float) @ other + biases, atol=1e-4)
    with pytest.raises(ValueError, match="shapes"):
        _core.multiply(left, right, out=np.empty((rows + 1, columns), np.float32))


def test_every_finite_half_is_read_exactly(every_instruction_set):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    rows, chosen = halves[np.isfinite(halves)].reshape(-1, 31), np.arange(2048, dtype=np.int32)[::-1].copy()
    mean, scale, noise = np.zeros(31, np.float32), np.ones(31, np.float32), np.zeros(rows.shape, np.float32)
    assert np.array_equal(_core.noisy_rows(rows, chosen, mean, scale, noise), rows[chosen])
    assert np.allclose(
        _core.noisy_rows(rows, chosen, mean + 1, scale / 2, noise + 3), rows[chosen] / np.float32(2) + 2.5
    )
    with pytest.raises(ValueError, match="range"):
        _core.noisy_rows(rows, chosen + 1, mean, scale, noise)


def test_adamw_follows_its_formula(every_instruction_set):
    rng = np.random.default_rng(0)
    weights, moments = rng.standard_normal((5, 7), np.float32), np.zeros((2, 5, 7), np.float32)
    expected, means, squares = weights.astype(float), 0, 0
    for slopes in rng.standard_normal((10, 5, 7), np.float32):
        _core.adamw_step(weights, slopes, moments, 0.9, 0.99, 0.95, 0.01)
        means, squares = 0.9 * means + 0.1 * slopes, 0.99 * squares + 0.01 * slopes**2
        expected = 0.95 * expected - 0.01 * means / np.sqrt(squares)
    assert np.allclose(weights, expected, atol=1e-5)
