"""The one way from data sets to a model, which stages 2 and 3 and `kae train` all take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np

from kae.arrays import Floats
from kae.corpus import DataSet
from kae.detection.windows import score_blocks
from kae.encoders.pooled import PooledFrontEnd
from kae.encoders.pretrained import Pretrained
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError, check_known
from kae.features.front_end import ClassicFrontEnd, FrontEnd
from kae.jobs import Runner
from kae.jobs.scratch import once
from kae.messages import listed, log
from kae.model import SHIPPED, Decoding, Model, load_model, save_model, shipped_encoder
from kae.model.folder import scorer_digest
from kae.search.grammar import Grammar, count_transitions
from kae.search.sounds import Sound, Topology
from kae.training.conf import Conf
from kae.training.mixtures import StandardisedFrames, train_mixtures
from kae.training.perceptrons import train_perceptron
from kae.training.sets import learnt_from
from kae.training.tuning import (
    ScoredSet,
    TuningSettings,
    calibrate,
    tune,
    with_decoding,
    with_durations,
    with_tuning_of,
)

Sets = Mapping[str, Callable[[], DataSet]]
_ENCODER_CODE = ("augment", "encoders", "features", "scorers/sample.py")


@dataclass(frozen=True)
class Trainer(ABC):
    """What is finished stays in `scratch`, so that a second attempt does only the rest."""

    acoustic: ClassVar[str]  # its name, and that of its section of the settings
    front_end_settings: ClassVar[tuple[str, ...]]  # those beyond the framing that its features depend on
    code: ClassVar[tuple[str, ...]]  # the parts of kae that it alone depends on
    learns_from_features: ClassVar[bool] = False  # or else it varies the audio as it goes

    conf: Conf
    sets: Sets
    features: Callable[[str], Mapping[str, Floats]]  # of a set, by recording
    runner: Runner
    scratch: Path

    @staticmethod
    @abstractmethod
    def front_end(conf: Conf) -> FrontEnd: ...

    @staticmethod
    def builds_on(conf: Conf) -> list[Path]:
        """The folders of the models that it reads."""
        return []

    @classmethod
    def parents(cls, conf: Conf) -> list[str]:
        """The digests of their scorers."""
        return list(map(scorer_digest, cls.builds_on(conf)))

    @abstractmethod
    def fit(self, name: str, heldout: Model | None) -> Model:
        """An untuned model of the set `name`, which may go on from the one without the held-out sources."""

    def models(self) -> tuple[Model, Model | None]:
        """The model of all the data and, if there is a development set, the one that never heard that."""
        heldout = None
        if "dev" in self.sets:
            untuned = self._once("untuned", "Training without the held-out sources", lambda: self._learn("fit"))
            heldout = self._once("heldout", "Tuning on the held-out sources", lambda: self._tuned(untuned))
        model = self._once("whole", "Training on all sources", lambda: self._learn("train", heldout))
        return with_tuning_of(model, heldout) if heldout else model, heldout

    def development(self, model: Model, name: str) -> ScoredSet:
        data, features = self.sets[name](), self.features(name)
        scores = {key: np.concatenate(list(score_blocks(model.scorer, features[key]))) for key in features}
        effects = {key: list(filter(data.is_effect, events)) for key, events in data.exclusive_events.items()}
        return ScoredSet(scores, effects, data.regions)

    @property
    def _tuning(self) -> TuningSettings:
        return getattr(self.conf.tuning, self.acoustic)

    def _mixed(self, name: str) -> DataSet:
        return self.sets[learnt_from(name, self.sets)]()

    def _once(self, name: str, title: str, make: Callable[[], Model]) -> Model:
        log.info("  %s%s", title, ": done before" if (self.scratch / name).exists() else "")
        return load_model(once(self.scratch / name, lambda folder: save_model(make(), folder)))

    def _learn(self, name: str, heldout: Model | None = None) -> Model:
        model, events = self.fit(name, heldout), chain(*self._mixed(name).exclusive_events.values())
        if missing := sorted(set(self.sets[name]().effects) - set(model.names)):
            raise KaeError(
                f"the mixed soundtracks are too short to hold {listed(missing, 5)}; raise augmentation.minutes"
            )
        inherited = any(load_model(folder).non_commercial for folder in self.builds_on(self.conf))
        return with_durations(replace(model, non_commercial=inherited), events, self._tuning.longest_minimum)

    def _tuned(self, model: Model) -> Model:
        development = self.development(model, "dev")
        model = with_durations(model, chain(*development.reference.values()), self._tuning.longest_minimum)
        return calibrate(tune(model, development, self._tuning), development)


class MixtureTrainer(Trainer):
    acoustic, front_end_settings, learns_from_features = "gmm", (), True
    code = ("features", "gmm", "scorers/gmm.py", "training/hmm.py", "training/clustering.py", "training/mixtures.py")

    @staticmethod
    def front_end(conf: Conf) -> ClassicFrontEnd:
        return conf.features

    def fit(self, name: str, heldout: Model | None) -> Model:
        data, gmm = self._mixed(name), self.conf.gmm
        frames = StandardisedFrames.of(data, self.features(learnt_from(name, self.sets)), self.conf.features)
        settings = {label: gmm.of(label, label in data.backgrounds) for label in data.labels}
        return train_mixtures(frames, settings, self.runner, self.scratch / name, gmm.seed)


class PerceptronTrainer(Trainer):
    acoustic, front_end_settings = "mlp", ("mlp.pretrained",)
    code = (
        *_ENCODER_CODE,
        "scorers/mlp.py",
        "training/perceptrons.py",
        "training/backpropagation.py",
        "training/speech_limits.py",
    )

    @staticmethod
    def front_end(conf: Conf) -> PooledFrontEnd:
        framing = conf.features.framing
        pretrained = Pretrained(shipped_encoder()[0], framing) if conf.mlp.pretrained else None
        return PooledFrontEnd(framing, conf.mlp.octaves, pretrained)

    @staticmethod
    def builds_on(conf: Conf) -> list[Path]:
        return [SHIPPED] if conf.mlp.pretrained else []

    def fit(self, name: str, heldout: Model | None) -> Model:
        clips = self.sets[name]().clips(self.conf.features.rate)
        return train_perceptron(self._mixed(name), clips, self.front_end(self.conf), self.conf.mlp, self.runner)


class NetworkTrainer(Trainer):
    acoustic, front_end_settings = "net", ("net.rate",)
    code = (*_ENCODER_CODE, "scorers/net.py", "training/network")

    @staticmethod
    def front_end(conf: Conf) -> NetworkFrontEnd:
        return NetworkFrontEnd(conf.net.rate)

    @staticmethod
    def builds_on(conf: Conf) -> list[Path]:
        return [Path(conf.net.start_from)] if conf.net.start_from else []

    def fit(self, name: str, heldout: Model | None) -> Model:
        try:
            from kae.training.network.fitting import train_network
        except ModuleNotFoundError as error:
            raise KaeError(f"training a network needs {error.name}: pip install 'kae[train]'") from error

        data, net = self.sets[name](), self.conf.net
        # A continued run draws other variants and examples than those that its network has seen.
        settings = replace(net, seed=2 * net.seed + bool(heldout), steps=net.further_steps if heldout else net.steps)
        parent = heldout or (load_model(net.start_from) if net.start_from else None)
        checkpoint, start_from = self.scratch / f"{name}.pt", parent.scorer if parent else None
        scorer = train_network(data, settings, checkpoint, start_from, eight_bits=name == "train")
        topology = Topology.single_state(2 / scorer.timing.hop_seconds)
        sounds = tuple(Sound(label, label in data.backgrounds, topology) for label in scorer.encoder.sounds)
        return Model(scorer, sounds, decoding=Decoding(scale=1.0, penalty=2.0))


TRAINERS: dict[str, type[Trainer]] = {
    trainer.acoustic: trainer for trainer in (MixtureTrainer, PerceptronTrainer, NetworkTrainer)
}


def configured(model: Model, conf: Conf, sets: Sets) -> Model:
    """Apply the settings that need no training. A wrong one raises ValueError."""
    counts = None
    if conf.transitions.kind == "counted":
        check_known("transitions.counted_in", "set", [conf.transitions.counted_in], sets, ValueError)
        recordings = sets[conf.transitions.counted_in]().exclusive_events.values()
        counts = count_transitions([event.label for event in events] for events in recordings)
        if not counts:
            raise ValueError(f"transitions.counted_in: no recording of {conf.transitions.counted_in!r} has two sounds")
    check_known("min_durations", "sound", conf.min_durations, model.names, ValueError)
    sounds = tuple(replace(s, min_duration=conf.min_durations.get(s.name, s.min_duration)) for s in model.sounds)
    non_commercial = model.non_commercial or conf.licence.non_commercial
    model = replace(model, sounds=sounds, grammar=Grammar(conf.groups, counts), non_commercial=non_commercial)
    return with_decoding(model, **conf.decoding)
