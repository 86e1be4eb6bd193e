"""kae's one logger, and a way to hold its warnings back that affects no other thread."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("kae")

_collected: ContextVar[list[str]] = ContextVar("collected")


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keep this thread's messages from being shown, for whoever gets its result to show the warnings in their place."""
    token = _collected.set([])
    try:
        yield _collected.get()
    finally:
        _collected.reset(token)


def _is_shown(record: logging.LogRecord) -> bool:
    collected = _collected.get(None)
    if collected is not None and record.levelno >= logging.WARNING:
        collected.append(record.getMessage())
    return collected is None


log.addFilter(_is_shown)


def listed(names: Sequence[object], most: int = 1) -> str:
    """Name the first few, and count the rest."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")
