"""Finds sounds that lie above a model's band, of which it could learn only the noise around them."""

import numpy as np

from kae.arrays import Floats, as_float32
from kae.corpus import DataSet
from kae.corpus.splits import by_label
from kae.errors import KaeError
from kae.features.spectrum import Framing, band_powers

FRAME_SECONDS = 0.008
RUMBLE_HZ = 300  # wind and handling noise lie below, and say nothing of a high sound
LEAST_SHARE_IN_BAND = 0.003  # of the power; what is left of ultrasound is the filters' leakage
LEAST_RISE = 2.0  # of the power in the band, while the sound above it lasts
EXAMPLES_SAMPLED, SECONDS_SAMPLED = 6, 10.0  # of each sound


def lies_above_band(samples: Floats, rate: int, model_rate: int) -> bool:
    """Whether there is a strong sound above the band of `model_rate`, and nothing that goes with it inside."""
    if rate <= model_rate:
        return False
    hop = round(FRAME_SECONDS * rate)
    framing = Framing(rate, 2 * hop, hop)
    hertz = framing.frequencies
    bands = np.array([hertz <= RUMBLE_HZ, (hertz > RUMBLE_HZ) & (hertz <= model_rate / 2), hertz > model_rate / 2])
    rumble, inside, above = band_powers(samples, framing, as_float32(bands)).T
    loud = above > above.max() / 10
    if not loud.any():
        return False
    if (rumble + inside)[loud].mean() < LEAST_SHARE_IN_BAND * above[loud].mean():
        return True
    # A real recording has noise in the band. What tells is that this noise stays as it was.
    stands_out = loud.mean() < 0.9 and above[loud].mean() > inside[loud].mean()
    return bool(stands_out and inside[loud].mean() < LEAST_RISE * np.median(inside[~loud]))


def inaudible(name: str, model_rate: int) -> str:
    return f"{name}: the sound lies above the {model_rate / 2000:g} kHz that this model hears"


def check_audible(data: DataSet, model_rate: int) -> None:
    """Refuse data in which most examples of some sound lie above the band."""
    for label, examples in by_label(data.examples).items():
        verdicts = []
        for example in examples[:: -(-len(examples) // EXAMPLES_SAMPLED)]:
            rate = example.recording.rate
            verdicts.append(
                rate > model_rate and lies_above_band(data.read(example, rate, SECONDS_SAMPLED), rate, model_rate)
            )
        if label not in data.backgrounds and np.mean(verdicts) > 0.5:
            raise KaeError(f"{inaudible(label, model_rate)}; a detector from `kae train` chooses a rate that hears it")
