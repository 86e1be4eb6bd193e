"""Runs YAMNet on patches of the quick spectra of kae's own network, so that the two share one front end."""

import numpy as np

from kae.arrays import Floats, Ints, as_float32
from kae.encoders.runtime import Runtime
from kae.encoders.spectra import NetworkFrontEnd
from kae.features.spectrum import Framing, mel_filters

FRAMING = Framing(16000, 400, 160)
BANDS, BAND = 64, (125.0, 7500.0)  # the quick bands are the same, since YAMNet mishears any that are interpolated
PATCH_FRAMES = 96
LOG_FLOOR = 0.001
LOUD_POWER = 10 ** (-18 / 10)  # its answer depends on the level, so the louder rows are brought to this
PATCHES_AT_ONCE = 8  # more would leave the cache
OUTPUT_COLUMNS = (1024, 521)  # of its embedding, and of its logits
NONE = np.zeros(0, int)


class PatchListener:
    def __init__(self, graph: bytes) -> None:
        self._runtime = Runtime(graph, may_overflow=True)
        # From the root of a band's power to YAMNet's sum of magnitudes. It is exact for a flat noise.
        widths = mel_filters(FRAMING, BANDS, *BAND).sum(1)
        mean_magnitude = np.sqrt(np.pi) / 2  # of a complex Gaussian, against its root mean square
        self._band_gains = as_float32(np.sqrt(widths * LOUD_POWER) / FRAMING.taper.max() * mean_magnitude)

    def hear(self, powers: Floats, levels: Floats, skipped: Ints = NONE) -> tuple[Floats, Floats]:
        """The embeddings and the logits, from quick band powers as [patch, row, column] and each patch's level.

        A patch that is `skipped` gets the mean of its neighbours.
        """
        wanted = np.delete(np.arange(len(powers)), skipped)
        embeddings, logits = (np.empty((len(powers), columns), np.float32) for columns in OUTPUT_COLUMNS)
        for some in np.split(wanted, range(PATCHES_AT_ONCE, len(wanted), PATCHES_AT_ONCE)):
            embeddings[some], logits[some] = self.hear_spectra(self.spectra(powers[some], levels[some, None, None]))
        for values in (embeddings, logits):
            values[skipped] = (values[skipped - 1] + values[skipped + 1]) / 2
        return embeddings, logits

    def spectra(self, powers: Floats, levels: Floats) -> Floats:
        """YAMNet's own log mel spectra as [patch, frame, band], from quick band powers."""
        return np.log(np.sqrt(powers / levels).reshape(-1, PATCH_FRAMES, BANDS) * self._band_gains + LOG_FLOOR)

    def hear_spectra(self, patches: Floats) -> list[Floats]:
        """The embeddings and the logits."""
        return self._runtime.run(["embeddings", "logits"], as_float32(patches))


def loud_level(row_powers: Floats) -> Floats:
    """The power of the louder rows, along the last axis."""
    return as_float32(np.quantile(row_powers, 0.9, -1) + row_powers.max(-1) / 20 + 1e-20)


def fits(front_end: NetworkFrontEnd) -> bool:
    spectrum = front_end.rate, front_end.step, front_end.quick.bands, front_end.band_range(front_end.quick)
    return spectrum == (FRAMING.rate, 0.01, BANDS, BAND) and PATCH_FRAMES % front_end.steps == 0
