"""The options with which a command chooses its detector."""

import argparse
from pathlib import Path
from typing import Any

from kae import storage
from kae.detection.detector import Detector
from kae.model import SHIPPED


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, default=SHIPPED, metavar="DIR", help="default: the model that ships with kae"
    )


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--sensitivity", type=float, default=0.5, metavar="0..1", help="higher finds more, and errs more (default: 0.5)"
    )
    parser.add_argument("--exact", action="store_true", help="score every Gaussian of a mixture model, which is slower")


def load_detector(args: argparse.Namespace, **choices: Any) -> Detector:
    return Detector(args.model, sensitivity=args.sensitivity, exact=args.exact, **choices)


def about_model(folder: Path) -> dict[str, Any]:
    """What JSON output says of the model."""
    header = storage.read_header(folder)
    return {"model": {"name": header.get("name"), "version": storage.version_of(header)}}
