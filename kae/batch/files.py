"""Many recordings, or several tracks and channels, for the Python API."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from kae.audio import Recording, find_recordings
from kae.batch.spread import run_batch, succeeded
from kae.batch.takes import Choice, Hearing, Selection
from kae.batch.work import Work
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
from kae.events import Detections
from kae.jobs import Runner

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def detect_files(
    paths: Paths,
    analyser: Analyser[Any] | None = None,
    *,
    channel: Choice = None,
    track: Choice = None,
    raw: str | None = None,
    clock: bool = False,
    skip_bad: bool = False,
    runner: Runner | None = None,
) -> list[Detections[Any]]:
    """What a detector, or any other analyser, finds in files and folders: a list for each file, track and channel.

    `channel` and `track` are a number, several or "all". Each list has its `recording`, and a `timeline` with its
    `track` and `channel`. A bad file raises, or with `skip_bad` is logged and left out.
    """
    analyser, selection = analyser or Detector(), Selection(channel, track, raw, clock)
    recordings, hearing = recordings_at(paths), Hearing(analyser, selection)
    names, found = [recording.name for recording in recordings], []
    work = Work(hearing.takes, hearing.takes_type, analyser.rate, selection.options)
    with closing(run_batch(work, recordings, runner or Runner())) as results:
        for name, result in zip(names, succeeded(results, stops=not skip_bad), strict=True):
            takes = result.value if result else ()
            found += [Detections(events, name, timeline, analyser.vocabulary) for timeline, events in takes]
    return found


def recordings_at(paths: Paths) -> list[Recording]:
    return find_recordings([os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)])
