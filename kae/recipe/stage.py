"""Runs a stage: under a lock, with a log, and only if what it depends on has changed.

A finished stage leaves a stamp with a digest of its inputs: its settings, its files, and the stamp before it.
"""

import hashlib
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import kae
from kae import storage
from kae.console import run_politely
from kae.errors import KaeError
from kae.files import digest, locked, remove, write_text
from kae.keyed import read_table
from kae.model import SHIPPED
from kae.recipe.conf import read_conf
from kae.recipe.run import Run

log = logging.getLogger("kae")


def file_states(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    return sorted((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file())


def _corpus_state(run: Run) -> Any:
    paths = (
        (Path(top) / name for top, _, names in os.walk(run.corpus, followlinks=True) for name in names)
        if run.corpus
        else ()
    )
    files = file_states(path for path in paths if not path.is_relative_to(run.work))
    conf = read_conf(run.egs / "conf")  # without what this stage chooses
    script = (run.egs / "prepare.py").read_bytes()
    return files, script, conf.sounds, conf.development, conf.augmentation, conf.features.framing


def _data_state(run: Run) -> Any:
    """By content, so that the tables may be edited by hand between stages 0 and 1."""
    tables = sorted(path for path in (run.work / "data").glob("[!.]*/[!.]*") if path.is_file())
    audio = [Path(row.value) for path in tables if path.name == "wav.scp" for row in read_table(path).values()]
    network = run.acoustic == "mlp" and run.conf.mlp.pretrained and storage.read_header(SHIPPED)
    front_end = run.conf.net.rate if run.acoustic == "net" else run.conf.features.framing
    return [hashlib.sha256(path.read_bytes()).digest() for path in tables], file_states(audio), front_end, network


def _training_state(run: Run) -> Any:
    conf = run.conf
    features = None if run.acoustic == "net" else conf.features
    return features, getattr(conf, run.acoustic), getattr(conf.tuning, run.acoustic)


@dataclass(frozen=True)
class Stage:
    number: int
    title: str
    after: "Stage | None"
    inputs: Callable[[Run], Any]

    def home(self, run: Run) -> Path:
        return (run.folder if self.after else run.work) / ".stages"

    def stamp_file(self, run: Run) -> Path:
        return self.home(run) / f"{self.number}.json"

    def stamp(self, run: Run) -> dict[str, Any]:
        path = self.stamp_file(run)
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def key(self, run: Run) -> str:
        """A digest of the inputs. It refuses if an earlier stage is missing or out of date."""
        if self.after and (problem := self.after.problem(run, self.after.key(run))):
            number, title = self.after.number, self.after.title
            raise KaeError(f"stage {number} ({title}) {problem}; run again with --stage {number}")
        return digest(self.inputs(run), self.after and self.after.stamp(run)["result"])

    def problem(self, run: Run, key: str) -> str | None:
        stamp = self.stamp(run)
        if not stamp:
            return f"has not finished in {run.work}" + (f" with --acoustic {run.acoustic}" if self.after else "")
        if stamp["inputs"] != key or run.choices_are_stale:
            return "is out of date, since its settings or inputs have changed"
        missing = [name for name in stamp["outputs"] if not (run.work / name).exists()]
        return f"has lost its output {run.work / missing[0]}" if missing else None


PREPARE = Stage(0, "prepare data", None, _corpus_state)
FEATURES = Stage(1, "extract features", PREPARE, _data_state)
TRAIN = Stage(2, "train the sounds", FEATURES, _training_state)
GRAPH = Stage(
    3,
    "build the graph",
    TRAIN,
    lambda r: (r.conf.groups, r.conf.transitions, r.conf.decoding, r.conf.min_durations, r.conf.licence),
)
DECODE = Stage(4, "decode", GRAPH, lambda run: run.conf.output)
SCORE = Stage(5, "score", DECODE, lambda run: None)
CONTEXTS = Stage(6, "infer contexts", GRAPH, lambda run: (run.conf.contexts, run.conf.context_mixing))

# Takes the run and a scratch folder, which outlives a killed run with the same inputs. Gives the outputs.
Work = Callable[[Run, Path], Iterable[Path]]


def run_stage(stage: Stage, work: Work, show: Callable[[Run], None] | None = None) -> NoReturn:
    """The main function of a stage's script. `show` prints the results, whether or not they were made anew."""

    def main() -> int:
        run = Run.from_arguments()
        with _own_work_folder(run), _logging_to(run.work / "log" / f"stage{stage.number}_{run.acoustic}.log"):
            run = run.with_choices()  # only now, since the run that was waited for may have made them
            _update(stage, run, work)
            if show:
                show(run)
        return 0

    sys.exit(run_politely(main))


def _update(stage: Stage, run: Run, work: Work) -> None:
    key, code = stage.key(run), _code_digest()
    # New code redoes the stages that are asked for, but does not outdate those before them.
    if not stage.problem(run, key) and stage.stamp(run)["code"] == code:
        log.info("Stage %d (%s) is up to date.", stage.number, stage.title)
        return
    log.info("Stage %d: %s", stage.number, stage.title)
    started = time.monotonic()
    stamp, scratch = stage.stamp_file(run), stage.home(run) / f"{stage.number}.{key}.partial"
    stamp.unlink(missing_ok=True)
    for stale in set(stage.home(run).glob(f"{stage.number}.*.partial")) - {scratch}:
        remove(stale)
    scratch.mkdir(parents=True, exist_ok=True)
    outputs = list(work(run, scratch))
    files = [file for output in outputs for file in (output, *output.rglob("[!.]*")) if file.is_file()]
    names = sorted(str(file.relative_to(run.work)) for file in files)
    write_text(stamp, json.dumps({"inputs": key, "code": code, "result": digest(key, code), "outputs": names}))
    remove(scratch)
    log.info("Stage %d took %.1f s.", stage.number, time.monotonic() - started)


def _code_digest() -> str:
    package, scripts = Path(kae.__file__).parent, Path(sys.argv[0]).parent
    sources = sorted([*package.rglob("*.py"), *package.glob("*.so"), *scripts.glob("*.py")])
    return digest([hashlib.sha256(path.read_bytes()).digest() for path in sources])


@contextmanager
def _own_work_folder(run: Run) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(locked(run.work / ".lock", wait=False))
        except BlockingIOError:
            log.info("Waiting for another run in %s", run.work)
            held.enter_context(locked(run.work / ".lock"))
        yield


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
