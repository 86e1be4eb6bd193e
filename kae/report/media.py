"""Sound and spectrograms, small enough to embed in a page."""

import io
from base64 import b64encode
from fractions import Fraction

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from kae.arrays import Floats
from kae.features.spectrum import Framing, band_powers, mel_filters

BANDS = 96
COLUMNS_PER_SECOND = 100
GOOD_BIT_RATE = 32_000

_MOST_HURRIED_BIT_RATE = 20_000
_RANGE_DB = 65
_QUIETEST_TOP_DB = -70  # so that silence stays dark
_COLOURS = np.array([(8, 9, 24), (44, 24, 92), (128, 40, 124), (214, 72, 98), (250, 152, 84), (254, 246, 190)])
_PALETTE = np.column_stack(
    [np.interp(np.linspace(0, len(_COLOURS) - 1, 256), range(len(_COLOURS)), channel) for channel in _COLOURS.T]
).astype(np.uint8)


def picture_rate(rate: int) -> int:
    """The rate at which to read audio for a spectrogram of this band: one that fills whole columns."""
    return -(-rate // COLUMNS_PER_SECOND) * COLUMNS_PER_SECOND


def listening_rate(rate: int) -> int:
    """The lowest of Opus's rates that keeps the bandwidth of `rate`, as far as any does."""
    return next((supported for supported in (16_000, 24_000) if supported >= rate), 48_000)


def speed_up(rate: int, bit_rate: int) -> int:
    """How many times too fast to store a sound, which the page then plays that much slower.

    At low bit rates Opus turns to its speech coder. Given 16 kHz as 48 kHz, it keeps to its general one, which is
    three times as fast and truer to other sounds. It then keeps the band up to 6.7 kHz.
    """
    return 3 if listening_rate(rate) == 16_000 and bit_rate <= _MOST_HURRIED_BIT_RATE else 1


def encode_sound(samples: Floats, rate: int, bit_rate: int, speed: int = 1) -> str:
    """Opus in Ogg, as base64."""
    if listening_rate(rate) != rate:
        samples, rate = soxr.resample(samples, rate, listening_rate(rate)), listening_rate(rate)
    encoded, rate, bit_rate = io.BytesIO(), speed * rate, speed * bit_rate
    with av.open(encoded, "w", format="ogg", options={"fflags": "+bitexact"}) as container:
        # The lowest effort is five times as fast as the highest, which matters for hours of sound.
        options = {"compression_level": "0", "frame_duration": "60", "vbr": "constrained"}
        options |= {"application": "lowdelay"} if speed > 1 else {}
        stream = container.add_stream("libopus", rate, options, layout="mono", format="flt", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1, dtype=np.float32)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return b64encode(encoded.getbuffer()).decode()


class Spectrogram:
    """Mel spectra, of which `pooling` are averaged into each column."""

    def __init__(self, rate: int, pooling: int = 1) -> None:
        self._framing = Framing(rate, round(0.032 * rate), rate // COLUMNS_PER_SECOND)
        self._filters = mel_filters(self._framing, BANDS)
        self._pooling = pooling
        self._decibels: list[Floats] = []

    def add(self, samples: Floats) -> None:
        """Every stretch but the last must fill whole columns."""
        powers = band_powers(samples, self._framing, self._filters)
        starts = np.arange(0, len(powers), self._pooling)
        pooled = np.add.reduceat(powers, starts) / np.diff(starts, append=len(powers))[:, None]
        self._decibels.append((10 * np.log10(pooled + 1e-20)).astype(np.float16))

    def tiles(self, width: int) -> list[str]:
        """JPEG images of up to `width` columns, as base64."""
        decibels = np.concatenate(self._decibels)
        top = max(float(np.percentile(decibels.max(1).astype(float), 98)), _QUIETEST_TOP_DB)
        tiles = (decibels[start : start + width].astype(np.float32) for start in range(0, len(decibels), width))
        shades = (np.clip(1 + (tile.T[::-1] - top) / _RANGE_DB, 0, 1) * 255 for tile in tiles)
        return [_jpeg(_PALETTE.take(shade.astype(np.uint8), 0)) for shade in shades]


def _jpeg(pixels: NDArray[np.uint8]) -> str:
    codec = av.VideoCodecContext.create("mjpeg", "w")
    codec.height, codec.width = pixels.shape[:2]
    codec.pix_fmt, codec.time_base = "yuvj420p", Fraction(1)
    codec.qmin = codec.qmax = 6
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
    return b64encode(b"".join(map(bytes, [*codec.encode(frame), *codec.encode(None)]))).decode()
