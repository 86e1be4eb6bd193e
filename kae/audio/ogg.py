"""Ogg files that are cut short or chained, as radio recordings are. The libraries stop early on both, in silence."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from kae.audio.bytestream import ByteStream
from kae.audio.decoder import Decoder, Piece, without_first

_PAGE = b"OggS\0"
_FIRST_PAGE = _PAGE + b"\2" + bytes(8)
_LAST_PAGE_FLAG = 4
_HEADER_BYTES = 27  # the last of them counts the lengths that follow
_LONGEST_PAGE = 65307
_SEARCH_BYTES = 1 << 20


def find_links(stream: ByteStream) -> list[int]:
    """Where each link of the chain begins. A link opens with one first page for each of its tracks."""
    links = []
    previous_end = -1
    for offset in range(0, stream.size or 0, _SEARCH_BYTES):
        window, found = stream.peek(_SEARCH_BYTES + len(_FIRST_PAGE) - 1, offset), -1
        while (found := window.find(_FIRST_PAGE, found + 1)) >= 0:
            if offset + found != previous_end:
                links.append(offset + found)
            previous_end = offset + found + _page_bytes(stream.peek(_HEADER_BYTES + 255, offset + found))
    return links


def is_finished(stream: ByteStream) -> bool:
    tail = stream.peek(_LONGEST_PAGE, max(0, (stream.size or 0) - _LONGEST_PAGE))
    page = tail[tail.rfind(_PAGE) :]
    return len(page) >= _page_bytes(page) and bool(page[len(_PAGE)] & _LAST_PAGE_FLAG)


class ChainDecoder:
    """Decodes one link after the other, each as if it came down a pipe."""

    def __init__(self, stream: ByteStream, links: list[int], track: int) -> None:
        self._stream = stream
        self._spans = list(zip(links, [*links[1:], stream.size], strict=True))
        self._track = track
        with ExitStack() as cleanup:
            self.info = replace(self._open(*self._spans[0], cleanup).info, duration=None)

    def pieces(self, start: int) -> Iterator[Piece]:
        return without_first(start, self._all_pieces())

    def _all_pieces(self) -> Iterator[Piece]:
        for begin, end in self._spans:
            with ExitStack() as cleanup:
                yield from self._open(begin, end, cleanup).pieces(0)

    def _open(self, begin: int, end: int | None, cleanup: ExitStack) -> Decoder:
        from kae.audio.ffmpeg import FfmpegDecoder

        link = copy.copy(self._stream)
        link.position, link.size = begin, end
        return FfmpegDecoder(link, self._track, cleanup, seekable=False)


def _page_bytes(page: bytes) -> int:
    count = sum(page[_HEADER_BYTES - 1 : _HEADER_BYTES])
    return _HEADER_BYTES + count + sum(page[_HEADER_BYTES : _HEADER_BYTES + count])
