"""Trains a model of Gaussian-mixture HMMs, each sound in a job of its own."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kae.arrays import Floats
from kae.events import Event
from kae.gmm.bank import MixtureBank
from kae.gmm.hmm import Hmm
from kae.gmm.scorer import GmmScorer, Standardiser
from kae.gmm.selection import learn_selection
from kae.model import Model
from kae.search.sounds import Sound

LEAST_GAUSSIANS_TO_SELECT = 1000  # fewer are scored exactly, at little cost


def frames_of(event: Event, frames: Floats, hop: float) -> Floats:
    """The frames that lie mostly inside the event; at least one, if the recording reaches it."""
    first = round(event.onset / hop)
    return frames[first : max(first + 1, round(event.offset / hop))]


def seed_for(name: str, seed: int) -> int:
    """A sound's own seed, so that its model does not depend on which others are trained."""
    return zlib.crc32(f"{seed} {name}".encode(errors="surrogateescape"))


def assemble(standardise: Standardiser, hmms: Mapping[str, Hmm], backgrounds: Collection[str]) -> Model:
    bank = MixtureBank.of([mixture for hmm in hmms.values() for mixture in hmm.mixtures])
    sounds = tuple(Sound(name, name in backgrounds, hmm.topology) for name, hmm in hmms.items())
    return Model(GmmScorer(standardise, bank), sounds)


def with_selection(model: Model, features: Sequence[Floats], seed: int = 0) -> Model:
    """Add Gaussian selection where it pays, learnt from the extracted features of some training recordings."""
    scorer = model.scorer
    if not isinstance(scorer, GmmScorer) or len(scorer.bank.gaussians) < LEAST_GAUSSIANS_TO_SELECT:
        return model
    frames = np.concatenate([scorer.standardise(recording) for recording in features])
    return replace(model, scorer=replace(scorer, selection=learn_selection(scorer.bank, frames, seed)))
