import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from kae.audio import Conditioner
from kae.audio.downmix import mono
from kae.errors import KaeError


def condition(samples, source_rate=16000, rate=16000, cuts=(), channel=None):
    conditioner = Conditioner(source_rate, rate, channel)
    blocks = [
        block for part in np.split(samples, sorted(cuts)) for block in conditioner.push(part)
    ] + conditioner.flush()
    return np.concatenate([np.zeros(0, np.float32), *map(mono, blocks)])


@pytest.mark.parametrize(
    "gains", [(1, 1), (1, -1), (1, 0), (0, 1), (0, 0, 1, 0, 0, 0), (1, -1, 1, -1, 1, -1, 1, -1), (0, 1, -1, 0)]
)
def test_opposite_and_dead_channels_give_the_mono_sound(sound, gains):
    late = np.concatenate([np.zeros(4321, np.float32), sound])
    np.testing.assert_allclose(condition(np.outer(late, gains)), late, atol=1e-7)


def test_a_dead_channel_may_hiss_or_have_an_offset(sound):
    hiss = np.random.default_rng(0).normal(0.2, 3e-5, len(sound))
    np.testing.assert_array_equal(condition(np.stack([hiss, sound], axis=1)), sound)


def test_ordinary_stereo_gives_the_plain_mean(sound):
    stereo = np.random.default_rng(0).normal(0, 0.1, (len(sound), 2)).astype(np.float32)
    stereo[:, 0] += sound
    stereo[30000:60000, 1] = 0
    np.testing.assert_allclose(condition(stereo), stereo.mean(axis=1), atol=1e-7)


def test_phase_may_turn_midway(sound):
    turned = np.where((np.arange(len(sound)) // 32000) == 1, -sound, sound)
    mixed = condition(np.stack([sound, turned], axis=1))
    for second in (0, 1, 3, 5):
        np.testing.assert_array_equal(*(x[second * 16000 :][:16000] for x in (mixed, sound)))


@given(st.lists(st.integers(0, 96000), max_size=30), st.sampled_from([8000, 16000, 44100]), st.integers(1, 3))
def test_the_cuts_do_not_change_a_sample(sound, cuts, rate, channels):
    time = np.arange(len(sound))
    samples = np.stack([sound * (time > 3000), sound * np.cos(time / 9000), sound[::-1] * (time > 50000)], axis=1)
    samples = samples[:, :channels]
    np.testing.assert_array_equal(condition(samples, rate, cuts=cuts), condition(samples, rate))


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
def test_resampling_agrees_with_scipy(sound, rate):
    np.testing.assert_allclose(condition(resample_poly(sound, rate, 16000), rate), sound, atol=2e-3)


@pytest.mark.parametrize("frames", [1, 3, 1999, 2001])
def test_short_input_keeps_its_length(frames):
    assert len(condition(np.ones((frames, 2)))) == frames


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
def test_one_bad_sample_spoils_nothing_else(sound, caplog, bad):
    stereo = np.stack([sound, -sound], axis=1).astype(np.float64)
    stereo[[100, 50000], 0] = bad
    repaired = np.where(np.abs(stereo) < 9, stereo, 0)
    np.testing.assert_array_equal(condition(stereo, rate=8000, cuts=[999]), condition(repaired, rate=8000))
    assert len(caplog.messages) == 1


def test_integers_span_their_type():
    for values, kind in [([0, 128, 192], np.uint8), ([-(2**15), 0, 2**14], np.int16), ([-(2**31), 0, 2**30], np.int32)]:
        assert condition(np.array(values, kind)).tolist() == [-1, 0, 0.5]


def test_a_channel_can_be_chosen(sound):
    np.testing.assert_array_equal(condition(np.stack([sound[::-1], sound], axis=1), channel=1), sound)
    with pytest.raises(KaeError, match="no channel 1; it has 1"):
        condition(sound, channel=1)


@pytest.mark.parametrize(
    "samples", [np.zeros((2, 16000)), np.zeros((9, 2, 2)), np.zeros(9, np.int64), np.zeros(9, complex)]
)
def test_arrays_that_are_not_audio_are_refused(samples):
    with pytest.raises(KaeError):
        condition(samples)


def test_channels_first_is_named_as_the_cause(sound):
    with pytest.raises(KaeError, match="transpose"):
        Conditioner(16000, 16000).push(np.stack([sound, sound]))
