"""Runs a stage: under a lock, with a log, and only if its inputs have changed.

A finished stage leaves a stamp that names its inputs and holds their digest, so later ones can tell if it is stale.
"""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from kae.console import collect_less_garbage, run_politely
from kae.errors import KaeError
from kae.files import checksum, digest, locked, visible_files, write_text
from kae.jobs.scratch import scratch_folder
from kae.messages import log
from kae.recipe.run import Run

PACKAGE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Inputs:
    """What a stage depends on, beside the stages before it."""

    settings: Sequence[str] = ()  # attributes of the run, such as `conf.gmm` or `given.features.rate`
    files: Sequence[Path] = ()  # or folders
    code: Sequence[str] = ("",)  # files and folders, from the package's own; by default all of it


# Takes the run and a scratch folder, which outlives a killed run with the same inputs. Gives the outputs.
Steps = Callable[[Run, Path], Iterable[Path]]


def run_stage(
    number: int,
    title: str,
    after: Sequence[int],
    inputs: Callable[[Run], Inputs],
    steps: Steps,
    show: Callable[[Run], None] | None = None,
    fingerprint: Callable[[Run], object] | None = None,
) -> NoReturn:
    """The main function of a stage's script. `show` prints the results, whether or not they were made anew.

    If the stage is redone and its `fingerprint` comes out the same, the later ones stay up to date.
    """

    def main() -> int:
        run = Run.from_arguments()
        lock = locked(run.work / ".lock", if_busy=lambda: log.info("Waiting for another run in %s", run.work))
        with lock, _logging_to(run.work / "log" / f"stage{number}_{run.acoustic}.log"):
            for earlier in after:
                if problem := _problem(run, earlier):
                    raise KaeError(f"stage {earlier} {problem}; run again with --stage {earlier}")
            _update(run, number, title, after, inputs(run), steps, fingerprint)
            if show:
                show(run)
        return 0

    collect_less_garbage()
    sys.exit(run_politely(main))


def stamp_file(run: Run, number: int) -> Path:
    return (run.folder if number else run.work) / ".stages" / f"{number}.json"


def result_of(run: Run, number: int) -> str:
    """A digest of what a finished stage made."""
    return str(_stamp(run, number)["result"])


def code_digest(parts: Iterable[str]) -> str:
    """Of the running script, and of these files and folders of the package."""
    files = [file for part in parts for file in _files((PACKAGE / part).resolve(strict=True)) if file.suffix != ".pyc"]
    return content_digest([Path(sys.argv[0]), *files])


def content_digest(paths: Iterable[Path]) -> str:
    return digest([checksum(file) for path in paths for file in _files(path)])


def state_digest(paths: Iterable[Path], without: Path | None = None) -> str:
    """Of the names, sizes and times of files, which is quick however large they are."""
    states = ((str(file), file.stat()) for path in paths for file in _files(path, without))
    return digest([(name, status.st_size, status.st_mtime_ns) for name, status in states])


def _update(
    run: Run,
    number: int,
    title: str,
    after: Sequence[int],
    inputs: Inputs,
    steps: Steps,
    fingerprint: Callable[[Run], object] | None,
) -> None:
    names: dict[str, Any] = {"after": after, "settings": inputs.settings, "files": list(map(str, inputs.files))}
    key = _key(run, **names)
    # New code redoes the stages that are asked for, but does not outdate those before them.
    attempt = digest(key, code_digest(inputs.code))
    if not _problem(run, number) and _stamp(run, number)["attempt"] == attempt:
        log.info("Stage %d (%s) is up to date.", number, title)
        return
    log.info("Stage %d: %s", number, title)
    started, stamp = time.monotonic(), stamp_file(run, number)
    stamp.unlink(missing_ok=True)
    with scratch_folder(stamp.with_suffix(".partial"), attempt) as scratch:
        made = [str(file.relative_to(run.work)) for output in steps(run, scratch) for file in _files(output)]
        digests = {"key": key, "attempt": attempt, "result": digest(fingerprint(run)) if fingerprint else attempt}
        write_text(stamp, json.dumps({"title": title, "inputs": names, "outputs": made, **digests}))
    log.info("Stage %d took %.1f s.", number, time.monotonic() - started)


def _stamp(run: Run, number: int) -> dict[str, Any]:
    path = stamp_file(run, number)
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _problem(run: Run, number: int) -> str | None:
    stamp = _stamp(run, number)
    if "attempt" not in stamp:
        return f"has not finished in {run.work}" + (f" with --acoustic {run.acoustic}" if number else "")
    if stamp["key"] != _key(run, **stamp["inputs"]):
        return f"({stamp['title']}) is out of date, since its settings or inputs have changed"
    missing = [name for name in stamp["outputs"] if not (run.work / name).exists()]
    return f"({stamp['title']}) has lost its output {run.work / missing[0]}" if missing else None


def _key(run: Run, after: Iterable[int], settings: Iterable[str], files: Iterable[str]) -> str:
    results, values = [result_of(run, number) for number in after], [_setting(run, name) for name in settings]
    # A corpus may hold the work folder, which is no part of it.
    return digest(results, values, state_digest(map(Path, files), without=run.work))


def _setting(value: Any, name: str) -> Any:
    for part in name.split("."):
        value = value.get(part, {}) if isinstance(value, dict) else getattr(value, part)
    return value


def _files(path: Path, without: Path | None = None) -> list[Path]:
    return [path] if path.is_file() else sorted(visible_files(path, lambda folder: folder == without))


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.raiseExceptions = False  # on a full disk, the stage's own error says enough
    log.addHandler(handler)
    try:
        yield
    except Exception as error:
        handler.handle(logging.makeLogRecord({"levelname": "ERROR", "msg": repr(error)}))
        raise
    finally:
        log.removeHandler(handler)
