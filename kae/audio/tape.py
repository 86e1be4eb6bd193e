"""Cuts a stream of blocks at given samples."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from kae.arrays import Floats


class Tape:
    """It only runs forward."""

    def __init__(self, blocks: Iterable[Floats], position: int = 0) -> None:
        self._blocks = iter(blocks)
        self._rest: Floats | None = None  # of a block that was cut
        self.position = position

    def play(self, end: float = math.inf) -> Iterator[Floats]:
        """The samples up to `end`, or as far as there are any."""
        while self.position < end:
            block = next(self._blocks, None) if self._rest is None else self._rest
            if block is None:
                return
            wanted = int(min(len(block), end - self.position))
            self._rest = block[wanted:] if wanted < len(block) else None
            self.position += wanted
            yield block[:wanted]

    def skip(self, end: float) -> None:
        deque(self.play(end), maxlen=0)


def pieces(blocks: Iterable[Floats], size: int, least: int = 1) -> Iterator[Floats]:
    """Pieces of `size` samples. A rest of under `least` goes with the last of them."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block] if len(held) else [block], dtype=np.float32)
        while len(held) >= size + least:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held
