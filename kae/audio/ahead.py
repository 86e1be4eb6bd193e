"""Decodes on a thread of its own, a little ahead of whoever takes the samples."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context

from kae.audio.decoder import Piece

PIECES_AHEAD = 16  # of about a megabyte each


def decoded_ahead(pieces: Iterator[Piece], cleanup: ExitStack) -> Iterator[Piece]:
    """`cleanup` stops the thread, which must happen before the decoder's file is closed."""
    thread, context = ThreadPoolExecutor(1), copy_context()  # the context collects this recording's warnings
    cleanup.callback(thread.shutdown, cancel_futures=True)

    def take() -> Piece | None:
        return context.run(next, pieces, None)

    waiting = deque(thread.submit(take) for _ in range(PIECES_AHEAD))
    while (piece := waiting.popleft().result()) is not None:
        waiting.append(thread.submit(take))
        yield piece
