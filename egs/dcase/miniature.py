"""Writes a few minutes of synthetic audio in DESED's layout, on which to try the recipe."""

import argparse
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import write_audio
from kae.augment.synthesis import Studio, backgrounds, everyday
from kae.augment.synthesis.voice import babble
from kae.events import Event
from kae.labels import SPAN_COLUMNS, write_labels

RATE, SECONDS = 16000, 10
SOUNDS = {"Alarm_bell_ringing": everyday.alarm, "Running_water": everyday.brook, "Speech": babble}
SETS = {"train/synthetic/soundscapes": 24, "validation/validation": 8}  # and their numbers of clips


def soundscape(studio: Studio, rng: np.random.Generator) -> tuple[Floats, list[Event]]:
    """Speech comes at any time, and so often lies over the other sound."""
    samples, events = at_level(backgrounds.steady(studio), SECONDS * RATE, -50), []
    for label in (str(rng.choice(list(SOUNDS)[:-1])), "Speech"):
        onset, length = int(rng.integers(6 * RATE)), int(rng.integers(2 * RATE, 4 * RATE))
        samples[onset : onset + length] += at_level(SOUNDS[label](studio), length, rng.uniform(-32, -26))
        events.append(Event(onset / RATE, (onset + length) / RATE, label))
    return samples, events


def at_level(sound: Floats, length: int, decibels: float) -> Floats:
    sound = np.resize(sound, length)
    return sound / sound.std() * 10 ** (decibels / 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one")
    folder, rng = parser.parse_args().folder, np.random.default_rng(0)
    if folder.exists():
        parser.error(f"{folder}: exists already")
    for name, count in SETS.items():
        labels = {}
        for number in range(count):
            samples, labels[f"{number}.wav"] = soundscape(Studio(RATE, rng), rng)
            write_audio(folder / "audio" / name / f"{number}.wav", samples, RATE)
        write_labels(folder / "metadata" / f"{name}.tsv", labels, columns=(*SPAN_COLUMNS, "event_label"))


if __name__ == "__main__":
    main()
