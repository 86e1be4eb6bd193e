"""The test for narrow stereo, against numpy."""

import numpy as np
import pytest

from kae import _core


def is_narrow(piece):
    piece = piece.astype(float)
    if not piece.any():
        return True
    for signals in (np.diff(piece), piece - piece.mean(1, keepdims=True)):
        norms = np.linalg.norm(signals, axis=1)
        if not (signals[1:] @ signals[0] > 0.9 * norms[0] * norms[1:]).all():
            return False
    return norms.min() > 0.01 * norms.max()


@pytest.mark.parametrize(("channels", "size"), [(2, 37), (2, 2000), (5, 301)])
def test_each_piece_is_judged_as_by_the_formula(every_instruction_set, channels, size):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(300):
        common = rng.standard_normal(size).cumsum() if rng.random() < 0.5 else rng.standard_normal(size)
        piece = common + rng.uniform(0, 0.6) * rng.standard_normal((channels, size)) + rng.normal(0, 3, (channels, 1))
        piece = np.float32(piece * 10 ** rng.uniform(-2.5, 0, (channels, 1)) * (rng.random((channels, 1)) > 0.1))
        verdicts.append(is_narrow(piece))
        assert _core.count_narrow(np.pad(piece, ((0, 0), (3, 2))), 3, size, 1, 0.9, 1e-4) == verdicts[-1]
    assert 20 < sum(verdicts) < 280


def test_the_count_passes_silence_and_stops_at_the_first_wide_piece():
    samples = np.tile(np.random.default_rng(0).standard_normal(400, np.float32), (2, 1))
    samples[:, 100:200], samples[1, 200:300] = 0, -samples[1, 200:300]
    assert _core.count_narrow(samples, 0, 100, 4, 0.9, 1e-4) == 2
    with pytest.raises(ValueError, match="outside"):
        _core.count_narrow(samples, 1, 100, 4, 0.9, 1e-4)
