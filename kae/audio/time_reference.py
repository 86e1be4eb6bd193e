"""The number of samples from midnight to a recording's first, where WAV, FLAC and Ogg files state it."""

import re
import struct

from kae.audio.bytestream import ByteStream

_PLACE_IN_BEXT = 338
_MOST_BLOCKS = 1000
_COMMENT_BYTES = 1 << 16
_COMMENT = re.compile(rb"(...\0)(time_?reference=)(\d{1,20})", re.IGNORECASE | re.DOTALL)
_FLAC_APPLICATION, _FLAC_COMMENTS = 2, 4


def wav_chunk(stream: ByteStream, wanted: bytes) -> tuple[int, int] | None:
    """The offset and size of its content. Only in a file can it be found after the audio."""
    offset, long_size = 12, None
    for _ in range(_MOST_BLOCKS):
        if len(head := stream.peek(8, offset)) < 8:
            break
        name, size = struct.unpack("<4sI", head)
        if name == wanted:
            return offset + 8, size
        if name == b"ds64":
            long_size = int.from_bytes(stream.peek(8, offset + 16), "little")
        elif name == b"data":
            if stream.size is None:
                break
            size = long_size or size
        offset += 8 + size + size % 2
    return None


def in_wav(stream: ByteStream) -> int | None:
    return _in_bext(stream, *place) if (place := wav_chunk(stream, b"bext")) else None


def in_flac(stream: ByteStream) -> int | None:
    """From a comment, or from the WAV chunks that `flac --keep-foreign-metadata` keeps."""
    offset = 4
    for _ in range(_MOST_BLOCKS):
        if len(head := stream.peek(12, offset)) < 12:
            break
        is_last, kind, size = *divmod(head[0], 128), int.from_bytes(head[1:4], "big")
        if kind == _FLAC_APPLICATION and head[4:] == b"riffbext":
            return _in_bext(stream, offset + 16, size - 12)
        if kind == _FLAC_COMMENTS and (found := _in_comments(stream.peek(size, offset + 4))) is not None:
            return found
        if is_last:
            break
        offset += 4 + size
    return None


def in_ogg(stream: ByteStream) -> int | None:
    return _in_comments(stream.peek(_COMMENT_BYTES))


def _in_bext(stream: ByteStream, offset: int, size: int) -> int | None:
    return int.from_bytes(stream.peek(8, offset + _PLACE_IN_BEXT), "little") if size >= _PLACE_IN_BEXT + 8 else None


def _in_comments(data: bytes) -> int | None:
    """A comment follows its length, and the next one's length may look like a digit."""
    if (start := data.lower().find(b"reference=")) < 0 or not (found := _COMMENT.search(data, max(0, start - 9))):
        return None
    digits = found[3][: max(0, int.from_bytes(found[1], "little") - len(found[2]))]
    return int(digits) if digits else None
