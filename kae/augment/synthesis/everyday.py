"""Alarms, breaking glass, gunfire, running water, birds and household motors."""

import numpy as np

from kae.arrays import Floats
from kae.augment.synthesis.studio import Studio, unit
from kae.augment.transforms import reverberate


def alarm(studio: Studio) -> Floats:
    """A smoke detector's beeps, a fire horn's buzz, a rising whoop or an electric bell, in a steady rhythm."""
    time = studio.clock(studio.between(4, 8))
    voice = studio.pick(("beep", "beep", "horn", "horn", "horn", "whoop", "bell"))
    if voice == "beep":
        pitch = np.full_like(time, studio.between(2700, 3500) if studio.chance(0.6) else studio.between(500, 4200))
        if studio.chance(0.3):
            pitch *= 1 + studio.between(0.01, 0.2) * (time * studio.between(2, 60) % 1)
        sound = studio.tone(pitch, studio.harmonics(6, studio.rng.uniform(0.5, 3), 5))
    elif voice == "horn":
        pitch = studio.pick((60, 120, studio.between(60, 700))) * (
            1 + studio.wander(time, 100) * studio.between(1e-4, 0.01)
        )
        buzz = studio.tone(pitch, studio.harmonics(130, 0, 3), aligned=True)
        sound = reverberate(buzz, studio.ring(studio.between(0.005, 0.05), 900, 4500, int(studio.rng.integers(2, 12))))[
            : len(time)
        ]
        sound = unit(sound) + studio.noise(time, 1500, 4000) * np.abs(buzz) * studio.gain(-35, -8)
    elif voice == "whoop":
        pitch = studio.between(500, 2400) * (1 + studio.between(0.15, 1) * (time * studio.between(0.9, 9) % 1))
        sound = studio.shape(studio.tone(pitch, studio.harmonics(12, 0.5, 5)), 1500, 4000, 1, 6)
    else:
        strikes = np.diff(np.floor(time * studio.between(12, 45)), prepend=0) * (1 + 0.2 * studio.white(time))
        sound = reverberate(strikes, studio.ring(studio.between(0.5, 2), 700, 7000, 10))[: len(time)]
    beat = time / studio.pick((1.0, 1.0, studio.between(0.12, 1.2)))
    on = (beat % 1 < studio.rng.uniform(0.45, 0.75)) & (beat % studio.pick((4, 4, 5, 1)) < studio.pick((3, 3, 4)))
    steady = studio.chance({"beep": 0.05, "horn": 0.35}.get(voice, 0.7))
    sound = unit(sound) * np.exp(studio.wander(time, 1) * 0.15) * (1 if steady else on)
    return studio.in_room(sound) if studio.chance(0.8) else sound


def shatter(studio: Studio) -> Floats:
    """A crack, a spray of splinters, and shards that ring as they land."""
    time = studio.clock(studio.between(0.6, 2.5))
    spray = np.exp(-time / studio.between(0.04, 0.35))
    splinters = studio.clicks(time, studio.between(300, 4000) * spray) + studio.white(time) * spray * studio.gain(
        -25, -5
    )
    sound = studio.shape(splinters, studio.between(1200, 4500), 9000, 1, 5)
    sound += studio.noise(time, 80, studio.between(300, 1500)) * np.exp(-time / 0.03) * studio.gain(-10, 12)
    for onset in studio.rng.exponential(time[-1] / 4, studio.rng.integers(15, 90)):
        shard = studio.ring(
            studio.between(0.02, 0.35), studio.between(1500, 4000), 7900, int(studio.rng.integers(1, 6))
        )
        studio.add(sound, shard * studio.gain(-20, 2) * np.exp(-2 * onset / time[-1]), onset)
    return sound * studio.swell(time, 0.001, time[-1] / 4)


def shots(studio: Studio) -> Floats:
    """One shot, a few, or automatic fire, with the echo of open ground, on a microphone that they overload."""
    tail = studio.clock(studio.between(0.3, 1.8))
    blast = studio.noise(tail, studio.between(60, 400), studio.between(500, 4000)) * np.exp(
        -tail / studio.between(0.006, 0.04)
    )
    echo = studio.noise(tail, 120, studio.between(400, 2500), 1.5) * np.exp(
        0.5 * studio.wander(tail, 20) - 5 * tail / tail[-1]
    )
    shot = blast + echo * studio.gain(-28, -10)
    count, pause, jitter = studio.pick(
        (
            (1, 0.0, 0.0),
            (int(studio.rng.integers(2, 6)), studio.between(0.2, 0.7), 0.2),
            (int(studio.rng.integers(3, 35)), studio.between(0.06, 0.15), 0.02),
        )
    )
    sound = np.zeros_like(studio.clock(count * pause + tail[-1]))
    for number in range(count):
        studio.add(
            sound, shot * studio.gain(-3, 0), pause * (number + jitter * studio.rng.standard_normal() * (number > 0))
        )
    return np.tanh(sound * studio.between(0.2, 6))


def brook(studio: Studio) -> Floats:
    """Bubbles, each a short rising tone, over the hiss of those that are too many to tell apart."""
    time = studio.clock(studio.between(4, 8))
    sound, lowest = np.zeros_like(time), studio.between(250, 900)
    for _ in range(6):
        bubbles = []
        for _ in range(4):
            hertz = min(studio.between(lowest, 10 * lowest), 0.35 * studio.rate)
            life = studio.clock(studio.between(25, 70) / hertz)
            age = life / life[-1]
            bubbles.append(np.sin(2 * np.pi * hertz * life * (1 + studio.between(0.03, 0.3) * age)) * np.exp(-5 * age))
        for onset in studio.rng.uniform(0, time[-1], round(time[-1] * studio.between(8, 150))):
            studio.add(sound, studio.pick(bubbles) * studio.gain(-30, 0), onset)
    hiss = studio.noise(time, studio.between(300, 1200), studio.between(1500, 6000)) * np.exp(
        0.2 * studio.wander(time, 25)
    )
    return unit(sound) + hiss * studio.gain(-12, 10)


def chirps(studio: Studio) -> Floats:
    """Phrases of quick whistled notes, which a bird repeats with small changes."""
    sound = np.zeros_like(studio.clock(studio.between(3, 8)))
    for _ in range(studio.rng.integers(1, 4)):
        note, onset, level = studio.clock(studio.between(0.03, 0.3)), studio.rng.random(), studio.gain(-15, 0)
        contour = np.exp(
            studio.wander(note, studio.between(1, 4) / note[-1]) * 0.2
            + studio.wander(note, 150) * studio.between(0.003, 0.06)
        )
        hertz, spacing = min(studio.between(2000, 5500), 0.3 * studio.rate), studio.between(1.1, 4) * note[-1]
        while onset < len(sound) / studio.rate:
            for _ in range(studio.rng.integers(1, 9)):
                call = studio.tone(hertz * contour * studio.between(0.93, 1.07), studio.harmonics(2, 4, 6))
                studio.add(
                    sound, call * studio.swell(note, note[-1] / 4, note[-1] / 3) * level * studio.gain(-6, 0), onset
                )
                onset += spacing
            onset += studio.between(0.1, 1.5)
    return studio.in_room(sound) if studio.chance(0.7) else sound


def blower(studio: Studio) -> Floats:
    """A vacuum cleaner or a dryer. It roars and whines like a jet, but holds its pitch and has little bass."""
    time = studio.clock(studio.between(4, 8))
    start = 1 - np.exp(-(time + 0.1) / studio.between(0.1, 0.6)) if studio.chance(0.2) else np.ones_like(time)
    turns = studio.between(150, 650) * start * (1 + studio.wander(time, 1) * studio.between(0.001, 0.02))
    motor = studio.tone(turns, studio.harmonics(16, studio.rng.uniform(0.3, 1.5), 9))
    air = studio.noise(time, studio.between(70, 700), studio.between(1000, 7000), studio.rng.uniform(0.3, 1.5), 4)
    nozzle = studio.noise(time, studio.between(500, 2500), studio.between(2500, 7000), 1, 6)
    air += nozzle * np.exp(studio.wander(time, studio.between(0.5, 3)) * 0.6) * studio.gain(-25, -3)
    mains = studio.tone(np.full_like(time, studio.pick((100, 120))), studio.harmonics(6, 1.5, 5))
    sound = air * start**2 + motor * studio.gain(-20, 0) + mains * studio.gain(-35, -8)
    return studio.in_room(sound) if studio.chance(0.7) else sound
