"""Writes the events of many recordings: past bad files, with clips, and resumed after a stop."""

import errno
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kae.audio import STDIN, AudioOptions, AudioStream, Recording
from kae.batch.clips import Clips
from kae.batch.spread import Results, run_batch
from kae.batch.work import Failure, Work
from kae.detection.analyser import Analyser
from kae.errors import KaeError
from kae.events import Event, in_time_order
from kae.files import hidden_beside
from kae.jobs import Runner
from kae.jobs.scratch import scratch_folder
from kae.labels import EVENT_COLUMNS, LabelWriter, open_writer
from kae.labels.writing import FolderWriter
from kae.messages import listed, log
from kae.outputs import is_stream

MOST_LISTED = 20


@dataclass(frozen=True)
class Destination:
    path: Path | None = None  # None for standard output
    format: str | None = None  # by default, that of the path's extension
    columns: Sequence[str] = EVENT_COLUMNS
    about: Mapping[str, Any] | None = None  # what JSON says of the model
    clips: Path | None = None
    force: bool = False

    @property
    def file(self) -> Path | None:
        """The path, unless that is a stream."""
        return None if self.path is None or is_stream(self.path) else self.path


def write_events(
    analyser: Analyser[Any],
    recordings: Sequence[Recording],
    to: Destination,
    options: AudioOptions,
    runner: Runner,
    resume_key: str,
) -> None:
    """If any recording fails, this raises after writing the others.

    `resume_key` is a digest of all that decides the events. A call goes on from a stopped one that had the same.
    """
    names = [recording.name for recording in recordings]
    clips = Clips(to.clips, recordings, to.force) if to.clips else None
    with _naming_full_disk(to.path, to.clips), ExitStack() as resuming:
        with open_writer(to.path, names, to.format, columns=to.columns, about=to.about, force=to.force) as writer:
            scratch = None
            if to.file and (len(names) > 1 or runner.cmd == "slurm"):
                beside = to.file.resolve() / "batch" if isinstance(writer, FolderWriter) else to.file.resolve()
                scratch = resuming.enter_context(scratch_folder(hidden_beside(beside, "resume"), resume_key))
            find = partial(_events, analyser, clips, options)
            work = Work(partial(_listed, find), analyser.events_type, analyser.rate, options, scratch)
            if not to.file and len(recordings) == 1 and _is_pipe(recordings[0]):
                with work.open(recordings[0]) as audio:
                    _print_live(names[0], audio, find(recordings[0], audio, runner.jobs), writer)
                return
            with closing(run_batch(work, recordings, runner)) as results:
                failed = _write_results(names, results, writer)
        if failed:
            raise KaeError(_summary(failed, names))


def _events(
    analyser: Analyser[Any],
    clips: Clips | None,
    options: AudioOptions,
    recording: Recording,
    audio: AudioStream,
    threads: int,
) -> Iterator[Event]:
    if not clips:
        yield from analyser.events(audio, threads)
    elif audio.live:
        yield from clips.cut_live(recording, audio, lambda: analyser.events(audio, threads))
    elif events := list(analyser.events(audio, threads)):
        clips.cut(recording, options, events)
        yield from events


def _listed(find: Callable[..., Iterator[Event]], *arguments: Any) -> list[Event]:
    return in_time_order(find(*arguments))


def _print_live(name: str, audio: AudioStream, events: Iterator[Event], writer: LabelWriter) -> None:
    timeline = replace(audio.timeline, duration=None)

    def until_the_end() -> Iterator[Event]:
        yield from events
        timeline.duration = audio.position

    sys.stdout.flush()
    writer.write(name, until_the_end(), timeline)


def _write_results(names: list[str], results: Results[list[Event]], writer: LabelWriter) -> list[str]:
    failed = []
    for name, result in zip(names, results, strict=True):
        if not isinstance(result, Failure):
            for warning in dict.fromkeys(result.warnings):
                log.warning("%s", warning)
            writer.write(name, result.value, result.timeline)
        elif len(names) == 1:
            raise KaeError(result.message)
        else:
            log.error("%s", result.message)
            failed.append(name)
            writer.keep(name)
    if len(failed) == len(names):
        raise KaeError(_summary(failed, names))  # which leaves an earlier output as it was
    return failed


def _summary(failed: list[str], names: list[str]) -> str:
    return f"{len(failed)} of {len(names)} files failed: {listed(failed, MOST_LISTED)}"


@contextmanager
def _naming_full_disk(*places: Path | None) -> Iterator[None]:
    """An error in writing carries no name."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = " or ".join(str(place) for place in places if place) or "standard output"
        raise


def _is_pipe(recording: Recording) -> bool:
    return recording.source == STDIN or (isinstance(recording.source, str) and Path(recording.source).is_fifo())
