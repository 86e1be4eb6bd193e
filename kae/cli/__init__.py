"""The `kae` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args)`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from kae import __version__
from kae.console import collect_less_garbage, run_politely

COMMANDS = {
    "detect": "find the effects in recordings",
    "contexts": "say what kind of scenes the effects form",
    "highlights": "cut a reel of the best moments",
    "segment": "cut recordings into homogeneous stretches",
    "index": "listen to an archive once, so that it can be searched",
    "search": "find a sound in an index, by example or by name",
    "review": "accept, reject and correct events on a page",
    "learn": "make a model that has learnt from a review",
    "train": "train a detector or a classifier on your own sounds",
    "classify": "give each file one label",
    "add": "make a model with one sound more",
    "remove": "make a model with one sound less",
    "info": "show what a model holds, or the tracks of a recording",
    "fetch": "get the weights that the models wide and yamnet need",
    "score": "compare detected events with a reference",
    "report": "write a page on which to see and hear what was found",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # kae spreads its work over the cores itself; a BLAS pool only slows the start and competes with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if argv is None:
        collect_less_garbage()
    return run_politely(lambda: _dispatch(words))


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="kae", description="Find key audio effects in long recordings.")
    parser.add_argument("--version", action="version", version=f"kae {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if words[:1] == [name]:
            command = import_module(f"kae.cli.{name}")
            command.add_arguments(subparser)
            # After `--`, names may begin with a dash; intermixed parsing would read them as options.
            parse = subparser.parse_args if "--" in words else subparser.parse_intermixed_args
            return int(command.run(parse(words[1:])))
    parser.parse_args(words)
    return 2
