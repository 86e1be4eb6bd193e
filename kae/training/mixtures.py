"""Trains a model of Gaussian-mixture HMMs, each sound in a job of its own."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kae import storage
from kae.arrays import Floats, as_float32
from kae.events import Event
from kae.features.cmvn import cmvn_statistics, mean_and_deviation
from kae.features.front_end import ClassicFrontEnd
from kae.features.spectrum import Framing
from kae.gmm.bank import MixtureBank
from kae.gmm.hmm import Hmm, HmmSettings, grow_hmm
from kae.gmm.mixture import Mixture, doubling, fit_mixture
from kae.gmm.scorer import GmmScorer, Standardiser
from kae.gmm.selection import MAX_FRAMES, learn_selection
from kae.jobs import Runner
from kae.labels import Labels
from kae.model import Decoding, Model
from kae.search.sounds import Sound, Topology

LEAST_GAUSSIANS_TO_SELECT = 1000  # fewer are scored exactly, at little cost
QUIET_FRAMES = 100  # at each level
QUIET_WEIGHT = 0.01
UNTUNED = Decoding(scale=0.1, penalty=6.0)  # neighbouring frames are far from independent, so each counts little


@dataclass(frozen=True)
class Material:
    """Each recording's extracted features, which may be read on demand, and its labelled spans."""

    features: Mapping[str, Floats]
    events: Labels
    standardise: Standardiser

    @classmethod
    def of(cls, features: Mapping[str, Floats], events: Labels, front_end: ClassicFrontEnd) -> "Material":
        statistics = np.sum([cmvn_statistics(front_end.expand(features[key])) for key in events], axis=0)
        return cls(features, events, Standardiser(front_end, *mean_and_deviation(statistics)))

    def sequences(self, label: str) -> list[Floats]:
        framing = self.standardise.front_end.framing
        found = []
        for key, events in self.events.items():
            if spans := [event for event in events if event.label == label]:
                frames = self.standardise(self.features[key])
                found += [frames_of(span, frames, framing.hop / framing.rate).copy() for span in spans]
        return found

    @property
    def quiet(self) -> Floats:
        front_end = self.standardise.front_end
        return self.standardise(front_end.extract(quiet_audio(front_end.framing)))

    def sample(self, count: int) -> Floats:
        """About `count` frames, spread over all recordings."""
        recordings = (self.standardise(self.features[key]) for key in self.events)
        return np.concatenate(
            [frames[:: max(1, len(frames) * len(self.events) // count)].copy() for frames in recordings]
        )


def quiet_audio(framing: Framing) -> Floats:
    """Digital silence, then the faint noise of ever coarser dither. No model may take these for an effect."""
    levels = np.repeat([0, 0, 3e-7, 2e-6, 1e-5, 3e-5], QUIET_FRAMES * framing.hop)
    return as_float32(levels * np.random.default_rng(0).standard_normal(len(levels)))


def frames_of(event: Event, frames: Floats, hop: float) -> Floats:
    """The frames that lie mostly inside the event; at least one, if the recording reaches it."""
    first = round(event.onset / hop)
    return frames[first : max(first + 1, round(event.offset / hop))]


def seed_for(name: str, seed: int) -> int:
    """A sound's own seed, so that its model does not depend on which others are trained."""
    return zlib.crc32(f"{seed} {name}".encode(errors="surrogateescape"))


def train_mixtures(
    features: Mapping[str, Floats],
    events: Labels,
    front_end: ClassicFrontEnd,
    settings: Mapping[str, HmmSettings],
    backgrounds: Collection[str],
    runner: Runner,
    checkpoints: Path,
    seed: int = 0,
) -> Model:
    """Train the sounds of `settings`, except those that an earlier call left in `checkpoints`."""
    material = Material.of(features, events, front_end)
    jobs = {
        name: Growth(material, name, own, seed, checkpoints / str(index))
        for index, (name, own) in enumerate(settings.items())
    }
    largest_first = sorted(jobs.values(), key=lambda job: -job.settings.gaussians)
    runner.map(Growth.run, [job for job in largest_first if not job.largest.is_dir()], f"training {checkpoints.name}")
    hmms = {name: load_hmm(job.largest) for name, job in jobs.items()}
    for name in [name for name in backgrounds if name in hmms][-1:]:
        hmms[name] = _with_quiet(hmms[name], material.quiet)
    return with_selection(assemble(material.standardise, hmms, backgrounds), material, seed)


def _with_quiet(hmm: Hmm, frames: Floats) -> Hmm:
    """Let the state that lasts longest explain these frames too."""
    state = int(hmm.topology.transitions.diagonal().argmax())
    own, quiet = hmm.mixtures[state], fit_mixture(frames, 4, floor=0.1)
    joined = Mixture(
        np.concatenate([own.weights * (1 - QUIET_WEIGHT), quiet.weights * QUIET_WEIGHT]),
        np.concatenate([own.means, quiet.means]),
        np.concatenate([own.variances, quiet.variances]),
    )
    return replace(hmm, mixtures=(*hmm.mixtures[:state], joined, *hmm.mixtures[state + 1 :]))


def assemble(standardise: Standardiser, hmms: Mapping[str, Hmm], backgrounds: Collection[str]) -> Model:
    bank = MixtureBank.of([mixture for hmm in hmms.values() for mixture in hmm.mixtures])
    sounds = tuple(Sound(name, name in backgrounds, hmm.topology) for name, hmm in hmms.items())
    return Model(GmmScorer(standardise, bank), sounds, decoding=UNTUNED)


def with_selection(model: Model, material: Material, seed: int = 0) -> Model:
    """Add Gaussian selection where it pays."""
    scorer = model.scorer
    if not isinstance(scorer, GmmScorer) or len(scorer.bank.gaussians) < LEAST_GAUSSIANS_TO_SELECT:
        return model
    selection = learn_selection(scorer.bank, np.vstack([material.sample(MAX_FRAMES), material.quiet]), seed)
    return replace(model, scorer=replace(scorer, selection=selection))


@dataclass(frozen=True)
class Growth:
    """One run of splitting, which leaves the HMM of every size in `folder`."""

    material: Material
    label: str
    settings: HmmSettings
    seed: int
    folder: Path

    @property
    def largest(self) -> Path:
        return self.folder / str(self.settings.gaussians)

    def run(self) -> None:
        grown = grow_hmm(self.material.sequences(self.label), self.settings, seed_for(self.label, self.seed))
        for size, hmm in zip(doubling(self.settings.gaussians), grown, strict=True):
            _save_hmm(hmm, self.folder / str(size))


def _save_hmm(hmm: Hmm, folder: Path) -> None:
    storage.save(folder, "hmm", storage.Stored({}, MixtureBank.of(hmm.mixtures).arrays() | vars(hmm.topology), {}))


def load_hmm(folder: Path) -> Hmm:
    with storage.load(folder, "hmm") as stored:
        topology = Topology(*(stored.arrays[name] for name in ("initial", "transitions", "exits")))
        return Hmm(topology, MixtureBank.from_arrays(stored.arrays).mixtures)
