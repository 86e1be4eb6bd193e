"""Tells a file whose audio stops early because it is cut short from one that is damaged further up."""

import re
import struct

from kae.audio.bytestream import COPY_BYTES, ByteStream

_STREAK = 50  # packets, about a second
_LONGEST_PACKET_SECONDS = 10
_AVI_INDEX_ENTRY = re.compile(rb"\d\d(wb|dc|db)")
_SMALLEST_INDEXED_BYTES = 32
_MXF_PARTITION_KEY = bytes.fromhex("060e2b34020501010d01020101")
_MXF_INDEX_KEY = bytes.fromhex("060e2b34020501010d01020101110100")


class DecodeHistory:
    """How decoding has gone."""

    def __init__(self) -> None:
        self.damaged = False
        self.decoded_to = 0  # a position in the file
        self._streak = 0
        self._excess_failures = 0  # over the successes, since the last streak of those

    def succeeded(self, position: int | None, size: int) -> None:
        self.decoded_to = (self.decoded_to if position is None else position) + size
        self._streak += 1
        self._excess_failures = 0 if self._streak >= _STREAK else max(0, self._excess_failures - 1)

    def failed(self, data: bytes) -> None:
        self.damaged = True
        self._streak = 0
        self._excess_failures += any(data)  # zeros are only a part that was never written

    @property
    def ends_in_garbage(self) -> bool:
        """As all does after bytes have gone from an MP4 file, whose index then points amiss."""
        return self._excess_failures > _STREAK


def has_lost_bytes(stream: ByteStream) -> bool:
    """For AVI and MXF, which count their packets for time: whether the closing index lies sooner than it should."""
    if (size := stream.size or 0) < _SMALLEST_INDEXED_BYTES:
        return False
    head, tail = stream.recall(0, 16), stream.recall(size - 16, 16)
    if head[8:12] == b"AVI ":
        return bool(_AVI_INDEX_ENTRY.match(tail)) and size < int.from_bytes(head[4:8], "little")
    if not head.startswith(_MXF_PARTITION_KEY):
        return False
    last_partition, index_bytes = struct.unpack(">4xQI", tail)
    is_indexed = index_bytes <= size and stream.recall(size - index_bytes, 16) == _MXF_INDEX_KEY
    return is_indexed and not stream.recall(last_partition, 16).startswith(_MXF_PARTITION_KEY)


def has_more_after(stream: ByteStream, position: int, seconds: float) -> bool:
    """Whether more than one packet, zeros aside, follows the `position` at which so many seconds of audio end."""
    if not position:
        return False
    allowed = position / seconds * _LONGEST_PACKET_SECONDS
    for offset in range(position, stream.size or 0, COPY_BYTES):
        data = stream.recall(offset, COPY_BYTES)
        if (allowed := allowed - len(data) + data.count(0)) < 0:
            return True
    return False
