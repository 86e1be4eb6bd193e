"""What a classifier hears of a clip: a fixed number of frames, in streams of related features."""

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np

from kae.arrays import Floats, as_float32
from kae.features.classic import NAMES
from kae.features.front_end import ClassicFrontEnd, running_mean
from kae.features.spectrum import band_powers, dct_matrix, mel_filters

FeatureSet = Literal["mfcc", "perceptual"]
FEATURE_SETS: tuple[FeatureSet, ...] = get_args(FeatureSet)

RATE = 16000
FRAMES = 128
MFCCS = 19
BANDS = 40
# How many features each stream has: cepstra and their motion, then the perceptual features, their motion, the
# modulation of six octave-like bands, and those bands' transients.
STREAM_WIDTHS = {"mfcc": (19, 49), "perceptual": (19, 49, 21, 20, 36, 32)}

AUDIBLE = 1e-6  # of the loudest frame's power
REACH = 33  # frames on either side that local statistics cover: a second in all
MODULATION_REACHES = (1, 2, 4, 8, 16)  # each takes away about an octave more of an envelope's fluctuation

_FRONT_END = ClassicFrontEnd(RATE)
_FILTERS = mel_filters(_FRONT_END.framing, BANDS)
_DCT = dct_matrix(MFCCS, BANDS).T
_PERCEPTUAL = [index for index, name in enumerate(NAMES) if name != "energy" and not name.startswith("mfcc")]
_WIDE_BANDS = (0, 5, 10, 16, 24, 32)


def is_silent(samples: Floats) -> bool:
    return not len(samples) or samples.min() == samples.max()


def clip_frames(samples: Floats, features: FeatureSet) -> Floats:
    """The streams side by side, as [FRAMES, feature]. They do not depend on the clip's loudness."""
    samples = samples - samples.mean()
    samples = samples / np.abs(samples).max()
    powers = band_powers(samples, _FRONT_END.framing, _FILTERS) + np.float32(1e-20)
    powers /= powers.sum(1).max()
    audible = np.flatnonzero(powers.sum(1) > AUDIBLE)
    span = slice(audible[0], audible[-1] + 1)
    powers = powers[span]
    loudness = powers.sum(1) + AUDIBLE

    cepstra = np.log(powers + 1e-8) @ _DCT
    parts = [cepstra, _motion(cepstra, 1e-3), _correlations(cepstra[:, :6]), *_modulation(cepstra[:, 1:4])]
    if features == "perceptual":
        perceptual = _FRONT_END.expand(_FRONT_END.extract(samples)[span])[:, _PERCEPTUAL]
        parts += [perceptual, np.log(loudness)[:, None], _motion(perceptual, 1e-7), *_envelope_features(powers)]
    # Louder frames are drawn more often: they are the sound, and the faint ones the room.
    shares = np.cumsum(loudness**0.25)
    return as_float32(np.hstack(parts)[np.searchsorted(shares, (np.arange(FRAMES) + 0.5) / FRAMES * shares[-1])])


def split_streams(frames: Floats, features: FeatureSet) -> list[Floats]:
    return np.split(frames, np.cumsum(STREAM_WIDTHS[features])[:-1], axis=-1)


def clip_statistics(frames: Floats, features: FeatureSet) -> Floats:
    """From [clip, frame, feature]: every mean, and the spread of the streams that are not local statistics already."""
    instant = split_streams(frames, features)[0:3:2]
    return np.hstack([frames.mean(1), *(np.log(stream.var(1) + 1e-5) for stream in instant)])


def _envelope_features(powers: Floats) -> Iterable[Floats]:
    envelopes = np.log(np.add.reduceat(powers, _WIDE_BANDS, 1) + 3e-7)
    modulation = np.array(_modulation(envelopes))
    depth = modulation.mean(0)
    yield from (*(modulation - depth), depth)

    steps = _steps(envelopes)
    squares = steps * steps
    variance = _local(squares) + 1e-4
    yield np.arcsinh(_local(squares * steps) / variance**1.5)  # sharp attacks and slow decays
    yield np.log(_local(squares * squares) / variance**2 + 0.1)  # rare clicks
    yield _local(steps[:, 1:] * steps[:, :-1]) / np.sqrt(variance[:, 1:] * variance[:, :-1])  # bands that move together
    yield from _modulation(10 * np.sqrt(np.column_stack([powers.sum(1), powers[:, :12].sum(1), powers[:, 24:].sum(1)])))


def _local(values: Floats) -> Floats:
    return running_mean(values, REACH, REACH)


def _steps(values: Floats) -> Floats:
    return np.diff(values, axis=0, prepend=values[:1])


def _motion(values: Floats, floor: float) -> Floats:
    return np.log(_local(np.square(_steps(values))) + floor)


def _correlations(values: Floats) -> Floats:
    scores = values - _local(values)
    scores /= np.sqrt(_local(scores * scores) + 1e-3)
    first, second = np.triu_indices(values.shape[1], 1)
    return _local(scores[:, first] * scores[:, second])


def _modulation(values: Floats) -> list[Floats]:
    """The local log power of each column's fluctuation, from fast to slow."""
    smooth = [values, *(running_mean(running_mean(values, k, k), k, k) for k in MODULATION_REACHES)]
    powers = _local(np.square(np.hstack(smooth[:-1]) - np.hstack(smooth[1:])))
    return np.hsplit(np.log(powers + 1e-4), len(MODULATION_REACHES))
