"""`kae contexts`"""

import argparse

from kae.cli import batch
from kae.cli.models import about_model, add_detector_arguments, add_refining_arguments, load_detector, refining
from kae.contexts.finder import ContextFinder
from kae.contexts.settings import ENGINES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_detector_arguments(parser)
    parser.add_argument("--engine", choices=ENGINES, help="default: the one that measured best when the model was made")
    parser.add_argument("--gap", type=float, metavar="SECONDS", help="that ends a context (default: the model's own)")
    parser.add_argument("--all", action="store_true", help="list the contexts that fit no category too, as `none`")
    parser.add_argument(
        "--nbest",
        type=int,
        default=0,
        metavar="N",
        help="weigh each context's N best sequences of effects together; JSON lists them",
    )
    add_refining_arguments(parser)
    batch.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    detector = load_detector(args)
    finder = ContextFinder(
        detector, engine=args.engine, gap=args.gap, nbest=args.nbest, uncategorised=args.all, **refining(args)
    )
    finder.warm_up()
    about = about_model(args.model) | {"engine": finder.engine}
    return batch.run(args, finder, about=about)
