"""`kae detect`"""

import argparse

from kae.cli import batch
from kae.cli.models import about_model, add_detector_arguments, load_detector
from kae.cli.options import label_list
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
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
    batch.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    detector = load_detector(args, labels=args.labels, backgrounds=args.backgrounds)
    return batch.run(args, _revising(detector) if args.revise else detector, about=about_model(args.model))


def _revising(detector: Detector) -> Analyser[Event]:
    # Imported here, so that plain detection starts quickly.
    from kae.contexts.finder import ContextFinder
    from kae.contexts.revision import Reviser

    finder = ContextFinder(detector)
    finder.warm_up()
    return Reviser(finder)
