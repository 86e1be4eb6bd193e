"""Writes the events of many recordings: past bad files, with clips, and resumed after a stop."""

import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kae.audio import STDIN, AudioStream, Recording
from kae.batch.clips import Clips
from kae.batch.spread import Results, run_batch, succeeded, summary_of_failures
from kae.batch.takes import Hearing, Selection, Take
from kae.batch.work import Work
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
from kae.errors import KaeError
from kae.events import Event
from kae.files import hidden_beside
from kae.jobs import Runner
from kae.jobs.scratch import scratch_folder
from kae.labels import LabelWriter, Style, open_writer
from kae.labels.base import one_line
from kae.labels.file_names import FilePerRecording
from kae.labels.writing import FolderWriter, chosen_format
from kae.outputs import is_stream, write_output


@dataclass(frozen=True)
class Destination:
    path: Path | None = None  # None for standard output
    format: str | None = None  # by default, that of the path's extension
    style: Style = field(default_factory=Style)
    clips: Path | None = None
    picture: bool = False  # whether clips keep it
    force: bool = False
    posteriors: Path | None = None  # a folder
    posteriors_kind: str = "tsv"

    @property
    def file(self) -> Path | None:
        """The path, unless that is a stream."""
        return None if self.path is None or is_stream(self.path) else self.path

    def clips_of(self, recordings: Sequence[Recording]) -> Clips | None:
        return Clips(self.clips, recordings, self.force, self.picture) if self.clips else None


def write_events(
    analyser: Analyser[Any],
    recordings: Sequence[Recording],
    to: Destination,
    selection: Selection,
    runner: Runner,
    resume_key: str,
) -> None:
    """If any recording fails, this raises after writing the others.

    `resume_key` is a digest of all that decides the events. A call goes on from a stopped one that had the same.
    """
    names = [recording.name for recording in recordings]
    with _naming_full_disk(to.path, to.clips, to.posteriors), ExitStack() as resuming:
        with open_writer(to.path, names, to.format, to.style, to.force) as writer:
            scratch = None
            if to.file and (len(names) > 1 or runner.cmd == "slurm"):
                beside = to.file.resolve() / "batch" if isinstance(writer, FolderWriter) else to.file.resolve()
                scratch = resuming.enter_context(scratch_folder(hidden_beside(beside, "resume"), resume_key))
            notices = chosen_format(to.path, to.format) == "jsonl"
            hearing = Hearing(
                analyser, selection, to.clips_of(recordings), _posterior_files(analyser, names, to), notices
            )
            work = Work(hearing.takes, hearing.takes_type, analyser.rate, selection.options, scratch)
            if not to.file and len(recordings) == 1 and _is_pipe(recordings[0]):
                with work.open(recordings[0]) as audio:
                    _print_live(names[0], audio, hearing.live(recordings[0], audio, runner.jobs), writer)
                return
            with closing(run_batch(work, recordings, runner)) as results:
                failed = _write_results(names, results, writer)
        if failed:
            raise KaeError(summary_of_failures(failed, names))


def _posterior_files(analyser: Analyser[Any], names: list[str], to: Destination) -> FilePerRecording | None:
    if not (to.posteriors and isinstance(analyser, Detector)):
        return None
    files = FilePerRecording(to.posteriors, names, f".{to.posteriors_kind}", to.style.columns, to.force)
    if to.posteriors_kind == "ark":
        labels = "".join(f"{one_line(label)}\n" for label in analyser.decoder.labels)
        write_output(to.posteriors / "columns.txt", labels, to.force)
    return files


def _print_live(name: str, audio: AudioStream, found: Iterable[tuple[AudioStream, Event]], writer: LabelWriter) -> None:
    timeline = replace(audio.timeline, duration=None)

    def until_the_end() -> Iterator[Event]:
        for stream, event in found:
            timeline.channel, timeline.start = stream.timeline.channel, stream.timeline.start
            yield event
        timeline.duration = audio.position

    sys.stdout.flush()
    writer.write(name, until_the_end(), timeline)


def _write_results(names: list[str], results: Results[list[Take]], writer: LabelWriter) -> list[str]:
    failed = []
    for name, result in zip(names, succeeded(results, stops=len(names) == 1), strict=True):
        for timeline, events in result.value if result else ():
            writer.write(name, events, timeline)
        if not result:
            failed.append(name)
            writer.keep(name)
    if len(failed) == len(names):
        raise KaeError(summary_of_failures(failed, names))  # which leaves an earlier output as it was
    return failed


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
