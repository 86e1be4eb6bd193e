"""What the commands that analyse recordings share: inputs, outputs, cores, failures and resuming."""

import argparse
import errno
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from kae import __version__
from kae.audio import STDIN, AudioOptions, AudioStream, Recording, file_status, find_recordings
from kae.batch.clips import Clips, is_clip
from kae.batch.journal import Journal, Result, digest
from kae.batch.spread import Results, on_cores, on_slurm, recall
from kae.batch.work import Analyse, Work
from kae.cli.options import add_force_argument, check_not_recording
from kae.errors import KaeError, UsageError
from kae.events import Event
from kae.jobs import COMMANDS, available_cores
from kae.labels import EVENT_COLUMNS, FORMATS, LabelWriter, open_writer
from kae.labels.formats import WRITERS, split_name
from kae.outputs import check_writable, is_stream
from kae.progress import progress
from kae.storage import HEADER

log = logging.getLogger(__name__)

SLURM_JOBS = 32
_MOST_LISTED = 20
# These leave a recording's events as they are, so a batch resumes across a change in them.
_HOW_AND_WHERE = {"files", "output", "format", "force", "nj", "cmd"}


def add_audio_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", type=_count, metavar="N", help="use one channel, from 0 (default: mix all)")
    parser.add_argument("--track", type=_count, metavar="N", help="the audio track, from 0 (default: the file's own)")


def audio_options(args: argparse.Namespace) -> AudioOptions:
    return AudioOptions(args.channel, args.track)


def add_arguments(parser: argparse.ArgumentParser, *, clips: bool = True) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="audio or video, a folder, a wav.scp, or - for a pipe")
    parser.add_argument(
        "-o", "--output", metavar="PATH", help="a file, or a folder where the format holds one recording"
    )
    add_force_argument(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        type=str.lower,
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: by the extension of -o, or tsv)",
    )
    if clips:
        parser.add_argument("--clips", type=Path, metavar="DIR", help="also cut what is found out, as WAV files")
    add_audio_arguments(parser)
    parser.add_argument(
        "--nj", type=_count, metavar="N", help=f"cores to use (default: all), or Slurm jobs (default: {SLURM_JOBS})"
    )
    parser.add_argument("--cmd", choices=COMMANDS, default="local", help="where the work runs (default: local)")
    parser.add_argument("--allow-pipes", action="store_true", help="run the `command |` entries of a wav.scp")
    parser.set_defaults(clips=None)


def run_batch(
    args: argparse.Namespace,
    analyse: Analyse,
    *,
    rate: int | None,
    model: Path | None = None,
    columns: Sequence[str] = EVENT_COLUMNS,
    about: Mapping[str, Any] | None = None,
) -> int:
    """Write the events that `analyse` yields for each input, and give the exit status.

    Workers are forked, so load the model first. For Slurm, `analyse` must pickle. `model` is the folder that it uses,
    if any: a change there ends resuming.
    """
    output = None if args.output in (None, STDIN) else Path(args.output)
    recordings = _find_inputs(args)
    _check_call(args, output, recordings, model)
    if output and output.suffix and not (args.format or split_name(output.name)[1] or output.is_dir()):
        log.warning("%s: no format has this extension, so it is written as tsv; --format chooses another", output)
    names = [recording.name for recording in recordings]
    clips = Clips(args.clips, recordings, args.force) if args.clips else None
    if output and args.output.endswith("/"):
        output.mkdir(parents=True, exist_ok=True)
    resumable = not _is_stream(output) and (len(recordings) > 1 or args.cmd == "slurm")
    journal = (
        Journal(_beside(output, ".{:.200}.resume"), _settings(args, model, about)) if output and resumable else None
    )
    work = Work(analyse, rate, audio_options(args), clips, journal)
    with _naming_full_disk(output, args.clips), journal.held() if journal else nullcontext():
        with open_writer(output, names, args.format, columns=columns, about=about, force=args.force) as writer:
            if _is_stream(output) and len(recordings) == 1 and _is_pipe(recordings[0]):
                _print_live(work, recordings[0], args.nj or available_cores(), writer)
                return 0
            with closing(_results(work, recordings, args, output)) as results:
                failed = _write_results(names, results, writer)
        if failed:
            raise KaeError(_summary(failed, names))
    return 0


@contextmanager
def _naming_full_disk(*places: Path | None) -> Iterator[None]:
    """An error in writing carries no name."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = " or ".join(str(place) for place in places if place) or "standard output"
        raise


def _print_live(work: Work, recording: Recording, threads: int, writer: LabelWriter) -> None:
    sys.stdout.flush()
    with work.open(recording) as audio:
        timeline = replace(audio.timeline, duration=None)

        def events() -> Iterator[Event]:
            yield from work.events(recording, audio, threads)
            timeline.duration = audio.position

        writer.write(recording.name, events(), timeline)


def _results(work: Work, recordings: list[Recording], args: argparse.Namespace, output: Path | None) -> Results:
    done = {recording.name for recording in recordings if work.journal and work.journal.has(recording)}
    missing = [recording for recording in recordings if recording.name not in done]
    if done:
        log.info("Resuming: %d of %d files are done.", len(done), len(recordings))
    if args.cmd == "slurm" and output:
        fresh = on_slurm(work, missing, args.nj or SLURM_JOBS, _beside(output, "{}.logs"))
    else:
        fresh = _locally(work, missing, args.nj or available_cores())
    with closing(fresh):
        for recording in recordings:
            yield recall(work, recording) if recording.name in done else next(fresh)


def _locally(work: Work, recordings: list[Recording], cores: int) -> Results:
    if len(recordings) > 1:
        with progress("files", len(recordings), "file") as advance:
            yield from on_cores(work, recordings, cores, advance)
        return
    with ExitStack() as bar:

        def watch(audio: AudioStream) -> None:
            advance = bar.enter_context(progress(audio.name, audio.duration, "s"))
            audio.listeners.append(lambda block: advance(len(block) / audio.rate))

        result = work.run(recordings[0], cores, watch)
    yield result


def _write_results(names: list[str], results: Iterator[Result], writer: LabelWriter) -> list[str]:
    failed = []
    for name, result in zip(names, results, strict=True):
        for warning in dict.fromkeys(result.warnings):
            log.warning("%s", warning)
        if result.error is None:
            writer.write(name, result.events, result.timeline)
        elif len(names) == 1:
            raise KaeError(result.error)
        else:
            log.error("%s", result.error)
            failed.append(name)
            writer.keep(name)
    if len(failed) == len(names):
        raise KaeError(_summary(failed, names))  # which leaves an earlier output as it was
    return failed


def _summary(failed: list[str], names: list[str]) -> str:
    more = " and the others above" if len(failed) > _MOST_LISTED else ""
    return f"{len(failed)} of {len(names)} files failed: {', '.join(failed[:_MOST_LISTED])}{more}"


def _find_inputs(args: argparse.Namespace) -> list[Recording]:
    recordings = find_recordings(args.files, args.allow_pipes)
    if not args.clips:
        return recordings
    # The clips of an earlier run may lie inside a folder that is searched.
    others = [recording for recording in recordings if not is_clip(str(recording.source), args.clips)]
    if not others or set(args.files) & {recording.name for recording in set(recordings) - set(others)}:
        raise UsageError(f"{args.clips}: holds inputs that new clips could overwrite; choose another --clips")
    return others


def _check_call(args: argparse.Namespace, output: Path | None, recordings: list[Recording], model: Path | None) -> None:
    if args.nj == 0:
        raise UsageError("--nj must be at least 1")
    if args.cmd == "slurm" and (_is_stream(output) or STDIN in args.files):
        raise UsageError("--cmd slurm needs files as input, and -o on a file system that the nodes share")
    if args.clips and args.clips.is_file():
        raise UsageError(f"{args.clips}: is a file, and --clips needs a folder")
    if args.clips:
        check_writable(args.clips, args.clips)
    if output is None or is_stream(output):
        return
    check_writable(output if output.is_dir() else output.resolve().parent, output)
    if args.output.endswith("/") and WRITERS[args.format or "tsv"].holds_many:
        raise UsageError(f"{args.output}: is a folder, and the {args.format or 'tsv'} format is one file")
    if model and output.resolve().is_relative_to(model.resolve()):
        raise UsageError(f"{output}: lies in the model's folder; choose another -o")
    if output.is_dir():
        suffix = WRITERS[args.format or "tsv"].suffix
        at_risk = [path for path in output.rglob(f"*{suffix}") if path.is_file()]
    else:
        check_not_recording(output)
        at_risk = [output] if output.is_file() else []
    if not at_risk:
        return
    inputs = [file_status(source) for source in {*args.files, *(recording.source for recording in recordings)}]
    if STDIN in args.files:
        inputs.append(os.fstat(sys.stdin.fileno()))
    taken = {(status.st_dev, status.st_ino) for status in inputs if status}
    for path in at_risk:
        if (path.stat().st_dev, path.stat().st_ino) in taken:
            raise UsageError(f"{path}: is an input, which -o never overwrites")


def _settings(args: argparse.Namespace, model: Path | None, about: Mapping[str, Any] | None) -> str:
    options = sorted((name, repr(value)) for name, value in vars(args).items() if name not in _HOW_AND_WHERE)
    # A model's header has the checksums of its other parts.
    headers = [path.read_bytes() for path in sorted(model.rglob(HEADER))] if model else []
    return digest(ascii((__version__, Path.cwd(), options, headers, about)).encode())


def _beside(output: Path, pattern: str) -> Path:
    output = output.resolve()
    return output.with_name(pattern.format(output.name))


def _is_stream(output: Path | None) -> bool:
    return output is None or is_stream(output)


def _is_pipe(recording: Recording) -> bool:
    return recording.source == STDIN or (isinstance(recording.source, str) and Path(recording.source).is_fifo())


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, found {text!r}")
    return int(text)
