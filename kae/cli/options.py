"""The arguments that several commands share, and their checks."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from kae import labels, outputs
from kae.audio import MEDIA_SUFFIXES
from kae.errors import UsageError
from kae.labels.collector import parse_seconds


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an output that kae did not write, or was edited")


def check_output(output: Path, inputs: Iterable[Path | None], force: bool = False) -> None:
    """Refuse an -o that is a folder, a recording, an input, a label file in an input folder, or not kae's own."""
    if output.is_dir():
        raise UsageError(f"{output}: is a folder; give a file as -o")
    check_not_recording(output)
    for source in inputs if output.is_file() else ():
        inside = source and labels.is_label_file(output) and output.resolve().is_relative_to(source.resolve())
        if inside or (source and source.exists() and output.samefile(source)):
            raise UsageError(f"{output}: is an input, which -o never overwrites")
    outputs.check_output(output, force)


def check_not_recording(output: Path) -> None:
    if output.suffix.lower() in MEDIA_SUFFIXES:  # as after `-o *.wav`
        raise UsageError(f"{output}: is the name of a recording, which -o never overwrites or makes")


def label_list(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("expected labels with commas between them")
    return names


def seconds(text: str) -> float:
    if (value := parse_seconds(text.strip())) is None:
        raise argparse.ArgumentTypeError(f"expected seconds, such as 1.5 or 1:30, found {text!r}")
    return value
