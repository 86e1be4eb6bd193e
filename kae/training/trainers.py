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
from kae.errors import KaeError
from kae.events import Event
from kae.features.front_end import ClassicFrontEnd, FrontEnd
from kae.jobs import Runner
from kae.jobs.scratch import once
from kae.messages import listed, log
from kae.model import Decoding, Model, load_model, save_model
from kae.model.folder import COMMERCIAL, FOUNDATIONS, foundation, scorer_digest
from kae.search.sounds import Sound, Topology
from kae.training.conf import Conf
from kae.training.gates import excerpts, with_gate
from kae.training.lanes import plan_lanes
from kae.training.mixtures import StandardisedFrames, train_mixtures
from kae.training.perceptrons import train_perceptron
from kae.training.sets import learnt_from
from kae.training.stacking import hidden_layers, side_by_side
from kae.training.tuning import (
    ScoredSet,
    TuningSettings,
    calibrate,
    tune,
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
        model = self._once("whole", "Training on all sources", lambda: self._gated(self._learn("train", heldout)))
        return with_tuning_of(model, heldout) if heldout else model, heldout

    def development(self, model: Model, name: str) -> ScoredSet:
        data, features = self.sets[name](), self.features(name)
        scores = {key: np.concatenate(list(score_blocks(model.scorer, features[key]))) for key in features}
        effects: dict[str, list[Event]] = {each.name: [] for each in data.recordings}
        for names in model.effects_by_lane:
            for key, events in data.in_lane(names).exclusive_events.items():
                effects[key] += [event for event in events if event.label in names]
        return ScoredSet(scores, effects, data.regions)

    @property
    def _tuning(self) -> TuningSettings:
        return getattr(self.conf.tuning, self.acoustic)

    @property
    def _lanes(self) -> list[list[str]]:
        return plan_lanes(self.sets["train"](), self.conf.lanes)

    def _mixed(self, name: str) -> DataSet:
        return self.sets[learnt_from(name, self.sets)]()

    def _once(self, name: str, title: str, make: Callable[[], Model]) -> Model:
        log.info("  %s%s", title, ": done before" if (self.scratch / name).exists() else "")
        return load_model(once(self.scratch / name, lambda folder: save_model(make(), folder)))

    def _learn(self, name: str, heldout: Model | None = None) -> Model:
        model, data = self.fit(name, heldout), self._mixed(name)
        events = chain(
            *(own for names in model.effects_by_lane for own in data.in_lane(names).exclusive_events.values())
        )
        if missing := sorted(set(self.sets[name]().effects) - set(model.names)):
            raise KaeError(
                f"the mixed soundtracks are too short to hold {listed(missing, 5)}; raise augmentation.minutes"
            )
        inherited = any(load_model(folder).non_commercial for folder in self.builds_on(self.conf))
        return with_durations(replace(model, non_commercial=inherited), events, self._tuning.longest_minimum)

    def _gated(self, model: Model) -> Model:
        """On the encoder that it hears already, or else on the one that leaves it free for commercial use."""
        if not self.conf.unknown.reject:
            return model
        rng, folder = np.random.default_rng(0), self.builds_on(self.conf)[0] if model.scorer.pretrained else COMMERCIAL
        return with_gate(model, excerpts(self._mixed("train"), model.scorer.rate, rng), foundation(folder), rng)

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
    acoustic, front_end_settings = "mlp", ("mlp.pretrained", "mlp.encoder")
    code = (
        *_ENCODER_CODE,
        "scorers/mlp.py",
        "training/perceptrons.py",
        "training/backpropagation.py",
        "training/speech_limits.py",
        "training/stacking.py",
    )

    @staticmethod
    def front_end(conf: Conf) -> PooledFrontEnd:
        framing = conf.features.framing
        pretrained = (
            Pretrained(foundation(FOUNDATIONS[conf.mlp.encoder]).encoder, framing) if conf.mlp.pretrained else None
        )
        return PooledFrontEnd(framing, conf.mlp.octaves, pretrained)

    @staticmethod
    def builds_on(conf: Conf) -> list[Path]:
        return [FOUNDATIONS[conf.mlp.encoder]] if conf.mlp.pretrained else []

    def fit(self, name: str, heldout: Model | None) -> Model:
        def of_lane(lane: int, effects: list[str]) -> Model:
            data, clips = self._mixed(name).in_lane(effects), self.sets[name]().clips(self.conf.features.rate)
            hidden = hidden_layers(heldout, lane) if heldout else ()
            return train_perceptron(data, clips, front_end, settings, self.runner, hidden)

        front_end, settings = self.front_end(self.conf), self.conf.mlp
        if "dev" in self.sets:  # the two runs share the steps, and the second draws other variants
            halved = replace(settings.perceptron, steps=-(-settings.perceptron.steps // 2))
            settings = replace(settings, seed=2 * settings.seed + bool(heldout), perceptron=halved)
        return side_by_side([of_lane(*each) for each in enumerate(self._lanes)])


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
        unlabelled = self.sets["unlabelled"]() if "unlabelled" in self.sets else None
        scorer = train_network(data, unlabelled, settings, checkpoint, start_from, eight_bits=name == "train")
        topology = Topology.single_state(2 / scorer.timing.hop_seconds)
        lanes = {label: number for number, members in enumerate(self._lanes, 1) for label in members}
        sounds = tuple(
            Sound(label, label in data.backgrounds, topology, lane=lanes.get(label, 0))
            for label in scorer.encoder.sounds
        )
        return Model(scorer, sounds, decoding=Decoding(scale=1.0, penalty=2.0))


TRAINERS: dict[str, type[Trainer]] = {
    trainer.acoustic: trainer for trainer in (MixtureTrainer, PerceptronTrainer, NetworkTrainer)
}
