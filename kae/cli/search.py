"""`kae search`"""

import argparse
from pathlib import Path

from kae.cli import batch
from kae.cli.models import about_model, vocabulary_of
from kae.cli.options import label_list
from kae.errors import UsageError
from kae.index.folder import MODEL, USUAL_TOP, Index
from kae.index.query import excerpts
from kae.index.results import write_hits
from kae.labels import Style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path, metavar="DIR", help="made by `kae index`")
    wanted, example = parser.add_mutually_exclusive_group(required=True), "FILE[@START-END]"
    wanted.add_argument("--like", action="append", metavar=example, help="an example of the sound; may be repeated")
    wanted.add_argument("--label", type=label_list, action="extend", metavar="NAME", help="a sound or a context")
    parser.add_argument("--unlike", action="append", default=[], metavar=example, help="one of what is not wanted")
    parser.add_argument("--top", type=int, metavar="N", help=f"the most hits (default: {USUAL_TOP}, or all of a label)")
    batch.add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.label and args.unlike:
        raise UsageError("--unlike goes with --like")
    if args.top is not None and args.top < 1:
        raise UsageError("--top must be at least 1")
    index, like, unlike = Index(args.index), excerpts(args.like or ()), excerpts(args.unlike)
    args.model = index.folder  # in which no output may lie
    to = batch.destination_of(
        args, Style(about=about_model(index.folder / MODEL), vocabulary=vocabulary_of(index.folder / MODEL))
    )
    batch.prepare_output(args, to, [example.path for example in (*like, *unlike)])
    hits = index.find(args.label, top=args.top) if args.label else index.search(like, unlike, top=args.top or USUAL_TOP)
    write_hits(hits, to)
    return 0
