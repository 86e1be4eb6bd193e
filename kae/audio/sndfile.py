"""FLAC and Ogg Vorbis files through libsndfile, which starts much sooner than FFmpeg and seeks to the sample."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import soundfile

from kae.arrays import Floats
from kae.audio import ogg, time_reference
from kae.audio.bytestream import ByteStream
from kae.audio.decoder import BLOCK_SAMPLES, AudioInfo, Depth, Piece, without_first

_UNKNOWN_FRAMES = 1 << 62
_WHOLE_OGG_SAMPLES = 1 << 22
_DEPTHS: dict[str, Depth] = {"PCM_S8": "PCM_U8", "PCM_16": "PCM_16", "PCM_24": "PCM_24"}


def open_sndfile(stream: ByteStream, cleanup: ExitStack) -> SndfileDecoder | None:
    try:
        if stream.descriptor is not None:
            os.lseek(stream.descriptor, 0, os.SEEK_SET)
        source = stream.as_file() if stream.descriptor is None else os.dup(stream.descriptor)
        sound = cleanup.enter_context(soundfile.SoundFile(source))
    except soundfile.LibsndfileError:
        return None
    # Beyond stereo, libsndfile leaves Vorbis channels in their own order. FFmpeg gives them in that of WAV.
    in_order = sound.format != "OGG" or sound.channels <= 2
    usable = in_order and sound.subtype != "OPUS" and 0 < sound.frames < _UNKNOWN_FRAMES
    return SndfileDecoder(sound, stream, cleanup) if usable else None


class SndfileDecoder:
    def __init__(self, sound: soundfile.SoundFile, stream: ByteStream, cleanup: ExitStack) -> None:
        self._sound = sound
        self._stream = stream
        self._cleanup = cleanup
        first_sample = time_reference.in_ogg(stream) if sound.format == "OGG" else time_reference.in_flac(stream)
        self.info = AudioInfo(
            sound.samplerate,
            sound.channels,
            sound.frames / sound.samplerate,
            time_reference=None if first_sample is None else first_sample / sound.samplerate,
            depth=_DEPTHS.get(sound.subtype, "FLOAT"),
        )

    def pieces(self, start: int) -> Iterator[Piece]:
        sound, rate = self._sound, self.info.rate
        position = start * rate
        with suppress(soundfile.LibsndfileError):
            for block in self._blocks(position):
                position += len(block)
                yield rate, block
        if position < sound.frames:
            # libsndfile gives up at damage. FFmpeg reads past it, and says what is missing.
            from kae.audio.ffmpeg import FfmpegDecoder

            yield from without_first(position / rate, FfmpegDecoder(self._stream, 0, self._cleanup).pieces(0))

    def _blocks(self, first: int) -> Iterator[Floats]:
        sound = self._sound
        step = BLOCK_SAMPLES // sound.channels
        if sound.format == "OGG" and not first:
            # A hole in an Ogg file shows only in the total, so read it in one piece. A long one is left to
            # FFmpeg, which is then no slower.
            if sound.frames * sound.channels > _WHOLE_OGG_SAMPLES:
                return
            step = sound.frames
        elif sound.format == "OGG" and not ogg.is_intact(self._stream):
            return
        if 0 < first < sound.frames:
            sound.seek(first)
        for position in range(first, sound.frames, step):
            wanted = min(step, sound.frames - position)
            block = sound.read(wanted, "int16" if sound.subtype == "PCM_16" else "float32", always_2d=True)
            if len(block) < wanted:
                return
            yield block
