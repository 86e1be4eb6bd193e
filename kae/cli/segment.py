"""`kae segment`"""

import argparse

from kae.cli import batch
from kae.cli.models import about_model
from kae.labels import EVENT_COLUMNS, SPAN_COLUMNS
from kae.model.folder import model_folder
from kae.segmentation.changes import METHODS
from kae.segmentation.segmenter import Segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, type=str.lower, default="ebw", help="default: ebw")
    parser.add_argument(
        "--sensitivity", type=float, default=0.5, metavar="0..1", help="higher cuts more often (default: 0.5)"
    )
    parser.add_argument("--no-refine", dest="refine", action="store_false", help="do not move or add boundaries")
    parser.add_argument("--no-merge", dest="merge", action="store_false", help="do not join neighbours that are alike")
    parser.add_argument(
        "--model", type=model_folder, metavar="DIR", help="a classifier with which to label each segment"
    )
    batch.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    segmenter = Segmenter(
        args.method, sensitivity=args.sensitivity, refine=args.refine, merge=args.merge, model=args.model
    )
    columns, about = (EVENT_COLUMNS, about_model(args.model)) if args.model else (SPAN_COLUMNS, None)
    return batch.run(args, segmenter, columns, about)
