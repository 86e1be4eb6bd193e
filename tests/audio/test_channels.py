"""What the mono mix keeps, and which channels are heard apart."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sawtooth, sosfilt, square, welch

from kae.audio import Conditioner

RATE = 16000
TIME = np.arange(8 * RATE) / RATE


def source(seed, seconds=8):
    """Noise whose loudness and colour change several times a second, as in speech."""
    rng = np.random.default_rng(seed)
    pieces = [
        np.convolve(rng.normal(0, rng.uniform(0.002, 0.02), RATE // 5), rng.normal(size=5), "same")
        for _ in range(5 * seconds)
    ]
    return np.concatenate(pieces).astype(np.float32)


def steps(*channels, cuts=()):
    conditioner, samples = Conditioner(RATE, RATE), np.stack(channels, axis=1, dtype=np.float32)
    mixes = [mix for block in np.split(samples, sorted(cuts)) for mix in conditioner.push(block)]
    return mixes + conditioner.flush()


def mono(*channels):
    return np.concatenate([mix.mono for mix in steps(*channels)])


def in_use(*channels):
    """As [step, part]."""
    return np.array([mix.powers > 0 for mix in steps(*channels)])


def timecode(frames_per_second):
    bits = np.random.default_rng(0).random(8 * 80 * 30) < 0.3
    halves = np.cumsum(np.column_stack([np.ones_like(bits), bits])) % 2 - 0.5
    return np.interp(TIME * frames_per_second * 160, np.arange(len(halves)), halves)


def swept(hertz):
    return 2 * np.pi * np.cumsum(hertz) / RATE


TECHNICAL = {
    "timecode 25": timecode(25),
    "timecode 29.97": timecode(29.97),
    "tone": 0.5 * np.sin(2 * np.pi * 997 * TIME),
    "tone with gaps": 0.5 * np.sin(2 * np.pi * 1000 * TIME) * (TIME % 3 > 0.25),
    "tone for a while": 0.5 * np.sin(2 * np.pi * 440 * TIME) * (TIME > 1.3) * (TIME < 6.4),
    "square wave": 0.5 * np.sign(np.sin(2 * np.pi * 1000 * TIME)),
    "buzz": 0.5 * sawtooth(2 * np.pi * 50 * TIME),
    "click track": np.sin(2 * np.pi * 1500 * TIME) * (TIME % 0.6 < 0.02) * np.where(TIME % 2.4 < 0.6, 0.9, 0.4),
    "hiss": np.random.default_rng(0).normal(0, 0.2, len(TIME)),
}
REAL = {
    "wail": 0.5 * np.sin(swept(900 + 300 * np.sin(0.6 * TIME))),
    "yelp": 0.5 * square(swept(1100 + 400 * np.sin(2 * np.pi * 4 * TIME))),
    "two tones": 0.5 * square(swept(np.where(TIME % 2 < 1, 1000, 2000))),
    "smoke alarm": 0.5 * np.sin(2 * np.pi * 3100 * TIME) * (TIME % 1 < 0.5) + source(2) / 100,
    "a microphone that hums": 0.5 * np.sin(2 * np.pi * 50 * TIME) + source(2) / 3,
}


@pytest.mark.parametrize("name", TECHNICAL)
def test_technical_channels_are_left_out(name):
    np.testing.assert_array_equal(mono(TECHNICAL[name], source(1)), source(1))
    assert not in_use(TECHNICAL[name], source(1))[:, 0].any()


@pytest.mark.parametrize("name", REAL)
def test_sirens_and_alarms_are_not_technical(name):
    assert in_use(REAL[name], source(1)).all()


def test_hiss_is_left_out_to_the_last_sample():
    np.testing.assert_array_equal(mono(TECHNICAL["hiss"][:40100], source(1)[:40100]), source(1)[:40100])


def test_a_tone_stays_if_there_is_nothing_else():
    tone = TECHNICAL["tone"].astype(np.float32)
    np.testing.assert_array_equal(mono(tone, tone), tone)
    np.testing.assert_array_equal(mono(0 * tone, tone), tone)


def test_a_channel_may_turn_from_tone_to_programme_and_back():
    channel = np.concatenate([TECHNICAL["tone"], source(2), *[TECHNICAL["tone"]] * 3])
    used = in_use(source(1, 40), channel)[:, 1]
    assert used[16:32].all()
    assert not used[:16].any() and not used[64:].any()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("delays", [(2, 2), (8, 8), (50, 50), (200, 200), (8, -30)])
def test_spaced_microphones_give_no_comb_and_one_part(delays, sign):
    left, right = source(1) + source(2), sign * (np.roll(source(1), delays[0]) + np.roll(source(2), delays[1]))
    decibels = 10 * np.log10(welch(mono(left, right), nperseg=1024)[1] / welch(left, nperseg=1024)[1])
    assert np.abs(decibels[4:]).max() < 3
    assert in_use(left, right).sum(axis=1).mean() < 1.1


def test_panned_sources_give_the_mean_and_one_part():
    left, right = 0.8 * source(1) + 0.4 * source(2), 0.5 * source(1) + 0.7 * source(2)
    np.testing.assert_allclose(mono(left, right), (left + right) / 2, atol=1e-7)
    assert not in_use(left, right)[:, 1].any()


def test_a_film_has_a_part_for_the_dialogue_and_none_for_the_rumble():
    effects, rumble = source(1), sosfilt(butter(4, 120, fs=RATE, output="sos"), source(1))
    used = in_use(effects, 0.8 * effects, 3 * source(2), 5 * rumble, 0.3 * effects, 0 * effects)
    assert (used == [True, False, True, False, False, False]).mean() > 0.97


def test_microphones_are_mixed_within_a_step():
    conditioner = Conditioner(RATE, RATE)
    assert sum(len(mix.mono) for mix in conditioner.push(np.stack([source(1), source(2)], axis=1))) == len(TIME)


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(TIME)), max_size=60), st.sampled_from([RATE, 11030]))
def test_the_cuts_change_nothing_as_stereo_narrows_and_widens(cuts, rate):
    left = source(1) * (TIME > 0.7)
    stereo = np.stack([left, np.where(TIME % 2.9 < 2.2, 0.5 * left, source(2))], axis=1, dtype=np.float32)

    def by_sample(blocks):
        conditioner = Conditioner(rate, rate)
        mixes = [mix for block in blocks for mix in conditioner.push(block)] + conditioner.flush()
        return np.vstack([np.c_[mix.mono, mix.parts, np.tile(mix.powers, (len(mix.mono), 1))] for mix in mixes])

    whole = by_sample([stereo])
    assert len(whole) == len(stereo)
    np.testing.assert_array_equal(by_sample(np.split(stereo, sorted(cuts))), whole)


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(TIME)), max_size=30))
def test_the_cuts_change_no_part(cuts):
    channels = source(1), np.roll(source(1), 9), source(2) * (TIME > 3), TECHNICAL["tone for a while"]
    for cut, whole in zip(steps(*channels, cuts=cuts), steps(*channels), strict=True):
        for found, expected in zip(cut, whole, strict=True):
            np.testing.assert_array_equal(found, expected)
