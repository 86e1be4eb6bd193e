"""Progress bars, shown only on a terminal and only for work that lasts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, total: float | None, unit: str) -> Iterator[Callable[[float], object]]:
    """Yield a function that takes the amount of work just done."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, delay=1, leave=False) as bar:
        yield bar.update
