import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.fft import dct

from kae.features.classic import MEL_BANDS, NAMES, band_edges, classic_features
from kae.features.front_end import ClassicFrontEnd, running_mean
from kae.features.spectrum import Framing, band_powers, mel_filters

pytestmark = pytest.mark.usefixtures("every_instruction_set")

RATE = 16000
FRAMING = Framing(RATE, 480, 240)
TIME = np.arange(RATE) / RATE


def tone(hertz, amplitude=0.5):
    return amplitude * np.sin(2 * np.pi * hertz * TIME)


def noise(seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, RATE)


def typical(samples, stem):
    chosen = [index for index, name in enumerate(NAMES) if name.startswith(stem)]
    return np.median(classic_features(samples, FRAMING)[:, chosen], axis=0).squeeze()


def plain_frames(samples, framing):
    padded = np.pad(samples, ((framing.window - framing.hop) // 2, framing.window), mode="symmetric")
    frames = np.array([padded[t * framing.hop :][: framing.window] for t in range(framing.count(len(samples)))])
    return frames - frames.mean(1, keepdims=True)


def plain_power(samples, framing=FRAMING):
    return np.abs(np.fft.rfft(plain_frames(samples, framing) * framing.taper, framing.fft_size)) ** 2


def test_there_are_29():
    assert classic_features(tone(440), FRAMING).shape == (67, 29) == (67, len(set(NAMES)))


def test_a_tone_has_its_known_energy_crossings_brightness_and_band():
    assert typical(tone(1000), "energy")[0] == pytest.approx(10 * np.log10(0.125), abs=0.01)
    assert typical(tone(1010), "zero_crossing") == pytest.approx(2 * 1010 / RATE, abs=0.003)
    assert typical(tone(1000), "brightness") == pytest.approx(1000, abs=1)
    # A Hann window spreads a line by 1 / (sqrt(3) T).
    assert typical(tone(1000), "bandwidth") == pytest.approx(1 / (np.sqrt(3) * 0.030), rel=0.02)
    assert typical(tone(1400), "energy_share") == pytest.approx(np.eye(8)[3], abs=1e-4)


def test_two_tones_have_the_bandwidth_of_half_their_distance():
    assert typical(tone(1000) + tone(3000), "brightness") == pytest.approx(2000, abs=2)
    assert typical(tone(1000) + tone(3000), "bandwidth") == pytest.approx(1000, abs=2)


def test_flux_rises_only_in_the_bands_that_hold_partials():
    clicks = np.zeros(RATE)
    clicks[120::480] = 0.5  # one in the middle of every other frame: a flat spectrum
    partials = sum(tone(hertz, 0.01) for hertz in range(6100, 7900, 200))
    flat, sharp = (classic_features(signal, FRAMING)[20, 20:28] for signal in (clicks, clicks + partials))
    assert flat[1:].max() < 1e-4
    assert sharp[7] > 30 * sharp[1:5].max()


@pytest.mark.parametrize("f0", [220, 310, 440, 800, 1500])
def test_harmonicity_of_an_ideal_harmonic_sound(f0):
    harmonics = sum(tone(n * f0 * (1 + 0.0005 * (n * n - 1)), 0.2 / n) for n in range(1, 5))
    window_spread = 1 / (np.sqrt(3) * 0.030)
    assert typical(harmonics, "harmonicity") == pytest.approx(1 - window_spread / (f0 / np.sqrt(12)), abs=0.03)


def test_harmonicity_counts_only_the_first_four_harmonics():
    few, many = (sum(tone(n * 400, 0.05) for n in range(1, count + 1)) for count in (4, 8))
    assert typical(many, "harmonicity") == pytest.approx(typical(few, "harmonicity") / 2, abs=0.02)


def test_noise_and_silence_are_unpitched():
    assert typical(noise(), "harmonicity") == typical(np.zeros(RATE), "harmonicity") == 0


def test_flux_and_shares_equal_their_formulas():
    samples = noise() + tone(700)
    power, features = plain_power(samples), classic_features(samples, FRAMING)
    level = 10 * np.log10(power + 1e-14)
    steps = np.abs(np.diff(level / np.linalg.norm(level, axis=1, keepdims=True)))
    edges = band_edges(FRAMING, 10, 256)
    flux = np.column_stack([steps[:, edges[b] : edges[b + 2]].mean(1) for b in range(8)])
    assert features[:, 20:28] == pytest.approx(flux, rel=2e-3)
    shares = np.add.reduceat(power, band_edges(FRAMING, 9, 257)[:-1], axis=1) / power.sum(1, keepdims=True)
    assert features[:, 2:10] == pytest.approx(shares, rel=1e-3)


@pytest.mark.peers
def test_the_usual_features_agree_with_librosa():
    from librosa import filters, stft
    from librosa.feature import spectral

    # Its frames are the transform's size and uncentred, with the window in their middle.
    samples = (np.convolve(noise(), [1, 1], "same") + tone(2000, 0.1))[: 130 * 120].reshape(-1, 120)
    samples = (samples - samples.mean(1, keepdims=True)).ravel()  # since librosa leaves a frame's mean in
    ours = classic_features(samples, FRAMING)[1:-2]
    power = np.abs(stft(samples[120 - 16 :], n_fft=512, win_length=480, hop_length=240, center=False)) ** 2
    power = power[:, : len(ours)]
    assert ours[:, 10] == pytest.approx(spectral.spectral_centroid(S=power, sr=RATE)[0], rel=1e-3)
    assert ours[:, 11] == pytest.approx(spectral.spectral_bandwidth(S=power, sr=RATE)[0], rel=1e-3)
    rms = spectral.rms(S=np.sqrt(power), frame_length=512)[0]
    assert ours[:, 0] == pytest.approx(10 * np.log10(rms**2 * 512 / (480 * 3 / 8)), abs=0.05)
    crossings = spectral.zero_crossing_rate(samples[120:], frame_length=480, hop_length=240, center=False)[0]
    assert ours[:, 1] == pytest.approx(crossings[: len(ours)], abs=0.01)
    mel = filters.mel(sr=RATE, n_fft=512, n_mels=MEL_BANDS, htk=True, norm=None) @ power
    assert ours[:, 12:20] == pytest.approx(spectral.mfcc(S=10 * np.log10(mel), n_mfcc=9)[1:].T, abs=0.01)


def test_cepstra_equal_the_transform_of_the_mel_levels():
    mel = plain_power(noise()) @ mel_filters(FRAMING, MEL_BANDS).T
    expected = dct(10 * np.log10(mel), norm="ortho")[:, 1:9]
    assert classic_features(noise(), FRAMING)[:, 12:20] == pytest.approx(expected, abs=2e-3)


@given(st.integers(1, 3000), st.integers(4, 1100), st.floats(0.05, 1), st.integers(0, 99))
def test_band_powers_equal_numpy_at_any_size(length, window, share, seed):
    framing = Framing(RATE, window, max(1, int(share * window)))
    samples, filters = noise(seed)[:length], mel_filters(framing, 5)
    expected = plain_power(samples, framing) @ filters.T
    assert band_powers(samples, framing, filters) == pytest.approx(expected, rel=1e-3, abs=1e-8)


@given(arrays(np.float32, st.integers(0, 1500), elements=st.floats(width=32)), st.sampled_from([32, 128, 480]))
def test_features_are_finite_whatever_the_samples(samples, window):
    front_end = ClassicFrontEnd(
        frame=window / RATE, hop=window / 2 / RATE, delta_span=0.1, spread_span=0.1, contrast_span=1
    )
    frames = front_end.expand(front_end.extract(samples))
    assert frames.shape == (front_end.framing.count(len(samples)), 4 * 29)
    assert np.isfinite(frames).all()


def test_an_offset_changes_nothing():
    assert classic_features(noise() + 0.3, FRAMING) == pytest.approx(
        classic_features(noise(), FRAMING), rel=0.01, abs=0.01
    )


@given(st.integers(1, 30), st.integers(0, 40), st.integers(0, 40))
def test_running_mean(count, before, after):
    values = np.random.default_rng(count).normal(size=(count, 2)).astype(np.float32)
    expected = [values[max(0, t - before) : t + after + 1].mean(0) for t in range(count)]
    assert running_mean(values, before, after) == pytest.approx(np.array(expected), abs=1e-5)
