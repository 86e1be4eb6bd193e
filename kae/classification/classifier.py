"""The classifier as programs use it, and its stored form."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from kae import storage
from kae.arrays import Floats, as_float32, sigmoid
from kae.audio.blocks import Audio
from kae.audio.downmix import Block, mono
from kae.audio.tape import Tape
from kae.classification.ebw import ClassMixtures
from kae.classification.examples import ClipFeatures, pieces
from kae.classification.features import RATE, STREAM_WIDTHS, FeatureSet
from kae.classification.rules import GAUSSIANS, WHITENING, DecisionRule, Kind
from kae.classification.svm import Svm
from kae.detection.analyser import Analyser
from kae.encoders import Encoder, restore_encoder
from kae.encoders.perceptron import Perceptron
from kae.events import Event
from kae.settings import parse, require
from kae.storage import Stored

KIND = "classifier"
SILENCE = "silence"  # the label of digital silence, whatever the classes are
UNKNOWN = "unknown"  # and that of a sound of no class


@dataclass(frozen=True)
class ClassifierHeader:
    """What `model.json` says of a classifier."""

    rule: Kind
    features: FeatureSet
    labels: tuple[str, ...]
    sharpness: float  # turns the rule's scores into log probabilities
    held_out_accuracy: dict[str, float]  # of each kind that training tried

    def __post_init__(self) -> None:
        require(len(set(self.labels)) == len(self.labels) > 1, "it needs two or more different labels")
        require(self.sharpness > 0, "the sharpness must be positive")


@dataclass(frozen=True, eq=False)
class Classifier(Analyser[Event]):
    """Comes from `train_classifier` or `load_classifier`. Threads may share one."""

    rate = RATE

    facts: ClassifierHeader
    rule: DecisionRule
    encoder: Encoder | None = None
    trained_on: str = ""  # the digest of that encoder
    non_commercial: bool = False  # whether it builds on audio that is licensed for such use only
    gate: Perceptron | None = None  # from an embedding to (a sound of no class, one of a class)

    def __post_init__(self) -> None:
        if self.encoder:
            self.encoder.check_trained_on(self.trained_on, "the classifier")

    def classify(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None, track: int | None = None
    ) -> Event:
        """One event that spans a file, given by path or as an object, or samples at `rate`."""
        return self.detect(audio, rate, channel=channel, track=track)[0]

    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Event]:
        yield self.label(map(mono, blocks))

    def label(self, blocks: Iterable[Floats]) -> Event:
        """Label audio at `RATE`. The pieces of a long clip vote, the louder ones with more weight."""
        tape, votes = Tape(blocks), np.zeros(len(self.facts.labels) + 1)
        for piece in pieces(tape.play()):
            votes += self._probabilities(piece) * (len(piece) * np.sqrt(piece.std(dtype=np.float64)))
        if not votes.any():
            return Event(0.0, tape.position / RATE, SILENCE, 1.0)
        known, unknown = votes[:-1] / votes.sum(), votes[-1] / votes.sum()
        label, confidence = (UNKNOWN, unknown) if unknown > 0.5 else (self.facts.labels[known.argmax()], known.max())
        return Event(0.0, tape.position / RATE, label, float(confidence))

    def describe(self) -> dict[str, Any]:
        """What `kae info` says."""
        facts, rule = self.facts, self.rule
        return {
            "classifier": facts.rule,
            "non_commercial": self.non_commercial,
            "features": facts.features,
            "sounds": facts.labels,
            "states": len(facts.labels),
            "gaussians": sum(mixtures.size for mixtures in rule.mixtures),
            "support_vectors": len(rule.svm.vectors) if rule.svm else 0,
            "d": np.unique(rule.dampings).tolist(),
            "sample_rate": RATE,
            "held_out_accuracy": facts.held_out_accuracy,
        }

    def save(self, folder: Path | str, *, force: bool = False) -> None:
        rule = self.rule
        parts = {f"stream{index}": Stored(arrays=vars(mixtures)) for index, mixtures in enumerate(rule.mixtures)}
        parts["ebw"] = Stored(arrays={"dampings": rule.dampings})
        if rule.svm:
            parts["svm"] = Stored(arrays=vars(rule.svm))
        if self.encoder:  # copied, since a later kae may ship another
            parts["network"] = self.encoder.store()
        if self.gate:
            parts["gate"] = Stored(arrays=self.gate.arrays())
        header = {
            "non_commercial": self.non_commercial,
            "trained_on": self.trained_on,
            "classifier": asdict(self.facts),
        }
        storage.save(Path(folder), KIND, Stored.nesting(header, parts), force)

    def _probabilities(self, piece: Floats) -> Floats:
        """Of each class, and then of none."""
        features = ClipFeatures.of(piece, self.facts.features, self.encoder)
        known = sigmoid(self.gate.log_odds(features.rows[0]).mean(keepdims=True)) if self.gate else np.ones(1)
        return np.append(softmax(self.rule.scores(features)[0, 0] * self.facts.sharpness) * known, 1 - known)


def softmax(scores: Floats) -> Floats:
    shares = np.exp(scores - scores.max(-1, keepdims=True), dtype=np.float64)
    return shares / shares.sum(-1, keepdims=True)


def load_classifier(folder: Path | str) -> Classifier:
    with storage.load(Path(folder), KIND) as stored:

        def part(kind: Any, name: str) -> Any:
            return kind(*(as_float32(stored.arrays[f"{name}.{field.name}"]) for field in fields(kind)))

        facts = parse(ClassifierHeader, stored.header["classifier"], "classifier")
        streams = range(len(STREAM_WIDTHS[facts.features]) if facts.rule in GAUSSIANS else 0)
        mixtures = tuple(part(ClassMixtures, f"stream{index}") for index in streams)
        svm = part(Svm, "svm") if facts.rule in WHITENING else None
        gate = Perceptron.from_arrays(stored.part("gate").arrays) if "gate" in stored.header else None
        encoder = restore_encoder(stored.part("network")) if facts.rule == "net-svm" or gate else None
        trained_on = (stored.header["trained_on"] or encoder.digest) if encoder else ""
        rule = DecisionRule(facts.rule, mixtures, stored.arrays["ebw.dampings"], svm)
        classifier = Classifier(facts, rule, encoder, trained_on, bool(stored.header["non_commercial"]), gate)
        # Tried once, so that parts which do not fit each other show now and not in the middle of a batch.
        trial = ClipFeatures.of(np.sin(np.arange(800, dtype="f4")), facts.features, encoder)
        scores = classifier.rule.scores(trial) + (gate.log_odds(trial.rows[0]).mean() if gate else 0)
        require(scores.shape == (1, 1, len(facts.labels)), "it does not fit its labels")
        require(bool(np.isfinite(scores).all()), "it gives NaN or infinity")
        return classifier
