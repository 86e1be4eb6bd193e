"""Cuts a stream of blocks at given samples."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from kae.arrays import Floats


class Tape:
    """It only runs forward."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = iter(blocks)
        self._rest: Floats | None = None  # of a block that was cut
        self.position = 0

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
