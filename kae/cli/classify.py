"""`kae classify`, and the part of `kae train` that makes its models."""

import argparse
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from kae.classification.classifier import load_classifier
from kae.classification.features import FEATURE_SETS, RATE
from kae.classification.rules import KINDS
from kae.cli import batch
from kae.cli.models import about_model, tell_saved
from kae.labels import CLIP_COLUMNS

if TYPE_CHECKING:
    from kae.augment import Clip

log = logging.getLogger(__name__)

BEST = "best"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="DIR", help="made by `kae train --classifier`")
    batch.add_arguments(parser, clips=False)


def run(args: argparse.Namespace) -> int:
    events, about = load_classifier(args.model).events, about_model(args.model)
    return batch.run_batch(args, events, rate=RATE, model=args.model, columns=CLIP_COLUMNS, about=about)


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("clip classifiers")
    group.add_argument(
        "--classifier",
        nargs="?",
        const=BEST,
        choices=(*KINDS, BEST),
        type=str.lower,
        metavar="KIND",
        help=f"train a classifier: {', '.join(KINDS)} (default: the best by cross-validation)",
    )
    group.add_argument(
        "--features",
        choices=FEATURE_SETS,
        default="perceptual",
        help="MFCCs alone, or with the perceptual features (default: perceptual)",
    )
    group.add_argument("--per-class-d", action="store_true", help="let ebw-f tune a D for each class")


def run_training(args: argparse.Namespace, clips: Iterable["Clip"], output: Path) -> int:
    from kae.classification.training import train_classifier

    kind = None if args.classifier == BEST else args.classifier
    classifier = train_classifier(
        clips, kind, features=args.features, per_class_d=args.per_class_d, from_scratch=args.from_scratch
    )
    classifier.save(output, force=args.force)
    facts = classifier.facts
    for tried, accuracy in facts.held_out_accuracy.items():
        log.info("%-8s %5.1f%% of held-out clips right", tried, 100 * accuracy)
    tell_saved(f"the {facts.rule} classifier of {len(facts.labels)} classes", output, classifier.non_commercial)
    return 0
