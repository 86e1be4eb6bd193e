"""The `kae` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args)`."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from kae import __version__
from kae.errors import KaeError, UsageError

COMMANDS = {
    "detect": "find the effects in recordings",
    "contexts": "say what kind of scenes the effects form",
    "segment": "cut recordings into homogeneous stretches",
    "train": "train a detector or a classifier on your own sounds",
    "classify": "give each file one label",
    "add": "make a model with one sound more",
    "remove": "make a model with one sound less",
    "info": "show what a model holds",
    "score": "compare detected events with a reference",
    "report": "write a page on which to see and hear what was found",
}

log = logging.getLogger("kae")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # kae spreads its work over the cores itself; a BLAS pool only slows the start and competes with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return run_politely(lambda: _dispatch(words))


def run_politely(work: Callable[[], int]) -> int:
    """Run a command with messages on standard error, and turn failures into an exit status."""
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 - it was closed, as by `>&-`
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tables are UTF-8 in any locale, and a file name that is not keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    handler = logging.StreamHandler()
    handler.setFormatter(_MessageFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        status = work()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output again at exit, and would complain there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KaeError as error:
        log.error("%s", error)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    finally:
        log.removeHandler(handler)


class _MessageFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"kae: {record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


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
