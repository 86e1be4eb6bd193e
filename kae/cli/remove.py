"""`kae remove`"""

import argparse

from kae.cli.models import add_editing_arguments, load_for_editing, save_and_tell
from kae.training.editing import remove_sound


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_editing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    save_and_tell(remove_sound(load_for_editing(args), args.label), args, f"the model without {args.label!r}")
    return 0
