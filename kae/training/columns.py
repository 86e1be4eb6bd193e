"""Adds columns to a scorer of any kind, or takes some away, and leaves the others exactly as they are."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from kae.arrays import Bools, Ints, as_float32, as_int32
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture
from kae.gmm.scorer import GmmScorer
from kae.gmm.selection import Selection
from kae.mlp.extended import ExtendedScorer, Extensible
from kae.model import Model, Scorer


def extended(model: Model) -> ExtendedScorer:
    """The scorer of a network or perceptron, ready to take heads."""
    scorer = model.scorer
    if isinstance(scorer, ExtendedScorer):
        return scorer
    assert isinstance(scorer, Extensible)
    biases = np.repeat([sound.bias for sound in model.sounds], [sound.states for sound in model.sounds])
    return ExtendedScorer(scorer, as_int32(np.arange(scorer.columns)), as_float32(biases))


def with_mixtures(scorer: GmmScorer, mixtures: Sequence[Mixture]) -> GmmScorer:
    """Gaussian selection scores the new ones exactly."""
    bank, selection = MixtureBank.of([*scorer.bank.mixtures, *mixtures]), scorer.selection
    if selection:
        whole = [np.arange(len(mixture)) for mixture in mixtures]
        selection = _selection(selection, [cell + whole for cell in _lists(selection, scorer.bank)], bank)
    return replace(scorer, bank=bank, selection=selection)


def only_columns(model: Model, kept: Bools) -> Scorer:
    scorer = model.scorer
    if isinstance(scorer, GmmScorer):
        bank, selection = MixtureBank.of(list(compress(scorer.bank.mixtures, kept))), scorer.selection
        if selection:
            lists = [list(compress(cell, kept)) for cell in _lists(selection, scorer.bank)]
            selection = _selection(selection, lists, bank)
        return replace(scorer, bank=bank, selection=selection)
    whole = extended(model)
    of_base, of_heads = np.split(kept, [len(whole.kept)])
    return replace(whole, kept=whole.kept[of_base], heads=tuple(compress(whole.heads, of_heads)))


def _lists(selection: Selection, bank: MixtureBank) -> list[list[Ints]]:
    """By cell and column, the selected Gaussians, counted within their mixture."""
    return [
        [selection.members[first[column] : first[column + 1]] - bank.first[column] for column in range(len(bank))]
        for first in selection.first
    ]


def _selection(old: Selection, lists: Sequence[Sequence[Ints]], bank: MixtureBank) -> Selection:
    members = [own + bank.first[column] for cell in lists for column, own in enumerate(cell)]
    return Selection.of(old.centres, members)
