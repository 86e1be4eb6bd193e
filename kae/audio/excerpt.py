"""Stretches of a recording, written as WAV with its own channels, rate and depth."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from kae.arrays import Floats
from kae.audio.decoder import BLOCK_SAMPLES, Depth
from kae.audio.wav import ENCODINGS

_LONGEST_RIFF = 0x7FFF0000  # readers take longer lengths for placeholders


@dataclass
class _Section:
    """Samples of one format."""

    time: float
    offset: int  # in the file
    rate: int
    channels: int
    number_type: np.dtype
    frames: int = 0

    @property
    def end(self) -> float:
        return self.time + self.frames / self.rate

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.number_type.itemsize


class Spool:
    """Keeps a decoder's pieces in a file, since an excerpt may be of any length."""

    def __init__(self, file: IO[bytes], depth: Depth) -> None:
        self._file = file
        self._depth = depth
        self._sections: list[_Section] = []

    @property
    def end(self) -> float:
        return self._sections[-1].end if self._sections else 0.0

    def add(self, rate: int, block: Floats, wanted_from: float = 0.0) -> None:
        """A block that ends before `wanted_from` seconds only moves the time on."""
        last = self._sections[-1] if self._sections else None
        if not last or (last.rate, last.channels, last.number_type) != (rate, block.shape[1], block.dtype):
            self._sections.append(last := _Section(self.end, self._file.tell(), rate, block.shape[1], block.dtype))
        last.frames += len(block)
        if last.end > wanted_from:
            self._file.write(block.tobytes())
            return
        last.offset = -last.frames * last.frame_bytes
        self._sections = [last]
        if self._file.tell():
            self._file.seek(0)
            self._file.truncate()

    def write_wav(self, path: Path, onset: float, offset: float) -> None:
        """Where the format changes within the excerpt, it gets the highest rate and the most channels."""
        self._file.flush()
        parts = [part for part in self._sections if part.time < offset and part.end > onset] or self._sections[-1:]
        rate, channels = max(part.rate for part in parts), max(part.channels for part in parts)
        depth = self._depth
        if not all(self._fits(part, rate, onset, offset) for part in parts):
            depth = "PCM_32" if all(part.number_type.kind != "f" and part.rate == rate for part in parts) else "FLOAT"
        with path.open("wb") as file:
            file.seek(begin := len(_header(rate, channels, depth, 0)))
            for part in parts:
                for block in _resampled(self._blocks(part, onset, offset), part, rate):
                    file.write(_encode(_widened(block, channels), depth))
            size = file.tell() - begin
            file.write(bytes(size % 2))
            file.seek(0)
            file.write(_header(rate, channels, depth, size))

    def _fits(self, part: _Section, rate: int, onset: float, offset: float) -> bool:
        """The stated depth may be too little: FFmpeg does not tell 24 bits from 32, and joined files may differ."""
        if self._depth in ("FLOAT", "DOUBLE"):
            return True
        full_scale = 2 ** (8 * ENCODINGS[self._depth][1] - 1)
        scaled = (block * full_scale for block in self._blocks(part, onset, offset))
        exact = (np.array_equal(block, block.round().clip(-full_scale, full_scale - 1)) for block in scaled)
        return part.rate == rate and all(exact)

    def _blocks(self, part: _Section, onset: float, offset: float) -> Iterator[Floats]:
        """As float64 in -1..1."""
        first, last = (min(max(0, round((time - part.time) * part.rate)), part.frames) for time in (onset, offset))
        step, number_type = BLOCK_SAMPLES // part.channels, part.number_type
        for frame in range(first, last, step):
            size, place = min(step, last - frame) * part.frame_bytes, part.offset + frame * part.frame_bytes
            block = np.frombuffer(os.pread(self._file.fileno(), size, place), number_type).astype(np.float64)
            if number_type.kind != "f":
                block = block / 2 ** (8 * number_type.itemsize - 1) - (number_type.kind == "u")
            yield block.reshape(-1, part.channels)


def _resampled(blocks: Iterator[Floats], part: _Section, rate: int) -> Iterator[Floats]:
    if part.rate == rate:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(part.rate, rate, part.channels, "float64")
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros((0, part.channels)), last=True)


def _widened(block: Floats, channels: int) -> Floats:
    """Mono goes to every channel; otherwise the added ones are silent."""
    return np.pad(block, ((0, 0), (0, channels - block.shape[1])), "edge" if block.shape[1] == 1 else "constant")


def _encode(block: Floats, depth: Depth) -> bytes:
    width = ENCODINGS[depth][1]
    if depth in ("FLOAT", "DOUBLE"):
        return block.astype(f"<f{width}").tobytes()
    if depth == "PCM_U8":
        return (128 * block + 128).astype(np.uint8).tobytes()
    words = (block.ravel() * 2**31).astype("<i4")
    return words.view(np.uint8).reshape(-1, 4)[:, 4 - width :].tobytes()


def _header(rate: int, channels: int, depth: Depth, size: int) -> bytes:
    """It is equally long for any size, since a JUNK chunk keeps the place of RF64's long lengths."""
    tag, width = ENCODINGS[depth]
    frame_bytes = channels * width
    layout = struct.pack("<4sIHHIIHHH", b"fmt ", 18, tag, channels, rate, rate * frame_bytes, frame_bytes, 8 * width, 0)
    riff_size = 4 + 36 + len(layout) + 8 + size + size % 2
    is_long = riff_size >= _LONGEST_RIFF
    return b"".join(
        [
            struct.pack("<4sI4s", *((b"RF64", 0xFFFFFFFF) if is_long else (b"RIFF", riff_size)), b"WAVE"),
            struct.pack("<4sIQQQI", b"ds64" if is_long else b"JUNK", 28, riff_size, size, size // frame_bytes, 0),
            layout,
            struct.pack("<4sI", b"data", 0xFFFFFFFF if is_long else size),
        ]
    )
