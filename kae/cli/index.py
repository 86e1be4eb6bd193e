"""`kae index`"""

import argparse
from pathlib import Path

from kae.batch.spread import MOST_LISTED
from kae.cli import batch
from kae.cli.models import add_model_argument
from kae.errors import KaeError
from kae.index.building import build_index
from kae.messages import listed, log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="audio or video files, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the index to make or update")
    add_model_argument(parser)
    parser.set_defaults(model=None)
    batch.add_audio_arguments(parser)
    batch.add_runner_arguments(parser)


def run(args: argparse.Namespace) -> int:
    runner = batch.runner_for(args, args.output)
    changes = build_index(args.paths, args.output, args.model, options=batch.audio_options(args), runner=runner)
    counts = ", ".join(f"{len(paths)} {fate}" for fate, paths in vars(changes).items() if paths)
    log.info("%s: %s.", args.output, counts)
    if changes.failed:
        raise KaeError(f"left out of the index: {listed(changes.failed, MOST_LISTED)}")
    return 0
