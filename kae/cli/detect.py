"""`kae detect`"""

import argparse
from pathlib import Path

from kae.cli import batch
from kae.cli.models import about_model, add_detector_arguments, add_refining_arguments, load_detector, refining
from kae.cli.options import label_list
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
from kae.errors import UsageError
from kae.events import Event


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_detector_arguments(parser)
    parser.add_argument(
        "--labels", type=label_list, metavar="A,B", help="report only these sounds, or families of them"
    )
    parser.add_argument("--backgrounds", action="store_true", help="list the backgrounds too")
    parser.add_argument(
        "--revise", action="store_true", help="correct unlikely effects by their context, and so wait for its end"
    )
    add_refining_arguments(parser)
    batch.add_arguments(parser)
    parser.add_argument("--scores", type=Path, metavar="DIR", help="also write each sound's posterior in each frame")
    parser.add_argument("--scores-format", choices=("tsv", "ark"), help="default: tsv, as sed_scores_eval reads it")


def run(args: argparse.Namespace) -> int:
    if args.scores and args.revise:
        raise UsageError("--scores does not go with --revise")
    detector = load_detector(args, labels=args.labels, backgrounds=args.backgrounds, **refining(args))
    return batch.run(args, _revising(detector) if args.revise else detector, about=about_model(args.model))


def _revising(detector: Detector) -> Analyser[Event]:
    # Imported here, so that plain detection starts quickly.
    from kae.contexts.finder import ContextFinder
    from kae.contexts.revision import Reviser

    finder = ContextFinder(detector)
    finder.warm_up()
    return Reviser(finder)
