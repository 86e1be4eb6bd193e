"""Uncompressed WAV, from a file or live from a pipe.

Recorders and pipes leave lengths that are zero, stale or a placeholder, and libraries stop where such a header says.
Here the audio goes on until a chunk follows or the bytes end.
"""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from kae.arrays import Floats
from kae.audio import time_reference
from kae.audio.bytestream import ByteStream
from kae.audio.decoder import BLOCK_SAMPLES, AudioInfo, Depth, Piece
from kae.errors import KaeError, UsageError
from kae.messages import log

MAX_HEADER_BYTES = 1 << 26
MAX_HEADER_CHUNKS = 1000

_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
# The format tag and the bytes per sample.
ENCODINGS: dict[Depth, tuple[int, int]] = {
    "PCM_U8": (_PCM, 1),
    "PCM_16": (_PCM, 2),
    "PCM_24": (_PCM, 3),
    "PCM_32": (_PCM, 4),
    "FLOAT": (_FLOAT, 4),
    "DOUBLE": (_FLOAT, 8),
}
_RAW = {
    "u8": (_PCM, 1),
    "s16le": (_PCM, 2),
    "s24le": (_PCM, 3),
    "s32le": (_PCM, 4),
    "f32le": (_FLOAT, 4),
    "f64le": (_FLOAT, 8),
    "alaw": (_A_LAW, 1),
    "mulaw": (_MU_LAW, 1),
}
# By format tag and bytes per sample.
_NUMBER_TYPES = {(_PCM, 1): "u1", (_PCM, 2): "<i2", (_PCM, 4): "<i4", (_FLOAT, 4): "<f4", (_FLOAT, 8): "<f8"}
_DEPTHS: dict[tuple[int, int], Depth] = {encoding: depth for depth, encoding in ENCODINGS.items()}
_DEPTHS |= {(_A_LAW, 1): "PCM_16", (_MU_LAW, 1): "PCM_16"}
# What writers give for "unknown": at or just under the largest signed or unsigned length.
_PLACEHOLDERS = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_ENDLESS = 1 << 62
_SIGNATURE = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_OTHER_SIGNATURES = re.compile(rb"fLaC|OggS|ID3[\x02-\x04]|\x1aE\xdf\xa3|....ftyp|FORM....AIF|RIFF....AVI ", re.DOTALL)
_CHUNK = re.compile(rb"\0?[\w ]{4}(....)", re.DOTALL)
_APPENDED = re.compile(rb"\0?(RIFF|RF64|BW64|LIST|id3 |ID3[ \2-\4]|TAG|APETAGEX)")


@dataclass(frozen=True, slots=True)
class _WavHeader:
    tag: int
    channels: int
    rate: int
    width: int  # bytes per sample
    begin: int  # this and the next two are positions in the stream
    end: int
    riff_end: int

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.width

    def seconds(self, byte_count: int) -> float:
        return byte_count // self.frame_bytes / self.rate


_Run = tuple[_WavHeader, int, int]  # samples of one format, between two positions


def open_wav(stream: ByteStream) -> WavDecoder | None:
    """None, with nothing consumed, if this is not WAV or its samples are compressed."""
    header = _peek_header(stream)
    return WavDecoder(stream, header) if header else None


def raw_layout(text: str) -> tuple[int, int, int, int]:
    """The tag, channels, rate and width of bare samples, from ffmpeg's or arecord's name for them and two numbers."""
    found = re.fullmatch(r"(\w+)[,;: ]+(\d{1,9})(?:[,;: ]+(\d{1,9}))?", text.strip().lower(), re.ASCII)
    # arecord's S24_LE has four bytes a sample, and ffmpeg's s24le three.
    encoding = found and found[1] != "s24_le" and _RAW.get(found[1].removeprefix("pcm_").replace("_", ""))
    if not (found and encoding and int(found[2]) and int(found[3] or 1)):
        raise UsageError(
            f"cannot read {text!r} as a format, a rate and channels, such as s16le,16000,1; "
            f"the formats are {', '.join(_RAW)}"
        )
    return encoding[0], int(found[3] or 1), int(found[2]), encoding[1]


def open_raw(stream: ByteStream, layout: str) -> WavDecoder:
    if _SIGNATURE.match(head := stream.peek(12)) or _OTHER_SIGNATURES.match(head):
        raise KaeError(f"{stream.name}: has a header, so it is not bare samples; leave out --raw")
    return WavDecoder(stream, _WavHeader(*raw_layout(layout), 0, _ENDLESS, 0))


class WavDecoder:
    def __init__(self, stream: ByteStream, header: _WavHeader) -> None:
        self._stream = stream
        self._runs: Iterable[_Run] = _find_runs(stream, header)
        first_sample = time_reference.in_wav(stream) if header.begin else None
        duration = None
        if stream.size is not None:
            self._runs = list(self._runs)
            duration = sum(part.seconds(min(end, stream.size) - begin) for part, begin, end in self._runs)
            stream.position = 0
        self.info = AudioInfo(
            header.rate,
            header.channels,
            duration,
            time_reference=None if first_sample is None else first_sample / header.rate,
            depth=_DEPTHS[header.tag, header.width],
        )

    def pieces(self, start: int) -> Iterator[Piece]:
        stream, unwanted = self._stream, float(start)
        for header, begin, end in self._runs:
            stream.advance_to(begin)
            if unwanted > 0:
                skipped = min(round(unwanted * header.rate) * header.frame_bytes, end - stream.position)
                stream.advance_to(stream.position + skipped)
                unwanted -= header.seconds(skipped)
            partial = b""
            while stream.position < end:
                if not (fresh := stream.read(min(BLOCK_SAMPLES * header.width, end - stream.position))):
                    break
                data = partial + fresh
                whole = len(data) - len(data) % header.frame_bytes
                partial = data[whole:]
                yield header.rate, _decode(memoryview(data)[:whole], header).reshape(-1, header.channels)
            if stream.position < end < _ENDLESS:
                found, promised = (header.seconds(stop - header.begin) for stop in (stream.position, end))
                log.warning("%s: truncated: the audio ends at %.2f s of %.2f s", stream.name, found, promised)


def _find_runs(stream: ByteStream, header: _WavHeader | None) -> Iterator[_Run]:
    """Look for each run only once the last has been used. WAV files may follow each other, as after `cat`."""
    while header:
        yield header, header.begin, header.end
        stream.advance_to(header.end)
        if len(following := stream.peek(9)) < 9:
            return
        chunk = _CHUNK.match(following)
        if chunk and header.end + 8 + int.from_bytes(chunk[1], "little") <= header.riff_end:
            stream.advance_to(header.riff_end)
        elif not _APPENDED.match(following):
            yield header, header.end, _ENDLESS
            return
        if stream.peek(1) == b"\0":  # pads an odd length
            stream.read(1)
        header = _peek_header(stream)


def _peek_header(stream: ByteStream) -> _WavHeader | None:
    riff = stream.peek(12)
    if not _SIGNATURE.match(riff):
        return None
    riff_size, long_size, layout, offset = int.from_bytes(riff[4:8], "little"), None, None, 12
    for _ in range(MAX_HEADER_CHUNKS):
        if offset > MAX_HEADER_BYTES:
            break
        try:
            name, size = struct.unpack("<4sI", stream.peek(8, offset))
            offset += 8
            if name == b"ds64":
                riff_size, long_size = struct.unpack("<QQ", stream.peek(16, offset))
            elif name == b"fmt ":
                layout = _parse_layout(stream.peek(min(size, 26), offset))
                if layout is None:
                    return None
        except struct.error:
            raise KaeError(f"{stream.name}: damaged WAV file: its header ends before any audio") from None
        if name == b"data" and layout:
            begin = stream.position + offset
            if long_size is not None:
                end = min(begin + long_size, _ENDLESS)
            else:
                end = _ENDLESS if any(size in sizes for sizes in _PLACEHOLDERS) else begin + size
            return _WavHeader(*layout, begin, end, stream.position + 8 + riff_size)
        offset += size + size % 2
    return None


def _parse_layout(chunk: bytes) -> tuple[int, int, int, int] | None:
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", chunk)
    if tag == _EXTENSIBLE:
        (tag,) = struct.unpack_from("<H", chunk, 24)
    width = (bits + 7) // 8
    plain = rate and channels and frame_bytes == channels * width and (tag, width) in _DEPTHS
    return (tag, channels, rate, width) if plain else None


def _decode(data: memoryview, header: _WavHeader) -> Floats:
    if header.tag in (_A_LAW, _MU_LAW):
        return _expansion_table(header.tag)[np.frombuffer(data, np.uint8)]
    if header.width == 3:
        # Overlapping 32-bit words, each with a sample in its upper three bytes.
        return np.ndarray(len(data) // 3, "<i4", b"\0" + data, strides=(3,)) & -256
    return np.frombuffer(data, _NUMBER_TYPES[header.tag, header.width])


@cache
def _expansion_table(tag: int) -> Floats:
    import soundfile

    codes, subtype = io.BytesIO(bytes(range(256))), "ALAW" if tag == _A_LAW else "ULAW"
    return soundfile.read(codes, dtype="int16", format="RAW", subtype=subtype, samplerate=8000, channels=1)[0]
