"""Ogg files that are cut short or chained, as radio recordings are. The libraries stop early on both, in silence."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise, takewhile

from kae.audio.bytestream import ByteStream
from kae.audio.decoder import AudioDecoder, Piece, lost_times, without_first
from kae.messages import log

_PAGE = b"OggS\0"
_FIRST_PAGE = _PAGE + b"\2" + bytes(8)
_LAST_PAGE_FLAG = 4
_SERIAL, _SEQUENCE, _CHECKSUM = slice(14, 18), slice(18, 22), slice(22, 26)
_HEADER_BYTES = 27  # the last of them counts the lengths that follow
_LONGEST_PAGE = 65307
_SEARCH_BYTES = 1 << 20
_MIRRORED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def checked_links(stream: ByteStream) -> list[ByteStream]:
    """The links of the chain. Each has a clock of its own, so no time is known after a hole between two."""
    size = stream.size or 0
    begins = [0, *_link_begins(stream)[1:]]
    links = [stream.part(begin, end) for begin, end in pairwise([*begins, size])]
    truncated = False
    for link in links:
        tail = link.peek(_LONGEST_PAGE, max(0, (link.size or 0) - _LONGEST_PAGE))
        page = tail[tail.rfind(_PAGE) :] if _PAGE in tail else b""
        is_whole = len(page) >= _page_bytes(page)
        is_finished = is_whole and page[len(_PAGE)] & _LAST_PAGE_FLAG
        ends_in_garbage = not is_finished and (not page or len(page) > _page_bytes(page))
        is_of_another_link = is_whole and page[_SERIAL] not in serial_numbers(link)
        if is_of_another_link or (ends_in_garbage and link is not links[-1]):
            raise lost_times(stream.name)
        truncated = truncated or not is_finished
    if truncated:
        log.warning("%s: truncated: its Ogg stream has no end", stream.name)
    return links


def serial_numbers(link: ByteStream) -> set[bytes]:
    """One for each of its tracks."""
    return {page[_SERIAL] for page in takewhile(lambda page: page.startswith(_FIRST_PAGE), _pages(link))}


def is_intact(stream: ByteStream) -> bool:
    """Whether a file of one track has every page up to its last."""
    for number, page in enumerate(_pages(stream)):
        if int.from_bytes(page[_SEQUENCE], "little") != number or _checksum(page) != page[_CHECKSUM]:
            return False
        if page[len(_PAGE)] & _LAST_PAGE_FLAG:
            return True
    return False


class ChainDecoder:
    """Decodes one link after the other, each as if it came down a pipe."""

    def __init__(self, links: list[ByteStream], track: int | None) -> None:
        self._links = links
        self._track = track
        with ExitStack() as cleanup:
            self.info = replace(self._open(links[0], cleanup).info, duration=None)

    def pieces(self, start: int) -> Iterator[Piece]:
        return without_first(start, self._all_pieces())

    def _all_pieces(self) -> Iterator[Piece]:
        for link in self._links:
            with ExitStack() as cleanup:
                yield from self._open(link, cleanup).pieces(0)

    def _open(self, link: ByteStream, cleanup: ExitStack) -> AudioDecoder:
        from kae.audio.ffmpeg import FfmpegDecoder

        link.position = 0
        return FfmpegDecoder(link, self._track, cleanup, seekable=False)


def _link_begins(stream: ByteStream) -> list[int]:
    """A link opens with one first page for each of its tracks."""
    begins = []
    previous_end = -1
    for offset in range(0, stream.size or 0, _SEARCH_BYTES):
        window, found = stream.peek(_SEARCH_BYTES + len(_FIRST_PAGE) - 1, offset), -1
        while (found := window.find(_FIRST_PAGE, found + 1)) >= 0:
            if offset + found != previous_end:
                begins.append(offset + found)
            previous_end = offset + found + _page_bytes(stream.peek(_HEADER_BYTES + 255, offset + found))
    return begins


def _pages(stream: ByteStream) -> Iterator[bytes]:
    """As far as one follows the other."""
    offset = 0
    while (header := stream.peek(_HEADER_BYTES + 255, offset)).startswith(_PAGE):
        yield stream.peek(size := _page_bytes(header), offset)
        offset += size


def _page_bytes(page: bytes) -> int:
    count = sum(page[_HEADER_BYTES - 1 : _HEADER_BYTES])
    return _HEADER_BYTES + count + sum(page[_HEADER_BYTES : _HEADER_BYTES + count])


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and without its inversions."""
    blanked = page[: _CHECKSUM.start] + bytes(4) + page[_CHECKSUM.stop :]
    mirrored = zlib.crc32(blanked.translate(_MIRRORED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_MIRRORED_BITS)
