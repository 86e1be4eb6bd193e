"""Babble: syllables with the pitch, formants and rhythm of speech."""

import numpy as np

from kae.arrays import Floats
from kae.augment.synthesis.studio import Studio, unit

FORMANTS = ((280, 800), (850, 2300), (2200, 3000), (3200, 3900), (4200, 4900))  # ranges in Hz, of a man's voice
HIGHEST_HARMONIC = 5500.0


def babble(studio: Studio) -> Floats:
    """One voice, talking in phrases."""
    track: Floats = np.zeros(10 * studio.rate, np.float32)
    time = 0.0
    pitch = studio.between(85, 250)
    tract = (pitch / 110) ** 0.22 * studio.between(0.93, 1.07)
    while time < 10:
        for height in np.linspace(1.15, 0.88, studio.rng.integers(2, 12)):
            if studio.chance(0.55):
                consonant = _consonant(studio)
                studio.add(track, consonant, time)
                time += len(consonant) / studio.rate
            vowel = _vowel(studio, pitch * height * studio.between(0.88, 1.14), tract)
            studio.add(track, vowel * studio.gain(-9, 2), time)
            time += len(vowel) / studio.rate + studio.pick((-0.03, -0.02, 0.0, 0.05))
        time += studio.between(0.1, 0.7)
    track = studio.shape(track, studio.between(40, 200), studio.between(2500, 8000))
    track += studio.noise(studio.clock(10), 20, studio.between(50, 4000)) * studio.gain(-55, -25)
    return studio.in_room(track) if studio.chance(0.3) else track


def _vowel(studio: Studio, pitch: float, tract: float) -> Floats:
    time = studio.clock(studio.between(0.07, 0.32))
    pitches = pitch * np.exp(0.06 * studio.wander(time, 5) + 0.008 * studio.wander(time, 60))
    numbers = np.arange(1, max(2, int(min(HIGHEST_HARMONIC, 0.4 * studio.rate) / pitch)))
    knots = np.linspace(0, time[-1], 12)
    hertz = np.outer(numbers, np.interp(knots, time, pitches))
    gains = numbers[:, None] ** -studio.rng.uniform(0.8, 1.6)
    for low, high in FORMANTS:
        centres = tract * np.interp(knots, knots[[0, 4, 7, 11]], studio.rng.uniform(low, high, 3)[[0, 1, 1, 2]])
        gains = gains / np.hypot(1 - (hertz / centres) ** 2, hertz * (60 + centres / 18) / centres**2)
    turns = studio.cycles(pitches)
    voiced = sum(np.interp(time, knots, own) * np.sin(2 * np.pi * n * turns) for n, own in enumerate(gains, 1))
    breath = studio.noise(time, 1500, 5000) * studio.gain(-45, -25)
    return (unit(np.asarray(voiced)) + breath) * studio.swell(time, studio.between(0.01, 0.05), 0.04)


def _consonant(studio: Studio) -> Floats:
    time = studio.clock(studio.between(0.02, 0.13))
    hiss = studio.noise(time, studio.between(1000, 6000), 8000, 1, 6)
    return hiss * studio.swell(time, time[-1] / studio.between(2, 20), time[-1] / 3) * studio.gain(-24, -6)
