"""Video and compressed audio through FFmpeg, laid out on the file's own timeline."""

import logging
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import av
import numpy as np

from kae.audio.bytestream import ByteStream
from kae.audio.conditioner import check_format
from kae.audio.decoder import BLOCK_SAMPLES, AudioInfo, Piece
from kae.errors import KaeError

log = logging.getLogger(__name__)

MAX_GAP_SECONDS = 3600  # a longer jump in the timestamps is a reset of the clock
MAX_MISSING_SECONDS = 24 * 3600

_JITTER = 0.03  # containers round timestamps, so smaller differences mean nothing
_MAX_OVERLAP = 0.5  # a longer step back is a reset of the clock, as where two files were joined
_CODEC_DELAY = 0.25  # encoders add up to this much at either end
_SEEK_MARGIN = 2  # codecs need some audio to settle after a seek
_LIVE_SECONDS = 0.1
# These have no timestamps of their own, and unless a tag gives their length it is estimated from the bit rate.
_BARE_FORMATS = {"mp3", "aac", "ac3", "eac3", "dts", "amr"}
_NUMBER_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "flt": "f4", "dbl": "f8", "s64": "i8"}
# Before version 19, PyAV refuses tags that are not UTF-8 unless it is told otherwise. Since then it cannot be told.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class FfmpegDecoder:
    def __init__(self, stream: ByteStream, track: int, cleanup: ExitStack, *, seekable: bool = True) -> None:
        self._name = stream.name
        self._size = stream.size if seekable else None
        self._container = container = cleanup.enter_context(_open_container(stream, self._size is not None))
        tracks = container.streams.audio
        if not tracks:
            raise KaeError(f"{self._name}: has no audio track")
        if not 0 <= track < len(tracks):
            raise KaeError(f"{self._name}: has no audio track {track}; it has {len(tracks)}, counted from 0")
        self._track = tracks[track]
        codec = self._track.codec_context
        if codec is None or not codec.sample_rate:
            raise KaeError(f"{self._name}: its audio is damaged, or in a codec that FFmpeg cannot decode")
        cover_art = av.stream.Disposition.attached_pic
        video = next((video for video in container.streams.video if not video.disposition & cover_art), None)
        self._origin = self._find_origin(video)
        self._damaged = False
        tags = (part.metadata for part in (container, *container.streams))
        frame_rate = (video.guessed_rate or video.average_rate) if video else None
        self.info = AudioInfo(
            codec.sample_rate,
            codec.layout.nb_channels,
            None if self._size is None else self._stated_duration(),
            Fraction(frame_rate.numerator, frame_rate.denominator) if frame_rate else None,
            next((value for found in tags for key, value in found.items() if key.lower() == "timecode"), None),
        )

    def pieces(self, start: int) -> Iterator[Piece]:
        bare = self._container.format.name in _BARE_FORMATS
        sought = start > _SEEK_MARGIN and not bare and self._seek(start - _SEEK_MARGIN)
        now = float(start) if sought else 0.0
        missing, first_missing = 0.0, 0.0
        for time, rate, block in self._runs(timed=not bare):
            if time - now > 1 / rate:
                if time - now > (_JITTER if now else _CODEC_DELAY) and time > start:
                    first_missing = first_missing if missing else now
                    missing += time - now
                if missing > MAX_MISSING_SECONDS:
                    raise KaeError(f"{self._name}: its gaps pass the limit of {MAX_MISSING_SECONDS // 3600} hours")
                yield from _silence(round((time - max(now, start)) * rate), rate, block.shape[1])
            if len(kept := block[max(0, round((max(now, start) - time) * rate)) :]):
                yield rate, kept
            now = max(now, time + len(block) / rate)
        if missing:
            log.warning(
                "%s: %.2f s of audio are missing, first at %.2f s, and count as silence",
                *(self._name, missing, first_missing),
            )
        self._report_end(now, bare)

    def _runs(self, timed: bool) -> Iterator[tuple[float, int, np.ndarray]]:
        """Gather the codec's small frames into unbroken blocks, each with its time and rate."""
        tick = float(self._track.time_base)
        origin = self._origin if timed else None
        fifo, shape = av.AudioFifo(), None
        begin = now = 0.0
        room = 0
        for frame in self._frames():
            rate, stamp = frame.sample_rate, frame.pts
            jump = 0.0
            if timed and stamp is not None:
                origin = stamp * tick if origin is None else origin
                jump = stamp * tick - origin - now
                if shape and not -_MAX_OVERLAP < jump < MAX_GAP_SECONDS:
                    origin, jump = origin + jump, 0.0
                elif shape and -_JITTER < jump < _JITTER:
                    jump = 0.0
            found = (rate, frame.layout, frame.format.name)
            if jump or room <= 0 or found != shape:
                if shape and fifo.samples:
                    yield begin, shape[0], _as_array(fifo.read())
                if found != shape:
                    check_format(rate, frame.layout.nb_channels, self._name)
                    fifo, shape = av.AudioFifo(), found
                begin = now = now + jump
                room = int(rate * _LIVE_SECONDS) if self._size is None else BLOCK_SAMPLES // frame.layout.nb_channels
            frame.pts = None  # or the queue would insist on unbroken timestamps
            fifo.write(frame)
            room -= frame.samples
            now += frame.samples / rate
        if shape and fifo.samples:
            yield begin, shape[0], _as_array(fifo.read())

    def _frames(self) -> Iterator[Any]:
        decode = self._track.codec_context.decode
        for other in self._container.streams:
            if other.index != self._track.index:
                other.discard = av.stream.Discard.all
        try:
            for packet in self._container.demux(self._track):
                try:
                    yield from decode(packet)
                except av.FFmpegError:
                    self._damaged = True
        except (av.FFmpegError, IndexError):  # PyAV raises the latter where a stream appears midway
            self._damaged = True

    def _seek(self, seconds: int) -> bool:
        self._origin = self._start_of(self._track) if self._origin is None else self._origin
        try:
            self._container.seek(int((self._origin + seconds) / self._track.time_base), stream=self._track)
        except av.FFmpegError:
            return False
        return True

    def _find_origin(self, video: Any) -> float | None:
        """The timestamp that a player shows as 0. For a lone audio track, None: its first sample."""
        if video is None and len(self._container.streams.audio) == 1:
            return None
        earliest = max(0.0, (self._container.start_time or 0) / av.time_base)
        if video is not None and abs(self._start_of(video) - earliest) < _CODEC_DELAY:
            return self._start_of(video)
        return earliest

    def _stated_duration(self) -> float | None:
        if self._track.duration:
            lead = 0.0 if self._origin is None else self._start_of(self._track) - self._origin
            return lead + float(self._track.duration * self._track.time_base)
        if not self._container.duration:
            return None
        # That is the longest stream's, perhaps the picture's. Matroska gives each track's own in a tag.
        tag = re.fullmatch(r"(\d{1,4}):(\d\d):(\d\d\.\d+)", self._track.metadata.get("DURATION", ""))
        own = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) if tag else math.inf
        return float(min(self._container.duration / av.time_base, own or math.inf))

    def _report_end(self, end: float, bare: bool) -> None:
        stated = self.info.duration or 0.0
        estimated = bare and stated * (self._track.bit_rate or 0) / 8 < 1.02 * (self._size or 0)
        if not end and (self._damaged or stated):
            raise KaeError(f"{self._name}: none of its audio can be decoded")
        if end < stated - _CODEC_DELAY and not estimated:
            log.warning("%s: truncated: the audio ends at %.2f s of %.2f s", self._name, end, stated)
        elif self._damaged:
            log.warning("%s: damaged: some of its audio cannot be decoded", self._name)

    @staticmethod
    def _start_of(track: Any) -> float:
        return float((track.start_time or 0) * track.time_base)


def _open_container(stream: ByteStream, seekable: bool) -> Any:
    # FFmpeg gets the bytes and no name. So the content alone decides the format, and a playlist can open nothing.
    options = {"protocol_whitelist": "fd"}
    if not seekable:
        source: Any = SimpleNamespace(read=stream.read)
        options["analyzeduration"] = str(av.time_base // 2)
    elif stream.descriptor is None:
        source = stream.as_file()
    else:
        source = "fd:"
        options["fd"] = str(stream.descriptor)
        os.lseek(stream.descriptor, 0, os.SEEK_SET)
    try:
        return av.open(source, "r", container_options=options, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise KaeError(f"{stream.name}: not audio or video, or too damaged to read ({error.strerror})") from error


def _as_array(frame: Any) -> np.ndarray:
    channels, number_type = frame.layout.nb_channels, _NUMBER_TYPES[frame.format.packed.name]
    if frame.format.is_planar:
        planes: Iterator[Any] = (av.audio.plane.AudioPlane(frame, index) for index in range(channels))
        return np.stack([np.frombuffer(plane, number_type, frame.samples) for plane in planes]).T
    return np.frombuffer(frame.planes[0], number_type, frame.samples * channels).reshape(-1, channels)


def _silence(frames: int, rate: int, channels: int) -> Iterator[Piece]:
    step = BLOCK_SAMPLES // channels
    for done in range(0, frames, step):
        yield rate, np.zeros((min(step, frames - done), channels), np.float32)
