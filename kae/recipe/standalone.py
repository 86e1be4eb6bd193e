"""`kae train`: the recipe's way to a model, with settings chosen from the data and no work folder to look after."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from kae import __version__, storage
from kae.arrays import Floats
from kae.audio import Source, open_audio
from kae.errors import KaeError, UsageError, unknown_name
from kae.files import digest, locked, remove, replacing
from kae.jobs import Runner
from kae.model import Model, save_model
from kae.recipe.automatic import training_set
from kae.recipe.conf import ACOUSTICS, Conf
from kae.recipe.derived import check_names, derived_sets, learnt_from
from kae.recipe.features import Extractor
from kae.recipe.sets import DataSet
from kae.recipe.training import Training, configured
from kae.scoring import Scores, frame_scores
from kae.settings import overlay, parse
from kae.training.choices import choose_settings, named_backgrounds, with_given
from kae.training.data import TrainingData, read_training_data

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Model
    settings: Conf
    scores: Scores  # by frame
    held_out: bool  # whether they come from sources that were held out; else from the training data itself


def train(
    data: TrainingData | Path | str,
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
    if acoustic not in ACOUSTICS:
        raise UsageError(unknown_name("acoustic model", acoustic, ACOUSTICS))
    if acoustic == "net" and not (find_spec("torch") and find_spec("onnx")):
        raise KaeError("training a network needs torch and onnx: pip install 'kae[train]'")
    output, runner = None if output is None else Path(output), runner or Runner()
    if output:
        storage.check_destination(output, force)
    given = settings or {}
    check_settings(given, "settings")
    if not isinstance(data, TrainingData):
        data = read_training_data(data, named_backgrounds(given), runner=runner)
    conf = parse(Conf, with_given(choose_settings(data, given), given), "settings")
    framing = conf.features.framing
    if acoustic != "net":
        log.info(
            "Chose %d Hz, and frames of %.3g ms every %.3g ms.",
            framing.rate,
            1e3 * conf.features.frame,
            1e3 * conf.features.hop,
        )
    heard = [(r.name, r.source, r.survey.digest, r.events, r.regions) for r in data.recordings]
    with _scratch(output, digest(__version__, heard, conf, acoustic)) as scratch:
        trained = _train(data, conf, acoustic, runner, scratch)
        if output:
            save_model(trained.model, output, force=force)
    return trained


def check_settings(given: Mapping[str, Any], where: str) -> None:
    """Refuse what would be wrong whatever is chosen beside it."""
    features = parse(dict[str, Any], given.get("features", {}), f"{where}.features")
    frame, hop = (parse(float, features.get(name, 0.016), f"{where}.features.{name}") for name in ("frame", "hop"))
    fitting = {"rate": 32000, "frame": max(2 * hop, 0.032), "hop": min(frame, hop)}
    parse(Conf, overlay({"features": fitting}, given), where)


def _train(data: TrainingData, conf: Conf, acoustic: str, runner: Runner, scratch: Path) -> Trained:
    whole = training_set(data, conf.features.rate, scratch / "audio")
    check_names(conf, whole, "settings")
    makers = {"train": lambda: whole} | derived_sets(conf, whole, scratch / "audio")
    sets = {name: cache(make) for name, make in makers.items()}
    if conf.transitions.counted_in not in sets:
        raise KaeError(f"settings: transitions.counted_in: {unknown_name('set', conf.transitions.counted_in, sets)}")

    def features(name: str) -> Mapping[str, Floats]:
        return _FeatureFiles.of(sets[name](), Extractor.of(conf, acoustic), scratch / "features" / name, runner)

    training = Training(conf, acoustic, sets, features, runner, scratch)
    model, heldout = training.models()
    try:
        model, judged = (configured(own, conf, lambda name: sets[name]()) for own in (model, heldout or model))
    except ValueError as error:
        raise KaeError(f"settings: {error}") from error
    model = _with_contexts(model, judged, whole, conf)
    development = training.development(judged, "dev" if heldout else learnt_from("train", sets))
    scores = frame_scores(development.reference, development.detect(judged), development.regions)
    return Trained(replace(model, name=data.folder.resolve().name), conf, scores, heldout is not None)


def _with_contexts(model: Model, listener: Model, data_set: DataSet, conf: Conf) -> Model:
    if not data_set.contexts:
        return model
    from kae.contexts.recordings import train_contexts

    recordings = {key: str(data_set.data.recordings[key]) for key in data_set.contexts}
    events = {key: spans for key, spans in data_set.events().items() if key in recordings}
    try:
        learnt = train_contexts(recordings, data_set.contexts, listener, conf.contexts, events)
    except KaeError as error:
        log.warning("the model gets no contexts: %s", error)
        return model
    return replace(model, contexts=learnt.contexts)


@contextmanager
def _scratch(output: Path | None, key: str) -> Iterator[Path]:
    """A hidden folder beside the output. It outlives a failed run, and serves the next that has the same `key`."""
    if output is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    output = output.resolve()
    home = output.with_name(f".training.{output.name}")
    output.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(locked(output.with_name(f".busy.{output.name}"), wait=False))
        except BlockingIOError:
            raise KaeError(f"{output}: another run is training this model") from None
        if not (home / key).is_dir():
            remove(home)
            (home / key).mkdir(parents=True)
        yield home / key
        # Renamed first, so that a kill cannot leave half of it to be trusted.
        (home / key).rename(home / "done")
        remove(home)


@dataclass(frozen=True)
class _FeatureFiles(Mapping[str, Floats]):
    """Each recording's features, read on demand."""

    files: Mapping[str, Path]

    @classmethod
    def of(cls, data_set: DataSet, extract: Extractor, folder: Path, runner: Runner) -> "_FeatureFiles":
        sources = data_set.data.recordings
        files = {key: folder / f"{number}.npy" for number, key in enumerate(sources)}
        missing = [(sources[key], file) for key, file in files.items() if not file.exists()]
        runner.map(partial(_write_features, extract), missing, "extracting features")
        return cls(files)

    def __getitem__(self, key: str) -> Floats:
        return np.load(self.files[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


def _write_features(extract: Extractor, task: tuple[Source, Path]) -> None:
    with open_audio(task[0], extract.grid.rate) as audio, replacing(task[1]) as draft, draft.open("wb") as file:
        np.save(file, extract(audio))
