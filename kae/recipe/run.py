"""One call of `run.sh`: its options, settings and folders."""

import argparse
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from kae.corpus.kaldi import read_data_set
from kae.errors import KaeError, UsageError, check_known, unknown_name
from kae.files import checksum, write_text
from kae.jobs import Runner, available_cores
from kae.recipe.conf import read_conf, read_tables
from kae.training.conf import Conf
from kae.training.trainers import TRAINERS, Sets, Trainer

CHOSEN = "chosen.json"  # the settings that stage 0 chose from the data, if the recipe leaves that to it


@dataclass(frozen=True)
class Run:
    egs: Path
    corpus: Path | None
    work: Path
    acoustic: str
    cmd: str
    jobs: int

    @classmethod
    def from_arguments(cls) -> Run:
        """`run.sh` holds the defaults and the help, and passes every option; an empty one was not given."""
        parser = argparse.ArgumentParser()
        for name in ("root", "egs", "corpus", "work", "acoustic", "nj", "cmd"):
            parser.add_argument(f"--{name}", required=True)
        args = parser.parse_args()
        recipes = Path(args.root) / "egs"
        egs = recipes / args.egs
        check_known("", "--acoustic", [args.acoustic], TRAINERS, UsageError)
        if not (egs / "prepare.py").is_file():
            known = (path.parent.name for path in recipes.glob("*/prepare.py"))
            raise UsageError(unknown_name("recipe", args.egs, known))
        if args.nj and not args.nj.isdecimal():
            raise UsageError(f"--nj takes a whole number, not {args.nj!r}")
        runner = Runner(args.cmd, int(args.nj or available_cores()))
        work = Path(args.work or Path(args.root) / "exp" / egs.name).resolve()
        read_conf(egs / "conf")  # so that a wrong setting stops the run before anything is made
        _claim(work, egs.name)
        corpus = _remembered_corpus(work, args.corpus)
        return cls(egs, corpus, work, args.acoustic, runner.cmd, runner.jobs)

    @property
    def given(self) -> dict[str, Any]:
        """The sections of the settings, as the recipe's files state them."""
        return {name: table for name, (_, table) in read_tables(self.egs / "conf").items()}

    @cached_property
    def conf(self) -> Conf:
        """The given settings, and the chosen ones where those say nothing."""
        path = self.work / CHOSEN
        return read_conf(self.egs / "conf", json.loads(path.read_bytes()) if path.is_file() else {})

    def save_choices(self, chosen: Mapping[str, Any]) -> None:
        write_text(self.work / CHOSEN, json.dumps(chosen, indent=1))
        vars(self).pop("conf", None)

    @property
    def trainer(self) -> type[Trainer]:
        return TRAINERS[self.acoustic]

    @property
    def preparation(self) -> str:
        return checksum(self.egs / "prepare.py")

    @property
    def parents(self) -> list[str]:
        """The digests of the scorers that the training builds on."""
        if any(folder.resolve().is_relative_to(self.folder) for folder in self.trainer.builds_on(self.conf)):
            raise KaeError(
                f"{self.folder}: holds the model to start from, which training replaces; copy that elsewhere"
            )
        return self.trainer.parents(self.conf)

    @property
    def folder(self) -> Path:
        """Where the model is, and all that is made with it."""
        return self.work / self.acoustic

    @property
    def runner(self) -> Runner:
        return Runner(self.cmd, self.jobs, self.folder / "log", forks=True)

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

    @cached_property
    def sets(self) -> Sets:
        """Each is read when it is first called for."""
        names = (path.parent.name for path in self.work.glob("data/[!.]*/wav.scp"))
        return {name: cache(partial(read_data_set, self.data(name))) for name in names}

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
    for name in ("data", "feats", *TRAINERS):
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
