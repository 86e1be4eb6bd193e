"""`kae learn`"""

import argparse
from pathlib import Path

from kae.cli import batch
from kae.cli.models import add_saving_arguments, load_for_editing, save_and_tell
from kae.training.learning import learn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="the table of `kae review`, or any label file")
    add_saving_arguments(parser)
    batch.add_audio_arguments(parser)


def run(args: argparse.Namespace) -> int:
    learnt = learn(args.labels, load_for_editing(args), options=batch.audio_options(args))
    print(learnt.text())
    save_and_tell(learnt.model, args, "the model")
    return 0
