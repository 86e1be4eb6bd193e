"""The one way from data sets to a model, which stages 2 and 3 and `kae train` all take."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.errors import unknown_name
from kae.jobs import Runner
from kae.labels import Labels
from kae.model import Decoding, Model, load_model, save_model
from kae.recipe.conf import Conf
from kae.recipe.derived import learnt_from
from kae.recipe.features import score_blocks
from kae.recipe.sets import DataSet
from kae.search.grammar import Grammar, count_transitions
from kae.search.sounds import Sound, Topology
from kae.training.guard import with_speech_limits
from kae.training.mixtures import train_mixtures
from kae.training.perceptrons import train_perceptron
from kae.training.tuning import Development, calibrate, tune, with_decoding, with_durations, with_tuning_of

log = logging.getLogger(__name__)

Sets = Mapping[str, Callable[[], DataSet]]


@dataclass(frozen=True)
class Training:
    """What is finished stays in `scratch`, so that a second attempt does only the rest."""

    conf: Conf
    acoustic: str
    sets: Sets
    features: Callable[[str], Mapping[str, Floats]]  # of a set, by recording
    runner: Runner
    scratch: Path

    def models(self) -> tuple[Model, Model | None]:
        """The model of all the data and, if there is a development set, the one that never heard that."""
        heldout = None
        if "dev" in self.sets:
            untuned = self._remembered("untuned", "Training without the held-out sources", lambda: self._learn("fit"))
            heldout = self._remembered("heldout", "Tuning on the held-out sources", lambda: self._tuned(untuned))
        model = self._remembered("whole", "Training on all sources", lambda: self._learn("train", heldout))
        return with_tuning_of(model, heldout) if heldout else model, heldout

    def development(self, model: Model, name: str) -> Development:
        data_set, features = self.sets[name](), self.features(name)
        scores = {key: np.concatenate(list(score_blocks(model.scorer, features[key]))) for key in features}
        return Development(scores, data_set.events(without=self.conf.sounds.backgrounds), data_set.regions)

    def _remembered(self, name: str, title: str, make: Callable[[], Model]) -> Model:
        if (self.scratch / name).is_dir():
            log.info("  %s: done before", title)
        else:
            log.info("  %s", title)
            save_model(make(), self.scratch / name)
        return load_model(self.scratch / name)

    def _learn(self, name: str, heldout: Model | None = None) -> Model:
        conf, backgrounds, mixed = self.conf, self.conf.sounds.backgrounds, learnt_from(name, self.sets)
        data_set = self.sets[mixed]()
        events = data_set.events()
        if self.acoustic == "gmm":
            labels = sorted({utterance.label for utterance in data_set.data.utterances})
            own = {label: conf.gmm.of(label, label in backgrounds) for label in labels}
            features, scratch = self.features(mixed), self.scratch / name
            model = train_mixtures(
                features, events, conf.features, own, backgrounds, self.runner, scratch, conf.gmm.seed
            )
        elif self.acoustic == "mlp":
            recordings = data_set.data.recordings
            model = train_perceptron(recordings, events, conf.pooled_features, conf.mlp, backgrounds, self.runner)
            model = replace(model, non_commercial=conf.mlp.pretrained and load_model().non_commercial)
            if conf.mlp.pretrained and conf.mlp.reject_speech:
                model = with_speech_limits(model, self.sets[name]().clips(conf.features.rate))
        else:
            model = self._learn_network(name, heldout)
        return self._with_durations(model, events)

    def _learn_network(self, name: str, heldout: Model | None) -> Model:
        """The network mixes its training examples as it goes."""
        from kae.net.scorer import NetScorer
        from kae.net.training import train_network

        clips = list(self.sets[name]().clips(self.conf.net.rate))
        labels = {clip.label for clip in clips}
        backgrounds = [label for label in self.conf.sounds.backgrounds if label in labels]
        effects = sorted(labels - set(backgrounds))
        start = heldout.scorer if heldout and isinstance(heldout.scorer, NetScorer) else None
        scorer = train_network(
            clips, effects, backgrounds, self.conf.net, self.scratch / name, start, final=name == "train"
        )
        topology = Topology.single_state(2 * scorer.rate / scorer.hop)
        sounds = tuple(Sound(label, label in backgrounds, topology) for label in scorer.sounds)
        return Model(scorer, sounds, decoding=Decoding(scale=1.0, penalty=2.0))

    def _with_durations(self, model: Model, events: Labels) -> Model:
        longest = getattr(self.conf.tuning, self.acoustic).longest_minimum
        return with_durations(model, (event for spans in events.values() for event in spans), longest)

    def _tuned(self, model: Model) -> Model:
        development = self.development(model, "dev")
        model = self._with_durations(model, development.reference)
        return calibrate(tune(model, development, getattr(self.conf.tuning, self.acoustic)), development)


def configured(model: Model, conf: Conf, read_set: Callable[[str], DataSet]) -> Model:
    """Apply the settings that need no training. A wrong one raises ValueError."""
    counts = None
    if conf.transitions.kind == "counted":
        recordings = read_set(conf.transitions.counted_in).events().values()
        counts = count_transitions([event.label for event in events] for events in recordings)
        if not counts:
            raise ValueError(f"transitions.counted_in: no recording of {conf.transitions.counted_in!r} has two sounds")
    for name in conf.min_durations.keys() - set(model.names):
        raise ValueError(f"min_durations: {unknown_name('sound', name, model.names)}")
    sounds = tuple(replace(s, min_duration=conf.min_durations.get(s.name, s.min_duration)) for s in model.sounds)
    non_commercial = model.non_commercial or conf.licence.non_commercial
    model = replace(model, sounds=sounds, grammar=Grammar(conf.groups, counts), non_commercial=non_commercial)
    return with_decoding(model, **conf.decoding)
