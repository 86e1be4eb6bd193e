"""The segmenter's features, and the search through any number of them, a minute at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from kae.arrays import Floats
from kae.features.spectrum import Framing, band_powers, dct_matrix, mel_filters
from kae.segmentation.changes import SegmentSettings, find_changes

RATE = 16000
FRAMING = Framing(RATE, window=512, hop=160)
BANDS = 64
MFCCS = 19
MASKING = 0.1  # of a frame's mean band power, added to each band: faint bands are mostly the codec's work
SILENT = 1e-20

# In frames.
OVERLAP = 2  # of a window with its neighbours on either side
BLOCK = 6000
LOOKAHEAD = 500  # a boundary this near the end of what has arrived may still move
MEMORY = 3000  # of a segment that is still open

_FILTERS = mel_filters(FRAMING, BANDS)
# Scaled so that coefficient 0 is the mean level of the bands in dB. Loudness shifts it, and no variance.
_DCT = dct_matrix(MFCCS, BANDS).T * np.float32(10 / np.sqrt(BANDS))


def cepstra(samples: Floats) -> Floats:
    powers = band_powers(samples, FRAMING, _FILTERS)
    levels = powers.mean(1, keepdims=True)
    powers += MASKING * levels + SILENT
    # A window that barely reaches out of digital silence is like neither side, and would become a segment.
    silent = np.pad(levels[:, 0] < SILENT, OVERLAP)
    powers[np.convolve(silent, np.ones(2 * OVERLAP + 1, bool), "valid")] = SILENT
    return np.log10(powers) @ _DCT


def settle(frame_blocks: Iterable[Floats], settings: SegmentSettings) -> Iterator[tuple[int, bool]]:
    """Yield rising frame numbers before which nothing will change, each with whether it is a boundary.

    They are the same however the frames are cut into blocks.
    """
    held = np.zeros((0, MFCCS), np.float32)
    origin = 0
    for block in frame_blocks:
        held = np.concatenate([held, block])
        while len(held) > BLOCK:
            changes = find_changes(held[:BLOCK], settings)
            done = 0
            for done in changes[changes < BLOCK - LOOKAHEAD].tolist():
                yield origin + done, True
            if done < BLOCK - MEMORY:
                done = BLOCK - MEMORY
                yield origin + done, False
            held, origin = held[done:], origin + done
    if len(held):
        for change in find_changes(held, settings).tolist():
            yield origin + change, True
