"""`kae remove`"""

import argparse
import logging

from kae.cli.models import add_editing_arguments, load_for_editing
from kae.model import save_model
from kae.training.editing import remove_sound

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_editing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    save_model(remove_sound(load_for_editing(args), args.label), args.output)
    log.info("Saved the model without %r in %s.", args.label, args.output)
    return 0
