"""Trains a model of Gaussian-mixture HMMs, each sound in a job of its own."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from kae import storage
from kae.arrays import Floats, as_float32
from kae.corpus import DataSet
from kae.features.cmvn import cmvn_statistics, mean_and_deviation
from kae.features.front_end import ClassicFrontEnd
from kae.features.spectrum import Framing
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture, doubling, fit_mixture
from kae.jobs import Runner
from kae.model import Decoding, Model
from kae.scorers.gmm import GmmScorer, Standardiser
from kae.search.sounds import Sound, Topology
from kae.spans.frames import frames_of
from kae.training.clustering import SELECTION_FRAMES, learn_selection, load_before_forking
from kae.training.hmm import Hmm, HmmSettings, grow_hmm

LEAST_GAUSSIANS_TO_SELECT = 1000  # fewer are scored exactly, at little cost
QUIET_FRAMES = 100  # at each level
QUIET_WEIGHT = 0.01
UNTUNED = Decoding(scale=0.1, penalty=6.0)  # neighbouring frames are far from independent, so each counts little


@dataclass(frozen=True)
class StandardisedFrames:
    """The frames of a data set as the mixtures see them, from features that may be read on demand."""

    data: DataSet
    features: Mapping[str, Floats]
    standardise: Standardiser

    @classmethod
    def of(cls, data: DataSet, features: Mapping[str, Floats], front_end: ClassicFrontEnd) -> Self:
        statistics = [cmvn_statistics(front_end.expand(features[each.name])) for each in data.recordings]
        return cls(data, features, Standardiser(front_end, *mean_and_deviation(np.sum(statistics, axis=0))))

    def sequences(self, label: str) -> list[Floats]:
        hop, found = self.standardise.front_end.timing.hop_seconds, []
        for name, events in self.data.exclusive_events.items():
            if spans := [event for event in events if event.label == label]:
                frames = self.standardise(self.features[name])
                found += [frames[frames_of(span.onset, span.offset, hop)].copy() for span in spans]
        return found

    @property
    def quiet(self) -> Floats:
        front_end = self.standardise.front_end
        return self.standardise(front_end.extract(quiet_audio(front_end.framing)))

    def sample(self, count: int) -> Floats:
        """About `count` frames, spread over all recordings."""
        recordings = self.data.recordings
        by_recording = (self.standardise(self.features[each.name]) for each in recordings)
        return np.concatenate(
            [frames[:: max(1, len(frames) * len(recordings) // count)].copy() for frames in by_recording]
        )


def quiet_audio(framing: Framing) -> Floats:
    """Digital silence, then the faint noise of ever coarser dither. No model may take these for an effect."""
    levels = np.repeat([0, 0, 3e-7, 2e-6, 1e-5, 3e-5], QUIET_FRAMES * framing.hop)
    return as_float32(levels * np.random.default_rng(0).standard_normal(len(levels)))


def seed_for(name: str, seed: int) -> int:
    """A sound's own seed, so that its model does not depend on which others are trained."""
    return zlib.crc32(f"{seed} {name}".encode(errors="surrogateescape"))


def train_mixtures(
    frames: StandardisedFrames, settings: Mapping[str, HmmSettings], runner: Runner, scratch: Path, seed: int = 0
) -> Model:
    """Train the sounds of `settings`, except those that an earlier call left in `scratch`."""
    folders = {name: scratch / str(index) for index, name in enumerate(settings)}
    largest_first = sorted(settings, key=lambda name: -settings[name].gaussians)
    jobs = {folders[name]: HmmJob(frames, name, settings[name], seed) for name in largest_first}
    load_before_forking()
    runner.map_once(HmmJob.grow, jobs, f"training {scratch.name}")
    hmms = {name: load_hmm(folder / str(settings[name].gaussians)) for name, folder in folders.items()}
    for name in [name for name in frames.data.backgrounds if name in hmms][-1:]:
        hmms[name] = _with_quiet(hmms[name], frames.quiet)
    model = assemble(frames.standardise, hmms, frames.data.backgrounds)
    if model.scorer.gaussians < LEAST_GAUSSIANS_TO_SELECT:
        return model
    bank, sample = _bank(hmms), np.vstack([frames.sample(SELECTION_FRAMES), frames.quiet])
    return replace(model, scorer=GmmScorer(frames.standardise, bank, learn_selection(bank, sample, seed)))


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


def _bank(hmms: Mapping[str, Hmm]) -> MixtureBank:
    return MixtureBank.of([mixture for hmm in hmms.values() for mixture in hmm.mixtures])


def assemble(standardise: Standardiser, hmms: Mapping[str, Hmm], backgrounds: Collection[str]) -> Model:
    sounds = tuple(Sound(name, name in backgrounds, hmm.topology) for name, hmm in hmms.items())
    return Model(GmmScorer(standardise, _bank(hmms)), sounds, decoding=UNTUNED)


@dataclass(frozen=True)
class HmmJob:
    frames: StandardisedFrames
    label: str
    settings: HmmSettings
    seed: int

    def grow(self, folder: Path) -> None:
        """Leave the HMM of every mixture size in `folder`, under that number."""
        grown = grow_hmm(self.frames.sequences(self.label), self.settings, seed_for(self.label, self.seed))
        for size, hmm in zip(doubling(self.settings.gaussians), grown, strict=True):
            arrays = MixtureBank.of(hmm.mixtures).arrays() | vars(hmm.topology)
            storage.save(folder / str(size), "hmm", storage.Stored(arrays=arrays))


def load_hmm(folder: Path) -> Hmm:
    with storage.load(folder, "hmm") as stored:
        topology = Topology(*(stored.arrays[name] for name in ("initial", "transitions", "exits")))
        return Hmm(topology, MixtureBank.from_arrays(stored.arrays).mixtures)
