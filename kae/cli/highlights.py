"""`kae highlights`"""

import argparse
from pathlib import Path

from kae.audio import STDIN, Recording, find_recordings
from kae.batch.spread import summary_of_failures
from kae.cli import batch
from kae.cli.models import add_detector_arguments, add_refining_arguments, refining
from kae.cli.options import add_force_argument, label_list, seconds
from kae.errors import KaeError, UsageError
from kae.highlights.moments import MomentFinder
from kae.highlights.reel import REEL_SECONDS, check_reel, is_at, search, write_reel
from kae.labels import open_writer
from kae.messages import log
from kae.outputs import check_sealed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="video or audio, or a folder")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="REEL.mp4", help="or REEL.otio, for a timeline of the cuts"
    )
    add_force_argument(parser)
    parser.add_argument("--labels", type=label_list, metavar="A,B", help="contexts, sounds or families (default: all)")
    parser.add_argument(
        "--seconds", type=seconds, default=REEL_SECONDS, metavar="N", help="the reel's greatest length (default: 60)"
    )
    add_detector_arguments(parser)
    add_refining_arguments(parser)
    batch.add_audio_arguments(parser)
    batch.add_runner_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if any(file == STDIN or Path(file).is_fifo() for file in args.files):
        raise UsageError("a reel reads its recordings twice, so it needs files and not a pipe")
    if args.output.resolve().is_relative_to(args.model.resolve()):
        raise UsageError(f"{args.output}: lies in the model's folder; choose another -o")
    found = find_recordings(args.files)
    recordings = [recording for recording in found if not _is_earlier_reel(recording, args)] or found
    check_reel(args.output, (recording.source for recording in recordings), args.force)
    finder = MomentFinder(args.model, args.labels, sensitivity=args.sensitivity, exact=args.exact, **refining(args))
    options, runner = batch.audio_options(args), batch.runner_for(args, args.output)
    highlights, failed = search(finder, recordings, args.seconds, options, runner, stops=len(recordings) == 1)
    names = [recording.name for recording in recordings]
    if highlights or not failed:
        write_reel(args.output, highlights, force=args.force)
        with open_writer(None, names) as table:
            for highlight in highlights:
                table.write(highlight.recording, [highlight])
        log.info("Wrote %.1f s to %s.", sum(highlight.duration for highlight in highlights), args.output)
    if failed:
        raise KaeError(summary_of_failures(failed, names))
    return 0


def _is_earlier_reel(recording: Recording, args: argparse.Namespace) -> bool:
    """Which may lie in a folder that is searched."""
    if recording.name in args.files or not is_at(recording.source, args.output):
        return False
    try:
        check_sealed(args.output)
    except UsageError:
        return False
    return True
