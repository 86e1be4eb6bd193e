"""The options with which a command chooses its detector."""

import argparse
from pathlib import Path
from typing import Any

from kae import storage
from kae.cli.options import add_force_argument, seconds
from kae.detection.detector import Detector
from kae.errors import UsageError
from kae.events import Term, Vocabulary
from kae.messages import log
from kae.model import SHIPPED, Model, load_model, save_model
from kae.model.folder import NAMED, model_folder


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    summary = f"a folder, {' or '.join(NAMED)} (default: the model that ships with kae)"
    parser.add_argument("--model", type=model_folder, default=SHIPPED, metavar="DIR", help=summary)


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--sensitivity", type=float, default=0.5, metavar="0..1", help="higher finds more, and errs more (default: 0.5)"
    )
    parser.add_argument("--exact", action="store_true", help="score every Gaussian of a mixture model, which is slower")


def add_refining_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-confidence", default=0.0, metavar="P,LABEL=P", help="leave out what is less sure, as in 0.5,siren=0.9"
    )
    for option, meaning in (
        ("--merge-gap", "join those of one label that lie this near"),
        ("--pad", "add at both ends"),
    ):
        parser.add_argument(option, type=seconds, default=0.0, metavar="SECONDS", help=meaning)


def refining(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("min_confidence", "merge_gap", "pad")}


def load_detector(args: argparse.Namespace, **choices: Any) -> Detector:
    return Detector(args.model, sensitivity=args.sensitivity, exact=args.exact, **choices)


def add_editing_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the sound's name")
    add_saving_arguments(parser)


def add_saving_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to save the new model")
    add_force_argument(parser)


def load_for_editing(args: argparse.Namespace) -> Model:
    """Load `--model`, if its changed copy may be saved at `-o`."""
    if any(args.output.resolve().is_relative_to(folder.resolve()) for folder in (args.model, SHIPPED, *NAMED.values())):
        raise UsageError(f"{args.output}: would change the input model or one of kae's own; choose another folder")
    storage.check_destination(args.output, args.force)
    return load_model(args.model)


def save_and_tell(model: Model, args: argparse.Namespace, what: str) -> None:
    save_model(model, args.output, force=args.force)
    tell_saved(what, args.output, model.non_commercial)


def tell_saved(what: str, folder: Path, non_commercial: bool) -> None:
    log.info("Saved %s in %s.", what, folder)
    if non_commercial:
        log.info("It is for %s.", storage.NON_COMMERCIAL)


def about_model(folder: Path) -> dict[str, Any]:
    """What JSON output says of the model."""
    header = storage.read_header(folder)
    return {"model": {"name": header.get("name"), "version": storage.version_of(header)}}


def vocabulary_of(folder: Path) -> Vocabulary:
    """Without loading the model."""
    sounds = storage.read_header(folder)["sounds"]
    return {sound["name"]: Term(sound.get("family", ""), sound.get("caption", "")) for sound in sounds}
