"""The arguments of the commands that analyse recordings, and their checks."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kae import __version__
from kae.audio import STDIN, AudioOptions, Recording, Source, file_status, find_recordings
from kae.batch.clips import is_clip
from kae.batch.events import Destination, write_events
from kae.batch.takes import Choice, Selection
from kae.cli.options import add_force_argument, check_not_recording
from kae.detection.analyser import Analyser
from kae.errors import UsageError
from kae.files import digest
from kae.jobs import COMMANDS, Runner, available_cores
from kae.labels import EVENT_COLUMNS, FORMATS, Style
from kae.labels.formats import WRITERS, implied_format
from kae.messages import log
from kae.outputs import check_writable

SLURM_JOBS = 32
# These leave a recording's events as they are, so a batch resumes across a change in them.
_HOW_AND_WHERE = {"files", "output", "format", "captions", "force", "nj", "cmd"}


def add_audio_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    kind, metavar, more = (_counts, "N,M|all", "; or several, each apart") if several else (_count, "N", "")
    parser.add_argument("--channel", type=kind, metavar=metavar, help=f"one channel, from 0{more} (default: mix all)")
    parser.add_argument(
        "--track", type=kind, metavar=metavar, help=f"an audio track, from 0{more} (default: the file's)"
    )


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
    parser.set_defaults(clips=None, picture=False, captions=False, scores=None, scores_format=None)
    if clips:
        parser.add_argument("--captions", action="store_true", help="make srt and vtt fit for deaf viewers")
        parser.add_argument("--clips", type=Path, metavar="DIR", help="also cut what is found out, as WAV files")
        parser.add_argument("--picture", action="store_true", help="cut the clips of a video as MP4, with the picture")


def destination_of(args: argparse.Namespace, style: Style) -> Destination:
    if args.picture and not args.clips:
        raise UsageError("--picture goes with --clips")
    if args.scores_format and not args.scores:
        raise UsageError("--scores-format goes with --scores")
    output = None if args.output in (None, STDIN) else Path(args.output)
    format = args.format or ("srt" if args.captions and not (output and implied_format(output)) else None)
    style, posteriors = replace(style, captions=args.captions), (args.scores, args.scores_format or "tsv")
    return Destination(output, format, style, args.clips, args.picture, args.force, *posteriors)


def prepare_output(args: argparse.Namespace, to: Destination, inputs: Iterable[Source]) -> None:
    """Refuse what cannot be written, or would cost the user a file."""
    _check_output(args, to, inputs)
    if to.path and to.path.suffix and not (to.format or implied_format(to.path) or to.path.is_dir()):
        log.warning("%s: no format has this extension, so it is written as tsv; --format chooses another", to.path)
    if to.path and args.output.endswith("/"):
        to.path.mkdir(parents=True, exist_ok=True)


def add_arguments(parser: argparse.ArgumentParser, *, clips: bool = True) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="audio or video, a folder, a wav.scp, or - for a pipe")
    add_output_arguments(parser, clips=clips)
    add_audio_arguments(parser, several=True)
    parser.add_argument("--raw", metavar="FORMAT,RATE,CHANNELS", help="the input is bare samples, as in s16le,16000,1")
    parser.add_argument("--clock", action="store_true", help="add the date and time: the file's own, or on a pipe now")
    add_runner_arguments(parser)
    parser.add_argument("--allow-pipes", action="store_true", help="run the `command |` entries of a wav.scp")


def run(
    args: argparse.Namespace,
    analyser: Analyser[Any],
    columns: Sequence[str] = EVENT_COLUMNS,
    about: Mapping[str, Any] | None = None,
) -> int:
    """Write the analyser's events for each input. Workers are forked, so load all that it needs first."""
    selection, recordings = Selection(args.channel, args.track, args.raw, args.clock), _find_inputs(args)
    further = [column for column in selection.columns if "onset" in columns or column != "offset_datetime"]
    to = destination_of(args, Style([*columns, *further], about or {}, analyser.vocabulary))
    runner = runner_for(args, to.path)
    if args.cmd == "slurm" and (to.file is None or STDIN in args.files):
        raise UsageError("--cmd slurm needs files as input, and -o on a file system that the nodes share")
    prepare_output(args, to, {*args.files, *(recording.source for recording in recordings)})
    settings = sorted((name, repr(value)) for name, value in vars(args).items() if name not in _HOW_AND_WHERE)
    resume_key = digest(__version__, Path.cwd(), settings, about)  # `about` has the model's version
    write_events(analyser, recordings, to, selection, runner, resume_key)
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


def _check_output(args: argparse.Namespace, to: Destination, inputs: Iterable[Source]) -> None:
    output, format = to.file, to.format or "tsv"
    for option, folder in (("--clips", to.clips), ("--scores", to.posteriors)):
        if folder and folder.is_file():
            raise UsageError(f"{folder}: is a file, and {option} needs a folder")
        if folder:
            check_writable(folder, folder)
    if to.posteriors and args.model and to.posteriors.resolve().is_relative_to(args.model.resolve()):
        raise UsageError(f"{to.posteriors}: lies in the model's folder; choose another --scores")
    if to.posteriors and output and output.resolve().is_relative_to(to.posteriors.resolve()):
        raise UsageError(f"{output}: lies among the scores, whose folder may hold nothing else; choose another -o")
    if output is None:
        return
    check_writable(output if output.is_dir() else output.resolve().parent, output)
    if args.output.endswith("/") and WRITERS[format].holds_many:
        raise UsageError(f"{args.output}: is a folder, and the {format} format is one file")
    if args.model and output.resolve().is_relative_to(args.model.resolve()):
        raise UsageError(f"{output}: lies in the model's folder; choose another -o")
    if output.is_dir():
        suffix = WRITERS[format].suffix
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


def _counts(text: str) -> Choice:
    if text.strip().lower() == "all":
        return "all"
    parts = re.split(r"[,; ]+", text.strip(",; "))
    if not all(map(str.isdecimal, parts)):
        raise argparse.ArgumentTypeError(f"expected a whole number, several as in 0,2, or all; found {text!r}")
    numbers = list(map(int, parts))
    return numbers if len(numbers) > 1 else numbers[0]
