"""The clips of a sound that is being added, in the varied forms in which it will be met."""

from collections.abc import Iterator, Sequence

import numpy as np

from kae.arrays import Floats
from kae.augment import Clip, MixSettings, active_spans, mix_soundtrack
from kae.augment.synthesis import Studio, backgrounds, effects
from kae.augment.synthesis.voice import babble
from kae.augment.transforms import change_speed, reverberate
from kae.events import Event

VARIANTS = 160
LONGEST_SECONDS = 6.0
SPEED = 1.3
ROOM_CHANCE = 0.2
BEDS = (babble, babble, backgrounds.band, backgrounds.band, backgrounds.drone, backgrounds.steady, backgrounds.weather)
OVERLAPPED = (effects.siren, effects.rotor, effects.claps)  # beds too, for a sound in a lane of its own
SOUNDTRACKS, SOUNDTRACK_SECONDS = 6, 100.0
MIX = MixSettings(
    snr_db=(3.0, 25.0),
    background_db=(-55.0, -30.0),
    speed=(1.0, 1.0),
    background_seconds=(8.0, 20.0),
    clips_per_scene=(1, 3),
    clip_gap=(0.3, 2.0),
    scene_gap=(3.0, 8.0),
)


def varied_recordings(
    clips: Sequence[Floats], rate: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, list[Event]]]:
    """Recordings with the sound's events: variants of it alone, then those over synthesised backgrounds."""
    studio = Studio(rate, rng)
    variants = []
    for index in range(max(VARIANTS, len(clips))):
        samples = studio.excerpt(clips[index % len(clips)], LONGEST_SECONDS)
        samples = _vary(samples, studio) if index >= len(clips) else samples
        variants.append(Clip(samples, "sound", str(index), ""))
        padded = np.pad(samples, [round(studio.pick((0, studio.between(0.05, 1))) * rate) for _ in range(2)])
        yield padded, [Event(onset / rate, offset / rate, "sound") for onset, offset in active_spans(padded, rate)]
    kinds = 2 * BEDS + 3 * OVERLAPPED
    beds = [Clip(synthesise(studio), "bed", str(index), "") for index, synthesise in enumerate(kinds)]
    for _ in range(SOUNDTRACKS):
        mixed = mix_soundtrack([*variants, *beds], ["bed"], rate, SOUNDTRACK_SECONDS, rng, MIX)
        yield mixed.samples, mixed.events


def _vary(samples: Floats, studio: Studio) -> Floats:
    level = np.abs(samples).max() * studio.gain(-15, 3)
    samples = change_speed(samples, studio.speed(SPEED))
    samples = studio.shape(samples, studio.between(5, 200), studio.between(0.15, 2) * studio.rate, 1, 4)
    if studio.chance(ROOM_CHANCE):
        samples = reverberate(samples, studio.room())
    return (samples * level / (np.abs(samples).max() + 1e-10)).astype(np.float32)
