"""`kae review`"""

import argparse
from pathlib import Path

from kae.cli import batch
from kae.cli.models import add_model_argument
from kae.jobs import Runner, available_cores
from kae.review.opening import serve_review


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="recordings, folders of them, or an index")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="LABELS", help="the table of decisions")
    add_model_argument(parser)
    parser.set_defaults(model=None)
    batch.add_audio_arguments(parser)
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on this machine (default: any free one)")
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the page's address")


def run(args: argparse.Namespace) -> int:
    options, runner = batch.audio_options(args), Runner(jobs=available_cores(), forks=True)
    serve_review(
        args.paths, args.output, args.model, port=args.port, browser=args.browser, options=options, runner=runner
    )
    return 0
