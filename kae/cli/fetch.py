"""`kae fetch`"""

import argparse
from pathlib import Path

from kae.encoders.yamnet.weights import fetch
from kae.messages import log
from kae.model.folder import NAMED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", choices=NAMED, help="both need the same file, YAMNet's")
    parser.add_argument("--from", dest="source", type=Path, metavar="FILE", help="take a copy, and use no network")


def run(args: argparse.Namespace) -> int:
    log.info("YAMNet is in %s, for the models %s.", fetch(args.source), " and ".join(NAMED))
    return 0
