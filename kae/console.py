"""What the command and the stages share as programs: messages, and exit statuses."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from kae.errors import KaeError, UsageError
from kae.messages import log


def collect_less_garbage() -> None:
    """Imports make many objects and no garbage. Looking for some, then and at the exit, slows a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def run_politely(work: Callable[[], int]) -> int:
    """Run a command with messages on standard error, and turn failures into an exit status."""
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 - it was closed, as by `>&-`
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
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
