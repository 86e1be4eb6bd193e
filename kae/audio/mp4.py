"""Holes in fragmented MP4 files, as screen recorders write them. FFmpeg takes the first for the end of the file."""

import re
import struct
from bisect import bisect_right

from kae.audio.bytestream import ByteStream

_FRAGMENT = b"moof\0\0\0\x10mfhd"
_BOX_TYPE = re.compile(rb"[a-z0-9 ]{4}")
_MOST_BOXES = 1 << 22
_HEADER_BYTES = 8


def with_holes_bridged(stream: ByteStream) -> ByteStream:
    """The file, with the box before each hole stretched to the next fragment, which states its own time."""
    if stream.size is None or stream.peek(4, 4) != b"ftyp" or not (headers := _bridges(stream)):
        return stream
    places = list(headers)

    def read_at(count: int, offset: int) -> bytes:
        data = bytearray(stream.peek(count, offset))
        for place in places[bisect_right(places, offset - _HEADER_BYTES) : bisect_right(places, offset + count - 1)]:
            for index, byte in enumerate(headers[place], place - offset):
                if 0 <= index < len(data):
                    data[index] = byte
        return bytes(data)

    return ByteStream(stream.name, read_at, stream.size)


def _bridges(stream: ByteStream) -> dict[int, bytes]:
    """The new headers, by their positions."""
    headers: dict[int, bytes] = {}
    offset, previous, previous_type = 0, 0, b""
    is_fragmented = False
    for _ in range(_MOST_BOXES):
        header = stream.peek(16, offset).ljust(16, b"\0")
        size, box_type, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if size >= _HEADER_BYTES and _BOX_TYPE.fullmatch(box_type):
            previous, previous_type, offset = offset, box_type, offset + size
            is_fragmented = is_fragmented or box_type == b"moof"
            continue
        if offset == stream.size or not is_fragmented or previous_type not in (b"moof", b"mdat"):
            break
        found = stream.find(_FRAGMENT, previous + _HEADER_BYTES)
        if found is None or (size := found - 4 - previous) >= 1 << 32:
            break
        headers[previous] = struct.pack(">I4s", size, b"mdat" if previous_type == b"mdat" else b"free")
        offset, previous_type = previous + size, b""
    return headers
