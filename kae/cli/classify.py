"""`kae classify`"""

import argparse

from kae.classification.classifier import load_classifier
from kae.cli import batch
from kae.cli.models import about_model
from kae.labels import CLIP_COLUMNS
from kae.model.folder import model_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=model_folder, required=True, metavar="DIR", help="made by `kae train --classifier`"
    )
    batch.add_arguments(parser, clips=False)


def run(args: argparse.Namespace) -> int:
    return batch.run(args, load_classifier(args.model), CLIP_COLUMNS, about_model(args.model))
