"""Intact FLAC and Ogg Vorbis files through libsndfile, which starts much sooner than FFmpeg."""

import os
from collections.abc import Iterator
from contextlib import ExitStack

import soundfile

from kae.audio.decoder import BLOCK_SAMPLES, AudioInfo, Piece
from kae.audio.sources import ByteStream

_LONGEST_OGG_PAGE = 65307
_OGG_PAGE_START = b"OggS\0"
_OGG_SERIAL = slice(14, 18)
_OGG_LAST_PAGE = 4
_UNKNOWN_FRAMES = 1 << 62


def open_sndfile(stream: ByteStream, cleanup: ExitStack) -> "SndfileDecoder | None":
    """None for a file that libsndfile might read only in part."""
    if stream.peek(4) == b"OggS" and not _is_one_whole_ogg_stream(stream):
        return None
    try:
        sound = cleanup.enter_context(soundfile.SoundFile(os.dup(stream.descriptor)))
    except soundfile.LibsndfileError:
        return None
    usable = sound.subtype != "OPUS" and 0 < sound.frames < _UNKNOWN_FRAMES
    return SndfileDecoder(sound, stream, cleanup) if usable else None


class SndfileDecoder:
    def __init__(self, sound: soundfile.SoundFile, stream: ByteStream, cleanup: ExitStack) -> None:
        self._sound = sound
        self._stream = stream
        self._cleanup = cleanup
        self.info = AudioInfo(sound.samplerate, sound.channels, sound.frames / sound.samplerate)

    def pieces(self, start: int) -> Iterator[Piece]:
        sound, rate = self._sound, self.info.rate
        number_type = "int16" if sound.subtype == "PCM_16" else "float32"
        position = start * rate
        try:
            if 0 < position < sound.frames:
                sound.seek(position)
            while position < sound.frames:
                wanted = min(BLOCK_SAMPLES // sound.channels, sound.frames - position)
                block = sound.read(wanted, number_type, always_2d=True)
                if len(block) < wanted:
                    break
                position += wanted
                yield rate, block
        except soundfile.LibsndfileError:
            pass
        if position < sound.frames:
            yield from self._salvage(position)

    def _salvage(self, position: int) -> Iterator[Piece]:
        """libsndfile gives up at damage. FFmpeg reads past it, and says what is missing."""
        from kae.audio.ffmpeg import FfmpegDecoder

        for rate, block in FfmpegDecoder(self._stream, 0, self._cleanup).pieces(0):
            yield rate, block[position:]
            position = max(0, position - len(block))


def _is_one_whole_ogg_stream(stream: ByteStream) -> bool:
    """Of a chain of streams, as radio recordings are, libsndfile reads the first and says nothing."""
    tail = stream.peek(_LONGEST_OGG_PAGE, max(0, (stream.size or 0) - _LONGEST_OGG_PAGE))
    page = tail[tail.rfind(_OGG_PAGE_START) :]
    return page[_OGG_SERIAL] == stream.peek(_OGG_SERIAL.stop)[_OGG_SERIAL] != b"" and bool(page[5] & _OGG_LAST_PAGE)
