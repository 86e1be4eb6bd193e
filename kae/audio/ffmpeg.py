"""Video and compressed audio through FFmpeg, laid out on the file's own timeline."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from typing import Any

import av

from kae.audio import bare
from kae.audio.bytestream import ByteStream
from kae.audio.container import Container
from kae.audio.decoder import BLOCK_SAMPLES, AudioInfo, Depth, Piece, lost_times, silence
from kae.audio.ending import DecodeHistory, has_lost_bytes, has_more_after
from kae.audio.runs import JITTER, Gatherer, TimedBlock, side_by_side
from kae.audio.tracks import choose_tracks
from kae.errors import KaeError
from kae.messages import log

MAX_GAP_SECONDS = 3600  # a longer jump is a reset of the clock, unless the stated length has room for it
MAX_MISSING_SECONDS = 24 * 3600

_CODEC_DELAY = 0.25  # encoders add up to this much at either end
_SEEK_MARGIN = 2  # codecs need some audio to settle after a seek
_INTERLEAVING_SECONDS = 2
_WRAPPING_CLOCKS = {"mpegts", "mpeg"}  # FFmpeg gives the times before a wrap as negative
_DEPTHS: dict[str, Depth] = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_24", "dbl": "DOUBLE"}


class FfmpegDecoder:
    def __init__(self, stream: ByteStream, track: int | None, cleanup: ExitStack, *, seekable: bool = True) -> None:
        self._stream = stream
        self._name = stream.name
        self._size = stream.size if seekable else None
        self._container = cleanup.enter_context(closing(Container(stream, self._size is not None)))
        self._input = container = self._container.input
        self._bare = container.format.name in bare.FORMATS
        self._tracks = choose_tracks(container, track, self._name)
        self._track = self._tracks[0]
        codec = self._track.codec_context
        video = picture_of(container)
        self._progress = DecodeHistory()
        self._is_alone = video is None and len(container.streams.audio) == 1
        self._origin = None if self._is_alone else origin_of(container)  # a lone track counts from its first sample
        first_sample = self._tag("time_reference") or ""
        self.info = AudioInfo(
            codec.sample_rate,
            codec.layout.nb_channels * len(self._tracks),
            None if self._size is None else self._stated_duration(),
            frame_rate_of(video) if video else None,
            self._tag("timecode"),
            int(first_sample) / codec.sample_rate if re.fullmatch(r"\d{1,20}", first_sample) else None,
            "PCM_32" if re.match("pcm_[su]32", codec.name) else _DEPTHS.get(codec.format.packed.name, "FLOAT"),
            len(container.streams.audio),
        )

    def pieces(self, start: int) -> Iterator[Piece]:
        if has_lost_bytes(self._stream):
            raise lost_times(self._name)
        sought = start > _SEEK_MARGIN and not self._bare and self._seek(start - _SEEK_MARGIN)
        now = float(start) if sought else 0.0
        missing, first_missing = 0.0, 0.0
        for time, rate, block in self._runs():
            if time - now > 1 / rate:
                if time - now > (JITTER if now else _CODEC_DELAY) and time > start:
                    first_missing = first_missing if missing else now
                    missing += time - now
                if missing > MAX_MISSING_SECONDS:
                    raise KaeError(f"{self._name}: its gaps pass the limit of {MAX_MISSING_SECONDS // 3600} hours")
                gap, step = round((time - max(now, start)) * rate), BLOCK_SAMPLES // block.shape[1]
                for done in range(0, gap, step):
                    yield rate, silence(min(step, gap - done), block.shape[1], block.dtype)
            if len(kept := block[max(0, round((max(now, start) - time) * rate)) :]):
                yield rate, kept
            now = max(now, time + len(block) / rate)
        if missing:
            log.warning(
                "%s: %.2f s of audio are missing, first at %.2f s, and count as silence",
                *(self._name, missing, first_missing),
            )
        self._report_end(now, gaps_reported=bool(missing))

    def _runs(self) -> Iterator[TimedBlock]:
        if len(self._tracks) > 1:
            return side_by_side(self._runs_by_track(), len(self._tracks), self.info.rate)
        return (run for _, run in self._runs_by_track())

    def _runs_by_track(self) -> Iterator[tuple[int, TimedBlock]]:
        numbers = {track.index: number for number, track in enumerate(self._tracks)}
        codecs = [track.codec_context for track in self._tracks]
        stated = 0.0 if self._input.format.name in _WRAPPING_CLOCKS else self.info.duration or 0.0
        max_gap = max(MAX_GAP_SECONDS, stated)
        gatherers = [
            Gatherer(self._name, None if self._bare else _tick(track), self._origin, max_gap, self._size is None)
            for track in self._tracks
        ]
        lost_frames = 0
        for lost_before, packet in self._packets():
            number = numbers[packet.stream.index]  # before PyAV 19, `stream_index` is 0 in the last, empty packet
            if lost_before is None:
                raise lost_times(self._name, gatherers[number].now)
            lost_frames += lost_before
            try:
                frames = codecs[number].decode(packet)
            except av.FFmpegError:
                self._progress.failed(bytes(packet))
                lost_frames += 1
                continue
            self._progress.succeeded(packet.pos, packet.size)
            for frame in frames:
                lost_samples = lost_frames and lost_frames * max(frame.samples, codecs[number].frame_size)
                for run in gatherers[number].add(frame, lost_samples):
                    # A track that has ended still holds its last samples.
                    for other, gatherer in enumerate(gatherers):
                        if gatherer.now < run.time - _INTERLEAVING_SECONDS:
                            yield from ((other, rest) for rest in gatherer.finish())
                    yield number, run
                lost_frames = 0
        for number, gatherer in enumerate(gatherers):
            yield from ((number, run) for run in gatherer.finish())

    def _packets(self) -> Iterator[tuple[int | None, Any]]:
        packets = self._container.packets(self._tracks)
        if self._bare:
            return bare.BareStream(self._stream, self._input.format.name, self._packets_again).packets(packets)
        return ((0, packet) for packet in packets)

    def _packets_again(self) -> Iterator[Any]:
        with closing(Container(self._stream.part(0, self._size or 0), seekable=True)) as container:
            yield from container.packets(container.input.streams.audio[:1])

    def _seek(self, seconds: int) -> bool:
        self._origin = _start_of(self._track) if self._origin is None else self._origin
        try:
            self._input.seek(int((self._origin + seconds) / _tick(self._track)), stream=self._track)
        except av.FFmpegError:
            return False
        return True

    def _tag(self, name: str) -> str | None:
        tags = (part.metadata for part in (self._input, *self._input.streams))
        return next((value for found in tags for key, value in found.items() if key.lower() == name), None)

    def _stated_duration(self) -> float | None:
        if all(track.duration for track in self._tracks):
            return max(self._lead(track) + float(track.duration * _fraction(track.time_base)) for track in self._tracks)
        if not self._input.duration:
            return None
        # That is the longest stream's, perhaps the picture's. Matroska gives each track's own in a tag.
        tag = re.fullmatch(r"(\d{1,4}):(\d\d):(\d\d\.\d+)", self._track.metadata.get("DURATION", ""))
        own = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) if tag else math.inf
        return float(min(self._input.duration / av.time_base, own or math.inf))

    def _lead(self, track: Any) -> float:
        return 0.0 if self._origin is None else _start_of(track) - self._origin

    def _has_lost_its_place(self, end: float, is_short: bool) -> bool:
        if self._input.format.name.startswith("mov"):
            return self._progress.ends_in_garbage
        may_have_given_up = is_short and self._is_alone and not self._bare
        return may_have_given_up and has_more_after(self._stream, self._progress.decoded_to, end)

    def _report_end(self, end: float, gaps_reported: bool) -> None:
        stated, damaged = self.info.duration or 0.0, self._progress.damaged or self._container.damaged
        # Unless a tag gives a bare stream's length, it is estimated from the bit rate.
        estimated = self._bare and stated * (self._track.codec_context.bit_rate or 0) / 8 < 1.02 * (self._size or 0)
        if not end and (damaged or stated):
            raise KaeError(f"{self._name}: none of its audio can be decoded")
        is_short = end < stated - _CODEC_DELAY and not estimated
        if self._has_lost_its_place(end, is_short):
            raise lost_times(self._name)
        if is_short:
            log.warning("%s: truncated: the audio ends at %.2f s of %.2f s", self._name, end, stated)
        elif damaged and not gaps_reported:
            log.warning("%s: damaged: some of its audio cannot be decoded", self._name)


def picture_of(container: Any) -> Any:
    """Its first video track that is no cover art, or None."""
    cover_art = av.stream.Disposition.attached_pic
    return next((video for video in container.streams.video if not video.disposition & cover_art), None)


def frame_rate_of(video: Any) -> Fraction | None:
    return _fraction(rate) if (rate := video.guessed_rate or video.average_rate) else None


def origin_of(container: Any) -> float:
    """The timestamp that a player shows as 0."""
    earliest, video = float((container.start_time or 0) / av.time_base), picture_of(container)
    if container.format.name not in _WRAPPING_CLOCKS:
        earliest = max(0.0, earliest)
    return _start_of(video) if video is not None and abs(_start_of(video) - earliest) < _CODEC_DELAY else earliest


def _fraction(rational: Any) -> Fraction:
    """PyAV 19 has a type of its own for these."""
    return Fraction(rational.numerator, rational.denominator)


def _tick(track: Any) -> float:
    return float(_fraction(track.time_base))


def _start_of(track: Any) -> float:
    return float(track.start_time * _fraction(track.time_base)) if track.start_time else 0.0
