"""Bare streams, such as MP3, which have no timestamps: finds their holes, and how many frames each has swallowed."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from kae.audio.bytestream import ByteStream
from kae.audio.frames import FRAME_BYTES, is_one_frame
from kae.messages import log

FORMATS = {"mp3", "aac", "ac3", "eac3", "dts", "amr"}

_CHAIN = 3  # frames in a row, which garbage does not produce by chance
_TRIAL_PACKETS = 64
_PADDING_BYTES = 2  # by which frames differ at a constant bit rate
_FEW_FRAMES = 8  # a fifth of a second, which may be estimated
_HARMLESS_BYTES = 8192  # a header frame, padding, or the half of a frame at which a capture began or ended
_TAG = re.compile(rb"ID3|TAG|APETAGEX|LYRICSBEGIN")
_STATED_FRAMES = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17](....)|VBRI.{10}(....)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Hole:
    begin: int
    size: int
    frames: int | None  # None unless the bytes around it tell


class _Frame(NamedTuple):
    begin: int
    end: int
    packet: Any


class BareStream:
    def __init__(self, stream: ByteStream, format_name: str, read_again: Callable[[], Iterable[Any]]) -> None:
        """`read_again` gives a file's packets from the start."""
        self._stream = stream
        self._format = format_name
        self._read_again = read_again
        self._begin = 0
        while (tag := stream.recall(self._begin, 10)).startswith(b"ID3"):
            self._begin += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
        total = _STATED_FRAMES.search(stream.recall(self._begin, _HARMLESS_BYTES)) if format_name == "mp3" else None
        self._stated_frames = int.from_bytes(total[1] or total[2], "big") if total else None

    def packets(self, packets: Iterable[Any]) -> Iterator[tuple[int | None, Any]]:
        """Each packet that is a frame, after the number of frames lost before it. That is None if it is unknown."""
        end = None
        for hole, frame in self._with_holes(packets):
            if end is None and hole is None and frame.begin - self._begin > _HARMLESS_BYTES:
                log.warning("%s: damaged: times count from byte %d, where audio begins", self._stream.name, frame.begin)
            end = frame.end
            if hole is None:
                yield 0, frame.packet
            else:
                yield self._lost_by_total.get(hole.begin) if hole.frames is None else hole.frames, frame.packet
        if end and len(rest := self._stream.recall(end, _HARMLESS_BYTES)) == _HARMLESS_BYTES and not _TAG.match(rest):
            log.warning("%s: damaged: from byte %d on it holds no audio", self._stream.name, end)

    def _with_holes(self, packets: Iterable[Any]) -> Iterator[tuple[_Hole | None, _Frame]]:
        end = None
        sizes = _Sizes()
        for frame in self._frames(packet for packet in packets if packet.size):
            hole = None
            if end is None and self._stated_frames and frame.begin - self._begin > _HARMLESS_BYTES:
                hole = _Hole(self._begin, frame.begin - self._begin, None)
            elif end is not None and frame.begin != end:
                skipped, size = self._stream.recall(end, 16), frame.begin - end
                if _TAG.match(skipped):  # files were joined here
                    sizes = _Sizes()
                else:
                    hole = _Hole(end, size, sizes.frames_in(size, frame.packet.size, skipped.startswith(bytes(8))))
            sizes.add(frame.packet.size)
            end = frame.end
            yield hole, frame

    def _frames(self, packets: Iterator[Any]) -> Iterator[_Frame]:
        """Leave out the packets that FFmpeg makes of garbage."""
        trial = []
        for packet in islice(packets, _TRIAL_PACKETS if self._format in FRAME_BYTES else 0):
            trial.append(packet)
            if is_one_frame(bytes(packet), self._format):
                break
        else:  # a variant whose frames are not known here
            yield from (_Frame(0, 0, packet) for packet in chain(trial, packets))
            return
        on_probation: list[_Frame] = []
        end, trusted = None, True
        for packet in chain(trial[-1:], packets):
            if not is_one_frame(data := bytes(packet), self._format):
                continue
            begin = packet.pos
            if self._format == "aac":  # whose positions leave out the bytes that FFmpeg has skipped
                begin = self._stream.find(data, max(begin, end or 0))
                begin = self._stream.position if begin is None else begin
            if end is not None and begin != end:
                on_probation, trusted = [], False
            end = begin + packet.size
            on_probation.append(_Frame(begin, end, packet))
            if trusted := trusted or len(on_probation) == _CHAIN:
                yield from on_probation
                on_probation = []

    @cached_property
    def _lost_by_total(self) -> dict[int, int]:
        """Most MP3 files state their number of frames. What they lack of it lies in the holes, if the end is whole."""
        if self._stream.size is None or not self._stated_frames:
            return {}
        end, found, unknown = 0, 0, []
        for hole, frame in self._with_holes(self._read_again()):
            end, found = frame.end, found + 1
            if hole and hole.frames is None:
                unknown.append(hole)
            elif hole:
                found += hole.frames or 0
        after = self._stream.recall(end, 16)
        lost = self._stated_frames - found
        if (after and not _TAG.match(after)) or lost < 0 or (len(unknown) > 1 and lost > _FEW_FRAMES):
            return {}
        lost_bytes = sum(hole.size for hole in unknown)
        return {hole.begin: round(lost * hole.size / lost_bytes) for hole in unknown}


class _Sizes:
    """Of the frames so far, in bytes."""

    def __init__(self) -> None:
        self._count = self._sum = self._last = self._most = 0
        self._least = math.inf

    def add(self, size: int) -> None:
        self._count, self._sum, self._last = self._count + 1, self._sum + size, size
        self._least, self._most = min(self._least, size), max(self._most, size)

    def frames_in(self, hole: int, following: int, zeroed: bool) -> int | None:
        """Only bytes that were overwritten can be measured, and not those that are gone."""
        spread = max(self._most, following) - min(self._least, following)
        if spread <= _PADDING_BYTES:
            # At a constant bit rate, the frames after an overwritten stretch are still in step with those before it.
            mean = self._sum / self._count
            frames = round(hole / mean)
            if frames and abs(hole - frames * mean) <= spread * (1 + frames / self._count):
                return frames
        if zeroed and hole <= _FEW_FRAMES * min(self._last, following):
            return round(2 * hole / (self._last + following))
        return None
