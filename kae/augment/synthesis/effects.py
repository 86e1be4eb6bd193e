"""Engines, rotors, sirens, crashes and crowds."""

import numpy as np

from kae.arrays import Floats
from kae.augment.synthesis.studio import Studio, unit
from kae.augment.transforms import reverberate


def engine(studio: Studio) -> Floats:
    """A four-stroke engine at high revs: held, revved, or going up through its gears."""
    time = studio.clock(studio.between(1, 7))
    revs = studio.between(14, 65) * np.exp(studio.wander(time, 0.7) * studio.pick((0.003, 0.01, 0.04, 0.15)))
    if studio.chance(0.25):
        revs *= 0.8 + 0.4 * (time / studio.between(1.2, 5) % 1)
    revs *= 1 + studio.wander(time, 60) * studio.between(0.001, 0.015)
    cylinders = studio.pick((2, 3, 4, 4, 5, 6, 6, 8))
    orders = studio.harmonics(250, studio.rng.uniform(0, 0.5), 5)
    orders[cylinders - 1 :: cylinders] *= studio.gain(3, 18)
    orders[1::2] *= studio.gain(0, 6)
    firing = studio.tone(revs, orders, aligned=studio.chance(0.5))
    rasp = studio.white(time) * (0.5 + np.abs(firing)) * studio.gain(-24, -5)
    sound: Floats = firing * (1 + studio.wander(time, 40) * studio.rng.uniform(0, 0.25)) + rasp
    sound = studio.shape(sound, studio.between(40, 250), studio.between(200, 1500), studio.rng.uniform(0.8, 2), 4)
    return np.tanh(sound * studio.between(0.1, 1))


def skid(studio: Studio) -> Floats:
    time = studio.clock(studio.between(0.7, 4))
    sound = studio.noise(time, 100, studio.between(500, 3000)) * studio.gain(-22, -4)
    centre = studio.between(750, 1400) * np.exp(studio.wander(time, 1.5) * 0.04)
    for _ in range(studio.rng.integers(1, 4)):
        pitch = centre * studio.between(0.88, 1.12) * (1 + studio.wander(time, studio.between(60, 400)) * 0.04)
        sound += studio.tone(pitch, studio.harmonics(5, 1.7, 5)) * np.exp(studio.wander(time, 15) * 0.4)
    return sound * studio.swell(time, studio.between(0.01, 0.3), studio.between(0.01, 0.5))


def rotor(studio: Studio) -> Floats:
    """Blade slap and chopped air, with a tail rotor and a turbine."""
    time = studio.clock(studio.between(3, 8))
    blades = studio.between(8, 28) * np.exp(studio.wander(time, 0.3) * 0.01)
    chop = np.exp(-(studio.cycles(blades) % 1) * studio.between(2, 12)).astype(np.float32)
    sound = unit(studio.noise(time, 50, studio.between(200, 2000), studio.rng.uniform(0.7, 2)) * chop)
    slap = studio.tone(blades, studio.harmonics(120, 0.3, 2), aligned=True)
    sound += studio.shape(slap, 30, studio.between(80, 500), 2) * studio.gain(-15, 6)
    sound += studio.tone(blades * studio.rng.uniform(3.5, 6), studio.harmonics(15, 0.8, 4)) * studio.gain(-30, -4)
    sound += studio.noise(time, 50, studio.between(300, 2500), studio.rng.uniform(0.7, 2)) * studio.gain(-14, 2)
    sound += studio.tone(blades / blades[0] * studio.between(1500, 7000), np.ones(1)) * studio.gain(-45, -15)
    return sound * np.exp(studio.wander(time, 0.7) * 0.15)


def jet(studio: Studio) -> Floats:
    """A jet flies past: its whine drops, and the echo off the ground sweeps a comb through its roar."""
    time = studio.clock(studio.between(4, 8))
    position = (time - time[-1] * studio.rng.uniform(0.1, 0.9)) / studio.between(1, 5)
    nearness = 1 / np.sqrt(1 + position**2)
    sound = studio.noise(time, 50, studio.between(200, 900), studio.rng.uniform(1.5, 3))
    sound += studio.noise(time, 300, studio.between(800, 3500), 2) * nearness**2 * studio.gain(-15, 2)
    doppler = 1 / (1 + studio.rng.uniform(0.05, 0.25) * position * nearness)
    for _ in range(studio.rng.integers(4)):
        pitch = studio.between(900, 4500) * doppler * (1 + studio.wander(time, 200) * 0.004)
        sound += studio.tone(pitch, studio.harmonics(2, 2, 4)) * studio.gain(-30, -8)
    sound += np.interp(time - studio.between(0.001, 0.008) * nearness, time, sound) * studio.rng.uniform(0.2, 0.9)
    return sound * nearness * np.exp(studio.wander(time, 6) * 0.12)


def siren(studio: Studio) -> Floats:
    """A wail, a yelp or two tones."""
    time = studio.clock(studio.between(3, 8))
    period, low, ratio, steps = studio.pick(
        (
            (studio.between(2.5, 7), studio.between(500, 800), studio.between(1.7, 2.4), False),
            (studio.between(6, 14), studio.between(220, 450), studio.between(1.5, 2.2), False),
            (studio.between(0.12, 0.6), studio.between(550, 850), studio.between(1.6, 2.3), False),
            (studio.between(0.8, 1.8), studio.between(400, 800), studio.between(1.2, 1.4), True),
        )
    )
    phase, rise = (time / period + studio.rng.random()) % 1, studio.rng.uniform(0.3, 0.7)
    sweep = np.where(phase < rise, 1 - (1 - phase / rise) ** 2, (1 - np.maximum(0, phase - rise) / (1 - rise)) ** 1.4)
    is_pure = studio.chance(0.5)  # as from a plain oscillator
    if is_pure:
        sweep = sweep if studio.chance(0.3) else np.sin(np.pi * time / studio.between(0.3, 6) + 3 * rise) ** 2
        low, ratio = studio.between(450, 950), ratio if steps else studio.between(1.4, 2.6)
    pitch = low * (1 + (ratio - 1) * (phase < 0.5 if steps else sweep)) * np.exp(studio.wander(time, 0.3) * 0.01)
    if is_pure:
        harmonics = studio.harmonics(studio.pick((1, 1, 2, 3, 5)), studio.rng.uniform(1, 2.5), 5)
        return unit(studio.tone(pitch, harmonics)) + studio.white(time) * studio.gain(-60, -12)
    harmonics = studio.harmonics(10, studio.rng.uniform(0.7, 2.5), 4)
    harmonics[1::2] *= studio.gain(-20, 0)
    sound = studio.shape(studio.tone(pitch, harmonics), 500, 2500, 1, 4)
    sound = studio.in_room(sound) if studio.chance(0.7) else sound
    return sound * np.exp(studio.wander(time, 1) * 0.25) + studio.noise(time, 40, 300, 1.3) * studio.gain(-40, -6)


def crash(studio: Studio) -> Floats:
    """A thud, crumpling sheet metal, and often glass and parts that scatter."""
    time = studio.clock(studio.between(0.5, 2.8))
    length = float(time[-1])
    sound = np.zeros_like(time)
    for onset in (0, *studio.rng.uniform(0.03, 0.45 * length, studio.rng.integers(4))):
        decay = np.exp(-time / (length * studio.between(0.08, 0.3))) * np.minimum(1, time / studio.between(0.002, 0.04))
        thud = studio.noise(time, 50, studio.between(120, 500), 2, 5) * np.exp(-time / studio.between(0.04, 0.2))
        crumple = studio.clicks(time, studio.between(80, 1500)) + studio.white(time) * 0.05
        panel = studio.ring(studio.between(0.02, 0.2), 150, 5000, 30)
        metal = studio.shape(reverberate(crumple, panel)[: len(time)], 150, studio.between(700, 5000))
        hit = thud * studio.gain(-4, 8) + metal * decay + studio.noise(time, 200, 2000) * decay * studio.gain(-18, -3)
        studio.add(sound, hit * (studio.gain(-12, 0) if onset else 1), onset)
    if studio.chance(0.6):
        loudness = studio.gain(-20, -5)
        for onset in studio.rng.exponential(length / 3, studio.rng.integers(8, 50)):
            shard = studio.ring(studio.between(0.02, 0.2), 1800, 7800, 5)
            studio.add(sound, shard * loudness * studio.gain(-12, 0) * np.exp(-1.5 * onset / length), onset)
    return np.tanh(unit(sound) * studio.between(0.1, 0.7)) * studio.swell(time, 0.001, length / 4)


def crowd(studio: Studio) -> Floats:
    """Many voices that shout and whoop, over the roar of those further off, with whistles and clapping."""
    time = studio.clock(studio.between(2.5, 8))
    length = float(time[-1])
    voices = np.zeros_like(time)
    register = studio.between(260, 520)
    for _ in range(round(length * studio.between(3, 14))):
        call = studio.clock(studio.between(0.5, 2.2))
        arch = np.sin(np.pi * call / call[-1] * studio.rng.uniform(0.7, 1)) * studio.rng.uniform(0.05, 0.35)
        centre = register * studio.between(0.55, 1.7)
        pitch = centre * np.exp(arch - 0.1 + studio.wander(call, 5) * 0.03 + studio.wander(call, 90) * 0.012)
        hertz = centre * np.arange(1, 25)
        formants = (studio.between(550, 1000), 1), (studio.between(1050, 1900), 0.7), (studio.between(2500, 3300), 0.2)
        vowel = np.sum([height / (1 + ((hertz - peak) / 170) ** 2) for peak, height in formants], 0)
        voice = studio.tone(pitch, vowel) * studio.swell(call, 0.1, 0.3) * studio.gain(-14, 0)
        studio.add(voices, voice, studio.rng.uniform(-0.3, length - 0.5))
    roar = studio.noise(time, studio.between(500, 900), studio.between(900, 1600), studio.rng.uniform(2.5, 4))
    sound = studio.in_room(voices) + roar * studio.gain(-12, 5)
    for _ in range(studio.pick((0, 0, 1, 3))):
        call = studio.clock(studio.between(0.3, 1.2))
        pitch = studio.between(1600, 2800) * (0.75 + 0.3 * studio.swell(call, 0.15, 0.25) + studio.wander(call, 6) / 60)
        whistle = studio.tone(pitch, np.ones(1)) * studio.swell(call, 0.05, 0.1) * studio.gain(-14, 0)
        studio.add(sound, whistle, studio.rng.uniform(0, length))
    if studio.chance(0.4):
        studio.add(sound, unit(claps(studio)) * studio.gain(-20, -6), 0)
    return sound * studio.swell(time, studio.between(0.05, 1), studio.between(0.2, length / 2))


def claps(studio: Studio) -> Floats:
    time = studio.clock(studio.between(3, 8))
    sound = np.zeros_like(time)
    burst = studio.clock(0.04)
    for _ in range(round(studio.between(3, 50))):
        centre = studio.between(700, 2500)
        clap = studio.noise(burst, centre, centre, 2, 5) * np.exp(-burst / studio.between(0.003, 0.008))
        clap *= studio.gain(-18, 0)
        for onset in np.cumsum(studio.rng.normal(1, 0.07, 45)) * studio.between(0.18, 0.36) - studio.rng.random() / 5:
            studio.add(sound, clap * studio.gain(-5, 0), onset)
    return studio.in_room(sound) * studio.swell(time, studio.between(0.01, 0.8), studio.between(0.01, 2))
