"""Chooses the decoder for a file."""

from contextlib import ExitStack

from kae.audio import ogg
from kae.audio.bytestream import ByteStream
from kae.audio.decoder import AudioDecoder
from kae.audio.mp4 import with_holes_bridged
from kae.audio.sources import seekable_if_needed
from kae.audio.wav import open_wav
from kae.errors import KaeError


def open_decoder(stream: ByteStream, track: int | None, cleanup: ExitStack) -> AudioDecoder:
    """FFmpeg reads everything; the others are quicker or more thorough on some common files."""
    signature = stream.peek(4)
    if not signature:
        raise KaeError(f"{stream.name}: is empty")
    if not track and (wav := open_wav(stream)):
        return wav
    is_plain = signature == b"fLaC"
    if signature == b"OggS" and stream.size is not None:
        if len(links := ogg.checked_links(stream)) > 1:
            return ogg.ChainDecoder(links, track)
        is_plain = len(ogg.serial_numbers(stream)) == 1
    if not track and is_plain and stream.size is not None:
        from kae.audio.sndfile import open_sndfile

        if sound := open_sndfile(stream, cleanup):
            return sound
    from kae.audio.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(with_holes_bridged(cleanup.enter_context(seekable_if_needed(stream))), track, cleanup)
