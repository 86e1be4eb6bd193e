"""Sounds that are no effect but are easily taken for one: drones, pads, leads, drums, hum and weather."""

import numpy as np

from kae.arrays import Floats
from kae.augment.synthesis.studio import Studio, unit
from kae.augment.transforms import reverberate

SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))
CHORDS = ((0,), (0, 12), (0, 7), (0, 7, 12), (0, 3, 7), (0, 4, 7, 12), (0, 7, 15, 22), (0, 12, 19, 24), (0, 5, 10, 14))


class _Instrument:
    def __init__(self, studio: Studio, sustained: bool) -> None:
        self.studio = studio
        self.harmonics = studio.harmonics(round(studio.between(2, 80)), studio.rng.uniform(0.6, 2.2), 4)
        self.harmonics[1::2] *= studio.pick((1, 1, 0.1))
        self.detunes = studio.rng.normal(0, studio.between(0.001, 0.008), studio.pick((1, 1, 2, 3)))
        self.vibrato = studio.pick((0, 0, studio.between(0.003, 0.03))), studio.rng.uniform(4, 7)
        self.attack = studio.between(0.02, 1) if sustained else 0.004
        self.decay = np.inf if sustained else studio.between(0.08, 1)
        self.glide = studio.pick((0, 0, 0, 0.1))

    def play(self, hertz: float, seconds: float) -> Floats:
        time = self.studio.clock(seconds)
        depth, speed = self.vibrato
        pitch = hertz * (1 + depth * np.sin(2 * np.pi * speed * time) - self.glide * np.exp(-time / 0.07))
        sound = np.sum([self.studio.tone(pitch * float(1 + detune), self.harmonics) for detune in self.detunes], 0)
        return sound * self.studio.swell(time, self.attack, self.attack + 0.02) * np.exp(-time / self.decay)


def _drum(studio: Studio, tuned: bool) -> Floats:
    time = studio.clock(studio.between(0.08, 1))
    if tuned:
        pitch = studio.between(40, 160) * (1 + studio.between(0.1, 3) * np.exp(-time / 0.025))
        hit = studio.tone(pitch, np.ones(1)) + studio.noise(time, 40, studio.between(100, 800), 2) * studio.gain(-25, 0)
    else:
        hit = studio.noise(time, studio.between(150, 6000), studio.between(2000, 8000))
    return hit * np.exp(-6 * time / time[-1])


def band(studio: Studio) -> Floats:
    """Electronic music: some of bass, chords, a lead and drums, in one key and tempo."""
    time = studio.clock(12)
    beat, key, scale = studio.between(0.3, 0.9), studio.between(36, 72), studio.pick(SCALES)
    mix = np.zeros_like(time)
    for _ in range(studio.rng.integers(1, 4)):
        octave, beats = studio.pick(
            ((0, 0.25), (0, 1), (0, 8), (1, 8), (2, 4), (3, 0.5), (3, 2), (3, 6), (4, 1), (4, 4))
        )
        instrument = _Instrument(studio, sustained=studio.chance(0.9 if beats > 1 else 0.3))
        chord = studio.pick(CHORDS) if beats >= 4 and studio.chance(0.6) else (0,)
        part, onset = np.zeros_like(time), 0.0
        while onset < time[-1]:
            root, seconds = studio.pick(scale), beat * beats * studio.pick((0.5, 1, 1, 2))
            for note in chord:
                studio.add(part, instrument.play(key * 2 ** (octave + (root + note) / 12), seconds * 1.2), onset)
            onset += seconds
        mix += unit(part) * studio.gain(-10, 0)
    for voice in range(studio.pick((0, 0, 1, 3, 4))):
        drum, part = _drum(studio, tuned=voice % 3 == 0), np.zeros_like(time)
        pattern = studio.rng.random(16) * (studio.rng.random(16) < studio.between(0.1, 0.8))
        for step in range(int(time[-1] / beat * 4)):
            studio.add(part, drum * float(pattern[step % 16]), step * beat / 4)
        mix += unit(part) * studio.gain(-12, 3)
    mix = np.tanh(unit(mix) * studio.pick((0.1, 0.1, 0.5, 2)))
    return studio.in_room(mix) if studio.chance(0.6) else mix


def drone(studio: Studio) -> Floats:
    """A held chord of detuned oscillators behind a filter that opens and closes, in a large space."""
    time = studio.clock(12)
    root, instrument = studio.between(32, 260), _Instrument(studio, sustained=True)
    chord = np.zeros_like(time)
    for note in studio.pick(CHORDS):
        chord += instrument.play(root * 2 ** (note / 12), 12) * np.exp(studio.wander(time, 0.4) * 0.5)
    chord = unit(chord) + studio.noise(time, 30, studio.between(80, 1500), 2, 8) * studio.gain(-45, -6)
    opening = 1 / (1 + np.exp(studio.wander(time, studio.between(0.15, 1)) * 2))
    sound = studio.shape(chord, 25, studio.between(80, 500), 3) + studio.shape(chord, 60, 2000, 2, 6) * opening
    if studio.chance(0.25):
        sound *= 1 + studio.rng.uniform(0.2, 0.9) * np.sin(2 * np.pi * studio.between(0.5, 8) * time)
    if studio.chance(0.6):
        hall = studio.clock(studio.between(1, 4))
        sound = reverberate(sound, studio.white(hall) * np.exp(-6 * hall / hall[-1]))[studio.rate : len(time)]
    return sound


def steady(studio: Studio) -> Floats:
    """Mains hum, test tones, or white, pink or brown noise."""
    time = studio.clock(8)
    kind = studio.pick(("hum", "tone", "noise"))
    if kind == "noise":
        return studio.noise(time, 1, studio.between(10, 40), studio.pick((0, 0, 0.5, 1)), studio.pick((0, 0, 1)))
    hertz = studio.pick((50, 60, 100, 120)) if kind == "hum" else studio.between(40, 0.45 * studio.rate)
    count = round(studio.between(1, 60)) if kind == "hum" or studio.chance(0.3) else 1
    harmonics = studio.harmonics(count, studio.rng.uniform(0.5, 2), studio.pick((0, 5)))
    harmonics[1::2] *= studio.pick((1, 1, 0))
    sound = studio.tone(np.full_like(time, hertz), harmonics, aligned=studio.chance(0.5))
    if studio.chance(0.5):  # a vent or a transformer in a room
        sound = sound + studio.noise(time, 5, studio.between(10, 300), studio.rng.uniform(0.5, 1.5), 2) * studio.gain(
            -15, 10
        )
    return sound + studio.white(time) * studio.gain(-90, -20)


def weather(studio: Studio) -> Floats:
    """Gusts of wind or surf, often with rain or the crackle of a fire."""
    time = studio.clock(12)
    sound = np.zeros_like(time)
    for _ in range(2):
        centre = studio.between(60, 2000)
        gusts = np.exp(studio.wander(time, studio.between(0.2, 2)) * studio.between(0.05, 0.6))
        sound += studio.noise(time, centre / studio.between(1, 10), centre, studio.rng.uniform(0.7, 2.5)) * gusts
    if studio.chance(0.6):
        drops = studio.clicks(time, studio.between(8, 3000))
        sound += studio.shape(drops, studio.between(400, 3000), 6000) * studio.gain(-10, 10)
    return sound
