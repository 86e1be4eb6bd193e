"""One call of `run.sh`: its options, settings and folders."""

import argparse
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kae.errors import KaeError, UsageError, unknown_name
from kae.files import write_text
from kae.jobs import Runner, available_cores
from kae.recipe.conf import ACOUSTICS, Conf, read_conf, read_tables
from kae.recipe.sets import DataSet

CHOSEN = "chosen.json"  # the settings that stage 0 chose from the data, if the recipe leaves that to it
_GIVEN = "given"  # its entry for the settings under which they were chosen
_FRAMING = ("rate", "frame", "hop")


@dataclass(frozen=True)
class Run:
    egs: Path
    corpus: Path | None
    work: Path
    acoustic: str
    cmd: str
    jobs: int
    conf: Conf

    @classmethod
    def from_arguments(cls) -> "Run":
        """`run.sh` holds the defaults and the help, and passes every option; an empty one was not given."""
        parser = argparse.ArgumentParser()
        for name in ("root", "egs", "corpus", "work", "acoustic", "nj", "cmd"):
            parser.add_argument(f"--{name}", required=True)
        args = parser.parse_args()
        recipes = Path(args.root) / "egs"
        egs = recipes / args.egs
        if not (egs / "prepare.py").is_file():
            known = (path.parent.name for path in recipes.glob("*/prepare.py"))
            raise UsageError(unknown_name("recipe", args.egs, known))
        if args.nj and not args.nj.isdecimal():
            raise UsageError(f"--nj takes a whole number, not {args.nj!r}")
        runner = Runner(args.cmd, int(args.nj or available_cores()))
        work = Path(args.work or Path(args.root) / "exp" / egs.name).resolve()
        conf = read_conf(egs / "conf")
        _claim(work, egs.name)
        corpus = _remembered_corpus(work, args.corpus)
        return cls(egs, corpus, work, args.acoustic, runner.cmd, runner.jobs, conf)

    def save_choices(self, chosen: Mapping[str, Any]) -> None:
        write_text(self.work / CHOSEN, json.dumps({**chosen, _GIVEN: self._given()}, indent=1))

    def with_choices(self) -> "Run":
        chosen = {} if self.choices_are_stale else self._noted()
        chosen.pop(_GIVEN, None)
        return replace(self, conf=read_conf(self.egs / "conf", chosen))

    @property
    def choices_are_stale(self) -> bool:
        """A setting that states its default parses as if it were absent, yet it overrides a choice."""
        noted = self._noted()
        return bool(noted) and noted.get(_GIVEN) != self._given()

    def _noted(self) -> dict[str, Any]:
        path = self.work / CHOSEN
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _given(self) -> dict[str, Any]:
        """The settings of stage 0, as the recipe's files state them."""
        tables = {name: table for name, (_, table) in read_tables(self.egs / "conf").items()}
        framing = {name: value for name, value in tables.get("features", {}).items() if name in _FRAMING}
        return {name: tables.get(name, {}) for name in ("sounds", "development", "augmentation")} | framing

    @property
    def folder(self) -> Path:
        """Where the model is, and all that is made with it."""
        return self.work / self.acoustic

    @property
    def runner(self) -> Runner:
        return Runner(self.cmd, self.jobs, self.folder / "log")

    def in_corpus(self, name: str = ".") -> Path:
        if self.corpus is None:
            raise UsageError(f"the recipe {self.egs.name} needs --corpus DIR; see {self.egs / 'README.md'}")
        if not (self.corpus / name).exists():
            raise KaeError(f"{self.corpus}: has no {name!r}, which the recipe {self.egs.name} needs in its --corpus")
        return self.corpus / name

    def data(self, name: str) -> Path:
        return self.work / "data" / name

    def has(self, name: str) -> bool:
        return (self.data(name) / "wav.scp").is_file()

    def features(self, name: str) -> Path:
        return self.work / "feats" / self.acoustic / name

    @property
    def sets(self) -> dict[str, Callable[[], DataSet]]:
        names = (path.parent.name for path in self.work.glob("data/[!.]*/wav.scp"))
        return {name: partial(DataSet.read, self.data(name)) for name in names}

    @property
    def evaluated(self) -> str:
        """The set that the report is about."""
        return next(name for name in ("test", "dev", "train") if self.has(name))

    def decoded(self, name: str) -> Path:
        return self.folder / "decode" if name == self.evaluated else self.folder / f"decode_{name}"


def _claim(work: Path, recipe: str) -> None:
    """Stages replace folders such as `data`, so they work only in a folder of their own."""
    note = work / "recipe.txt"
    if note.is_file():
        if (owner := note.read_text(encoding="utf-8").strip()) != recipe:
            raise UsageError(
                f"{work}: is the work folder of the recipe {owner!r}; give --egs {owner} or another --work"
            )
        return
    for name in ("data", "feats", *ACOUSTICS):
        if (work / name).exists():
            raise UsageError(f"{work}: already has {name!r}, which no run of kae made; choose another --work")
    write_text(note, recipe + "\n")


def _remembered_corpus(work: Path, given: str) -> Path | None:
    note = work / "corpus.txt"
    if not given:
        return Path(os.fsdecode(note.read_bytes()).removesuffix("\n")) if note.is_file() else None
    corpus = Path(given).resolve()
    if not corpus.is_dir():
        raise KaeError(f"{given}: --corpus is not a folder")
    write_text(note, f"{corpus}\n")
    return corpus
