"""`kae.train`: the recipe's way to a model, with settings chosen from the data and no work folder to look after."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from kae import __version__, storage
from kae.arrays import Floats
from kae.audio import Source, open_audio
from kae.corpus import DataSet
from kae.corpus.reading import read_training_data
from kae.detection.windows import extract_all
from kae.errors import KaeError, UsageError, check_known
from kae.features.front_end import FrontEnd
from kae.files import digest, hidden_beside
from kae.jobs import Runner
from kae.jobs.scratch import scratch_folder
from kae.messages import log
from kae.model import Model, save_model
from kae.scoring import Scores, frame_scores
from kae.settings import overlay, parse
from kae.training.choices import choose_settings, named_backgrounds, with_given
from kae.training.conf import Conf
from kae.training.configuring import configured
from kae.training.contexts.recordings import contexts_from
from kae.training.sets import check_names, derived_sets, learnt_from, training_set
from kae.training.trainers import TRAINERS, Trainer


@dataclass(frozen=True)
class Trained:
    model: Model
    settings: Conf
    scores: Scores  # by frame
    held_out: bool  # whether they come from sources that were held out; else from the training data itself


def train(
    data: DataSet | Path | str,
    output: Path | str | None = None,
    *,
    acoustic: str = "mlp",
    settings: Mapping[str, Any] | None = None,
    runner: Runner | None = None,
    force: bool = False,
) -> Trained:
    """Train a detector. `settings` holds sections of a recipe's settings, which override what is chosen.

    With `output`, the model is saved there, and a call that was cut short is resumed by the next. `force` replaces
    a model there that has been edited.
    """
    check_known("", "acoustic model", [acoustic], TRAINERS, UsageError)
    output, runner = None if output is None else Path(output), runner or Runner()
    if output:
        storage.check_destination(output, force)
    given = settings or {}
    check_settings(given, "settings")
    if not isinstance(data, DataSet):
        data = read_training_data(data, named_backgrounds(given), runner=runner)
    elif not all(each.digest for each in data.recordings):
        raise UsageError("a data set to train on must come from kae.read_training_data, which checks its audio")
    conf = parse(Conf, with_given(choose_settings(data, given), given), "settings")
    trainer = TRAINERS[acoustic]
    timing = trainer.front_end(conf).timing
    log.info("Chose %d Hz, and a frame every %.3g ms.", timing.rate, 1e3 * timing.hop_seconds)
    labelled = [(each.name, each.source, each.digest, each.events, each.regions) for each in data.recordings]
    with _scratch(output, digest(__version__, labelled, conf, acoustic, trainer.parents(conf))) as scratch:
        trained = _train(data, conf, trainer, runner, scratch)
        if output:
            save_model(trained.model, output, force=force)
    return trained


def check_settings(given: Mapping[str, Any], where: str) -> None:
    """Refuse what would be wrong whatever is chosen beside it."""
    features = parse(dict[str, Any], given.get("features", {}), f"{where}.features")
    frame, hop = (parse(float, features.get(name, 0.016), f"{where}.features.{name}") for name in ("frame", "hop"))
    fitting = {"rate": 32000, "frame": max(2 * hop, 0.032), "hop": min(frame, hop)}
    parse(Conf, overlay({"features": fitting}, given), where)


def _train(data: DataSet, conf: Conf, kind: type[Trainer], runner: Runner, scratch: Path) -> Trained:
    whole = replace(training_set(data, conf.features.rate, scratch / "audio"), backgrounds=conf.sounds.backgrounds)
    check_names(conf, whole, "settings")
    makers = {"train": lambda: whole} | derived_sets(conf, whole, scratch / "audio")
    sets = {name: cache(make) for name, make in makers.items()}
    check_known("settings: transitions.counted_in", "set", [conf.transitions.counted_in], sets)

    def features(name: str) -> Mapping[str, Floats]:
        recordings = sets[name]().recordings
        files = {each.name: scratch / "features" / name / f"{number}.npy" for number, each in enumerate(recordings)}
        tasks = {files[each.name]: each.audio for each in recordings}
        runner.map_once(partial(_write_features, kind.front_end(conf)), tasks, "extracting features")
        return _FeatureFiles(files)

    trainer = kind(conf, sets, features, runner, scratch)
    model, heldout = trainer.models()
    try:
        model, judged = (configured(own, conf, sets) for own in (model, heldout or model))
    except ValueError as error:
        raise KaeError(f"settings: {error}") from error
    model = _with_contexts(model, judged, whole, conf, runner)
    development = trainer.development(judged, "dev" if heldout else learnt_from("train", sets))
    scores = frame_scores(development.reference, development.detect(judged), development.regions)
    return Trained(replace(model, name=Path(data.origin).resolve().name), conf, scores, heldout is not None)


def _with_contexts(model: Model, heldout: Model, data: DataSet, conf: Conf, runner: Runner) -> Model:
    if not any(each.contexts for each in data.recordings):
        return model
    labelled = [each for each in data.recordings if each.contexts is not None]
    try:
        return replace(model, contexts=contexts_from(labelled, heldout, conf.contexts, runner))
    except KaeError as error:
        log.warning("the model gets no contexts: %s", error)
        return model


@contextmanager
def _scratch(output: Path | None, key: str) -> Iterator[Path]:
    """A hidden folder beside the output, from which a later call can resume."""

    def refuse() -> None:
        raise KaeError(f"{output}: another run is training this model")

    home = hidden_beside(output.resolve(), "training") if output else None
    with scratch_folder(home, key, if_busy=refuse) if home else tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@dataclass(frozen=True)
class _FeatureFiles(Mapping[str, Floats]):
    """Each recording's features, read on demand."""

    files: Mapping[str, Path]

    def __getitem__(self, key: str) -> Floats:
        return np.load(self.files[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


def _write_features(front_end: FrontEnd, source: Source, path: Path) -> None:
    with open_audio(source, front_end.timing.rate) as audio, path.open("wb") as file:
        np.save(file, extract_all(front_end, audio))
