"""Chooses the decoder for a file."""

import logging
from contextlib import ExitStack

from kae.audio import ogg
from kae.audio.bytestream import ByteStream
from kae.audio.decoder import Decoder
from kae.audio.sources import seekable_if_needed
from kae.audio.wav import open_wav
from kae.errors import KaeError

log = logging.getLogger(__name__)


def open_decoder(stream: ByteStream, track: int | None, cleanup: ExitStack) -> Decoder:
    """FFmpeg reads everything; the others are quicker or more thorough on some common files."""
    track = track or 0
    signature = stream.peek(4)
    if not signature:
        raise KaeError(f"{stream.name}: is empty")
    if track == 0 and (wav := open_wav(stream)):
        return wav
    if signature == b"OggS" and stream.size is not None:
        if not ogg.is_finished(stream):
            log.warning("%s: truncated: its Ogg stream has no end", stream.name)
        if len(links := ogg.find_links(stream)) > 1:
            return ogg.ChainDecoder(stream, links, track)
    if track == 0 and signature in (b"fLaC", b"OggS") and stream.size is not None:
        from kae.audio.sndfile import open_sndfile

        if sound := open_sndfile(stream, cleanup):
            return sound
    from kae.audio.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(cleanup.enter_context(seekable_if_needed(stream)), track, cleanup)
