"""Finds the highlights of recordings, and writes them as a video or as a timeline."""

import heapq
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kae.audio import AudioOptions, Recording, Source, file_status
from kae.batch.files import Paths, recordings_at
from kae.batch.spread import run_batch, succeeded
from kae.batch.work import Work
from kae.detection.refining import MinConfidence
from kae.errors import KaeError, UsageError
from kae.events import Event, Timeline
from kae.highlights.choosing import choose_cuts
from kae.highlights.moments import Moment, MomentFinder
from kae.jobs import Runner
from kae.labels.editors import require_editors, timeline_of, timeline_text
from kae.messages import collected_warnings
from kae.model import Model
from kae.outputs import check_output, is_stream, write_output, writing

REEL_SECONDS = 60.0
_CANDIDATES_PER_SECOND = 5  # of the reel; far more than fit, since many overlap


@dataclass(frozen=True, kw_only=True)
class Highlight(Event):
    """A cut of a reel, with the label and the confidence of what it shows."""

    recording: str
    source: Source
    timeline: Timeline


def find_highlights(
    paths: Paths,
    model: Model | Path | str | None = None,
    *,
    labels: Sequence[str] | None = None,
    seconds: float = REEL_SECONDS,
    sensitivity: float = 0.5,
    min_confidence: MinConfidence = 0.0,
    merge_gap: float = 0.0,
    pad: float = 0.0,
    channel: int | None = None,
    track: int | None = None,
    skip_bad: bool = False,
    runner: Runner | None = None,
) -> list[Highlight]:
    """The best moments of files and folders, in their order, and together at most `seconds` long.

    `labels` are contexts, sounds or families. A bad file raises, or with `skip_bad` is logged and left out.
    """
    finder = MomentFinder(
        model, labels, sensitivity=sensitivity, min_confidence=min_confidence, merge_gap=merge_gap, pad=pad
    )
    options = AudioOptions(channel, track)
    return search(finder, recordings_at(paths), seconds, options, runner or Runner(), stops=not skip_bad)[0]


def search(
    finder: MomentFinder,
    recordings: Sequence[Recording],
    seconds: float,
    options: AudioOptions,
    runner: Runner,
    stops: bool,
) -> tuple[list[Highlight], list[str]]:
    """The highlights, and the names of the recordings that failed."""
    if not 0 < seconds < math.inf:
        raise UsageError(f"a reel lasts more than 0 seconds, not {seconds:g}")
    count, timelines = math.ceil(_CANDIDATES_PER_SECOND * seconds), dict[int, Timeline]()
    work = Work(partial(finder.best, count), list[Moment], finder.detector.rate, options)

    def moments() -> Iterator[tuple[int, Moment]]:
        with closing(run_batch(work, recordings, runner)) as results:
            for number, result in enumerate(succeeded(results, stops)):
                if result:
                    timelines[number] = result.timeline
                    yield from ((number, moment) for moment in result.value)

    highlights = []
    for number, cut in choose_cuts(heapq.nlargest(count, moments(), key=lambda item: item[1].score), seconds):
        (name, source), span = recordings[number], (round(cut.onset, 6), round(cut.offset, 6))
        highlights.append(
            Highlight(*span, cut.label, cut.confidence, recording=name, source=source, timeline=timelines[number])
        )
    return highlights, [recording.name for number, recording in enumerate(recordings) if number not in timelines]


def check_reel(path: Path, sources: Iterable[Source], force: bool) -> None:
    """Refuse what cannot be written, or would cost the user a file. Call it before the work."""
    if path.suffix.lower() not in (".mp4", ".otio"):
        raise UsageError(f"{path}: a reel is a video that ends in .mp4, or a timeline that ends in .otio")
    if path.suffix.lower() == ".otio":
        require_editors()
    elif is_stream(path):
        raise UsageError(f"{path}: is a pipe or a device, and a video needs a file")
    if any(is_at(source, path) for source in sources):
        raise UsageError(f"{path}: is an input, which a reel never overwrites")
    check_output(path, force)


def is_at(source: Source, path: Path) -> bool:
    one, other = file_status(source), file_status(path)
    return bool(one and other and os.path.samestat(one, other))


def write_reel(path: str | Path, highlights: Sequence[Highlight], *, force: bool = False) -> None:
    """Write a video as .mp4, or the same cuts as an OpenTimelineIO timeline, .otio.

    Without `force`, an existing file is replaced only if it is as kae wrote it.
    """
    path = Path(path)
    check_reel(path, (each.source for each in highlights), force)
    if not highlights:
        raise KaeError(f"{path}: is not written, since no highlight was found that fits")
    if path.suffix.lower() == ".otio":
        timeline = timeline_of(path.stem, [(str(each.source), each.timeline, each) for each in highlights])
        write_output(path, timeline_text(timeline), force)
        return
    from kae.video import Cut, write_video  # which brings FFmpeg

    # A channel is chosen to find sounds in, and the reel has them all.
    cuts = [Cut(each.source, each.onset, each.offset, AudioOptions(track=each.timeline.track)) for each in highlights]
    with writing(path, force) as draft, collected_warnings():  # which the search has given already
        write_video(draft, cuts)
