"""Scores and times the segmentation methods, as in the first two tables of Sainath and Zue (2007)."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.events import Event
from kae.labels import UNLABELLED, Labels
from kae.segmentation.blocks import FRAMING, cepstra, settle
from kae.segmentation.changes import METHODS, SegmentSettings

Search = Callable[[Floats], Sequence[int]]  # from a recording's frames to its boundaries


def _search(settings: SegmentSettings, frames: Floats) -> list[int]:
    return [frame for frame, is_boundary in settle([frames], settings) if is_boundary]


SEARCHES: dict[str, Search] = {
    f"{method}, {'refined and merged' if full else 'alone'}": partial(_search, SegmentSettings(method, 0.5, full, full))
    for full in (True, False)
    for method in METHODS
}


def folder_frames(folder: Path) -> dict[str, Floats]:
    return {path: cepstra(read_audio(path, FRAMING.rate)) for path in media_files(folder)}


def segments(search: Search, recordings: Mapping[str, Floats]) -> Labels:
    seconds = FRAMING.hop / FRAMING.rate
    edges = {name: [0, *search(frames), len(frames)] for name, frames in recordings.items()}
    return {name: [Event(a * seconds, b * seconds, UNLABELLED) for a, b in pairwise(at)] for name, at in edges.items()}


def search_seconds(search: Search, recordings: Mapping[str, Floats]) -> float:
    """CPU time for all the recordings: the least of five tries."""
    times = []
    for _ in range(5):
        started = time.process_time()
        for frames in recordings.values():
            search(frames)
        times.append(time.process_time() - started)
    return min(times)
