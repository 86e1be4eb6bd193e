"""Stage 2: train without the development set's sources, tune on that set, then train on everything."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kae.data.archives import read_scp
from kae.model import Decoding, Model, load_model, save_model
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.shards import score_blocks
from kae.recipe.stage import TRAIN, run_stage
from kae.search.sounds import Sound, Topology
from kae.training.mixtures import train_mixtures
from kae.training.tuning import Development, calibrate, tune, with_durations, with_tuning_of

log = logging.getLogger("kae")


def train(run: Run, scratch: Path) -> Iterator[Path]:
    def remembered(name: str, make: Callable[[], Model]) -> Model:
        if not (scratch / name).is_dir():
            save_model(make(), scratch / name)
        return load_model(scratch / name)

    learn = learn_mixtures if run.acoustic == "gmm" else learn_network
    heldout = None
    if run.has("dev"):
        log.info("  Training without the held-out sources")
        untuned = remembered("untuned", lambda: learn(run, "fit", scratch / "fit", None))
        heldout = remembered("heldout", lambda: tune_on_dev(run, untuned))
        save_model(heldout, run.folder / "trained/heldout")
    log.info("  Training on all sources")
    model = learn(run, "train", scratch / "train", heldout)
    model = with_tuning_of(model, heldout) if heldout else model
    # Stage 3 rewrites `model` from `trained`, so that a setting that is taken back leaves no trace.
    for folder in ("trained/model", "model"):
        save_model(replace(model, name=f"{run.egs.name}-{run.acoustic}"), run.folder / folder)
    yield run.folder / "trained"


def learn_mixtures(run: Run, name: str, scratch: Path, heldout: Model | None) -> Model:
    conf, name = run.conf, run.training_set(name)
    events = DataSet.read(run.data(name)).events()
    features = read_scp(run.features(name) / "feats.scp")
    backgrounds = conf.sounds.backgrounds
    labels = sorted({event.label for spans in events.values() for event in spans})
    settings = {label: conf.gmm.of(label, label in backgrounds) for label in labels}
    return train_mixtures(features, events, conf.features, settings, backgrounds, run.runner, scratch, conf.gmm.seed)


def learn_network(run: Run, name: str, scratch: Path, heldout: Model | None) -> Model:
    from kae.net.scorer import NetScorer
    from kae.net.training import train_network

    clips = list(DataSet.read(run.data(name)).clips(run.conf.net.rate))
    labels = {clip.label for clip in clips}
    backgrounds = [label for label in run.conf.sounds.backgrounds if label in labels]
    effects = sorted(labels - set(backgrounds))
    start = heldout.scorer if heldout and isinstance(heldout.scorer, NetScorer) else None
    scorer = train_network(clips, effects, backgrounds, run.conf.net, scratch, start)
    topology = Topology.single_state(2 * scorer.rate / scorer.hop)
    sounds = tuple(Sound(label, label in backgrounds, topology) for label in scorer.sounds)
    return Model(scorer, sounds, decoding=Decoding(scale=1.0, penalty=2.0))


def tune_on_dev(run: Run, model: Model) -> Model:
    dev, features = DataSet.read(run.data("dev")), read_scp(run.features("dev") / "feats.scp")
    scores = {key: np.concatenate(list(score_blocks(model.scorer, features[key]))) for key in features}
    development = Development(scores, dev.events(without=run.conf.sounds.backgrounds), dev.regions)
    model = with_durations(model, (event for events in development.reference.values() for event in events))
    return calibrate(tune(model, development, getattr(run.conf.tuning, run.acoustic)), development)


if __name__ == "__main__":
    run_stage(TRAIN, train)
