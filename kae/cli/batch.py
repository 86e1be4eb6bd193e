"""The arguments of the commands that analyse recordings, and their checks."""

import argparse
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kae import __version__
from kae.audio import STDIN, AudioOptions, Recording, Source, file_status, find_recordings
from kae.batch.clips import is_clip
from kae.batch.events import Destination, write_events
from kae.cli.options import add_force_argument, check_not_recording
from kae.detection.analyser import Analyser
from kae.errors import UsageError
from kae.files import digest
from kae.jobs import COMMANDS, Runner, available_cores
from kae.labels import EVENT_COLUMNS, FORMATS
from kae.labels.formats import WRITERS, split_name
from kae.messages import log
from kae.outputs import check_writable

SLURM_JOBS = 32
# These leave a recording's events as they are, so a batch resumes across a change in them.
_HOW_AND_WHERE = {"files", "output", "format", "force", "nj", "cmd"}


def add_audio_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", type=_count, metavar="N", help="use one channel, from 0 (default: mix all)")
    parser.add_argument("--track", type=_count, metavar="N", help="the audio track, from 0 (default: the file's own)")


def audio_options(args: argparse.Namespace) -> AudioOptions:
    return AudioOptions(args.channel, args.track)


def add_runner_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nj", type=_count, metavar="N", help=f"cores to use (default: all), or Slurm jobs (default: {SLURM_JOBS})"
    )
    parser.add_argument("--cmd", choices=COMMANDS, default="local", help="where the work runs (default: local)")


def runner_for(args: argparse.Namespace, output: Path | None) -> Runner:
    if args.nj == 0:
        raise UsageError("--nj must be at least 1")
    if args.cmd == "slurm" and output:
        return Runner("slurm", args.nj or SLURM_JOBS, Path(f"{output.resolve()}.logs"))
    return Runner(jobs=args.nj or available_cores(), forks=True)


def add_output_arguments(parser: argparse.ArgumentParser, *, clips: bool = True) -> None:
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


def destination_of(args: argparse.Namespace, columns: Sequence[str], about: Mapping[str, Any] | None) -> Destination:
    output = None if args.output in (None, STDIN) else Path(args.output)
    return Destination(output, args.format, columns, about, args.clips, args.force)


def prepare_output(args: argparse.Namespace, to: Destination, inputs: Iterable[Source]) -> None:
    """Refuse what cannot be written, or would cost the user a file."""
    _check_output(args, to.file, inputs)
    if to.path and to.path.suffix and not (args.format or split_name(to.path.name)[1] or to.path.is_dir()):
        log.warning("%s: no format has this extension, so it is written as tsv; --format chooses another", to.path)
    if to.path and args.output.endswith("/"):
        to.path.mkdir(parents=True, exist_ok=True)


def add_arguments(parser: argparse.ArgumentParser, *, clips: bool = True) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="audio or video, a folder, a wav.scp, or - for a pipe")
    add_output_arguments(parser, clips=clips)
    add_audio_arguments(parser)
    add_runner_arguments(parser)
    parser.add_argument("--allow-pipes", action="store_true", help="run the `command |` entries of a wav.scp")
    parser.set_defaults(clips=None)


def run(
    args: argparse.Namespace,
    analyser: Analyser[Any],
    columns: Sequence[str] = EVENT_COLUMNS,
    about: Mapping[str, Any] | None = None,
) -> int:
    """Write the analyser's events for each input. Workers are forked, so load all that it needs first."""
    to, recordings = destination_of(args, columns, about), _find_inputs(args)
    runner = runner_for(args, to.path)
    if args.cmd == "slurm" and (to.file is None or STDIN in args.files):
        raise UsageError("--cmd slurm needs files as input, and -o on a file system that the nodes share")
    prepare_output(args, to, {*args.files, *(recording.source for recording in recordings)})
    settings = sorted((name, repr(value)) for name, value in vars(args).items() if name not in _HOW_AND_WHERE)
    resume_key = digest(__version__, Path.cwd(), settings, about)  # `about` has the model's version
    write_events(analyser, recordings, to, audio_options(args), runner, resume_key)
    return 0


def _find_inputs(args: argparse.Namespace) -> list[Recording]:
    recordings = find_recordings(args.files, args.allow_pipes)
    if not args.clips:
        return recordings
    # The clips of an earlier run may lie inside a folder that is searched.
    others = [recording for recording in recordings if not is_clip(str(recording.source), args.clips)]
    if not others or set(args.files) & {recording.name for recording in set(recordings) - set(others)}:
        raise UsageError(f"{args.clips}: holds inputs that new clips could overwrite; choose another --clips")
    return others


def _check_output(args: argparse.Namespace, output: Path | None, inputs: Iterable[Source]) -> None:
    if args.clips and args.clips.is_file():
        raise UsageError(f"{args.clips}: is a file, and --clips needs a folder")
    if args.clips:
        check_writable(args.clips, args.clips)
    if output is None:
        return
    check_writable(output if output.is_dir() else output.resolve().parent, output)
    if args.output.endswith("/") and WRITERS[args.format or "tsv"].holds_many:
        raise UsageError(f"{args.output}: is a folder, and the {args.format or 'tsv'} format is one file")
    if args.model and output.resolve().is_relative_to(args.model.resolve()):
        raise UsageError(f"{output}: lies in the model's folder; choose another -o")
    if output.is_dir():
        suffix = WRITERS[args.format or "tsv"].suffix
        at_risk = [path for path in output.rglob(f"*{suffix}") if path.is_file()]
    else:
        check_not_recording(output)
        at_risk = [output] if output.is_file() else []
    if not at_risk:
        return
    statuses = [os.fstat(sys.stdin.fileno()) if source == STDIN else file_status(source) for source in inputs]
    taken = {(status.st_dev, status.st_ino) for status in statuses if status}
    for path in at_risk:
        if (path.stat().st_dev, path.stat().st_ino) in taken:
            raise UsageError(f"{path}: is an input, which -o never overwrites")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, found {text!r}")
    return int(text)
