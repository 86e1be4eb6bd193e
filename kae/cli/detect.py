"""`kae detect`"""

import argparse

from kae.cli import batch
from kae.cli.models import about_model, add_detector_arguments, load_detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_detector_arguments(parser)
    parser.add_argument("--labels", type=_names, metavar="A,B", help="report only these sounds")
    parser.add_argument("--backgrounds", action="store_true", help="list the backgrounds too")
    batch.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    detector = load_detector(args, labels=args.labels, backgrounds=args.backgrounds)
    about = about_model(args.model)
    return batch.run_batch(args, detector.events, rate=detector.scorer.rate, model=args.model, about=about)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
