"""Turns blocks of any number type, channel count and rate into float32 at one rate, mixed to mono."""

from typing import Any

import numpy as np

from kae.arrays import Floats
from kae.audio.downmix import Block, Downmix
from kae.errors import KaeError
from kae.messages import log

MIN_RATE, MAX_RATE = 1000, 1_000_000
MAX_CHANNELS = 64
# Far above full scale, even for floats that hold 16-bit values; squares of squares of it still fit a float32.
MAX_AMPLITUDE = 1e5


def check_format(rate: int, channels: int, name: str) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise KaeError(f"{name}: its sample rate of {rate} Hz is outside the limits of {MIN_RATE} to {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise KaeError(f"{name}: has {channels} channels, and the limits are 1 to {MAX_CHANNELS}")


class Conditioner:
    """The same samples come out however the input is cut. `channel` counts from 0; None mixes all."""

    def __init__(self, source_rate: int, rate: int, channel: int | None = None, name: str = "audio") -> None:
        check_format(source_rate, 1, name)
        self._source_rate, self._rate = source_rate, rate
        self._channel = channel
        self._name = name
        self._channels: int | None = None
        self._downmix: Downmix | None = None
        self._warned = False
        self._resamplers: list[Any] = []  # one for each channel, which spares interleaving the samples and back

    def push(self, block: Floats) -> list[Block]:
        """Take samples as [frame] or [frame, channel]: floats in -1..1, or integers over their type's whole range."""
        block = np.asarray(block)
        if block.ndim not in (1, 2):
            raise KaeError(f"{self._name}: expected samples as [frame] or [frame, channel], found shape {block.shape}")
        if not len(block):
            return []
        if block.ndim == 2 and len(block) <= MAX_CHANNELS < block.shape[1]:  # as librosa and torchaudio give them
            raise KaeError(f"{self._name}: expected samples as [frame, channel], found {block.shape}; transpose them")
        block = block.reshape(len(block), 1) if block.ndim == 1 else block
        if block.shape[1] != self._channels:
            self._set_channels(block.shape[1])
        return self._convert(self._as_floats(block if self._downmix else block[:, self._channel or 0]), last=False)

    def flush(self) -> list[Block]:
        """Give what was held back. Nothing may be pushed afterwards."""
        return self._convert(np.zeros((0, self._channels or 1) if self._downmix else 0, np.float32), last=True)

    def _set_channels(self, channels: int) -> None:
        if self._channels is not None:
            raise KaeError(f"{self._name}: a block of {channels} channels follows blocks of {self._channels}")
        check_format(self._source_rate, channels, self._name)
        if self._channel is not None and not 0 <= self._channel < channels:
            raise KaeError(f"{self._name}: has no channel {self._channel}; it has {channels}, counted from 0")
        self._channels = channels
        if channels > 1 and self._channel is None:
            self._downmix = Downmix(self._rate, min(self._rate, self._source_rate) / 2, channels)
        if self._source_rate != self._rate:
            import soxr

            count = channels if self._downmix else 1
            self._resamplers = [soxr.ResampleStream(self._source_rate, self._rate, 1) for _ in range(count)]

    def _as_floats(self, block: Floats) -> Floats:
        kind, bits = block.dtype.kind, 8 * block.dtype.itemsize
        if kind == "f":
            return self._repair(block).astype(np.float32, copy=False)
        if kind not in "iu" or bits > 32:
            raise KaeError(f"{self._name}: samples must be floats or integers of up to 32 bits, not {block.dtype}")
        samples = block.astype(np.float32, order="F")  # each channel in one piece
        samples *= 2.0 ** (1 - bits)
        return samples - 1 if kind == "u" else samples

    def _repair(self, block: Floats) -> Floats:
        limit = np.float32(MAX_AMPLITUDE)
        if -limit <= block.min() and block.max() <= limit:  # a NaN fails both
            return block
        if not self._warned:
            log.warning("%s: has samples that are NaN, infinite or huge; they count as 0", self._name)
            self._warned = True
        return np.where(np.abs(block) <= limit, block, 0)

    def _convert(self, samples: Floats, last: bool) -> list[Block]:
        channels = list(samples.T) if self._downmix else [samples]
        channels = [np.ascontiguousarray(channel) for channel in channels]
        if self._resamplers:
            channels = [each.resample_chunk(own, last) for each, own in zip(self._resamplers, channels, strict=True)]
        return [*self._downmix.push(np.stack(channels).T, last)] if self._downmix else [*channels]
