"""Draws the sample of embeddings that a model keeps of its training mixtures."""

from collections.abc import Callable

import numpy as np

from kae.arrays import Floats, Ints
from kae.scorers.sample import EmbeddingSample
from kae.training.network.bank import Bank
from kae.training.network.examples import ROWS, Batch, make_batch

ROWS_PER_EXAMPLE = 6
DISTRACTOR_SHARES = (0.0, 0.3, 0.3, 1.0)


def embedding_sample(bank: Bank, embed: Callable[[Batch], Floats]) -> EmbeddingSample:
    """`embed` gives the rows of a batch of one example. Each row has the sound that is loudest in it."""
    rng, picks = np.random.default_rng([bank.settings.seed, 2]), list[tuple[Floats, Ints, Ints]]()
    while len(picks) * ROWS_PER_EXAMPLE < bank.settings.sample_rows:
        example = make_batch(bank, 1, rng, DISTRACTOR_SHARES)
        if example.warped[0]:  # it would pass for a background, whatever it holds
            continue
        kinds, effects = example.kinds[0], len(bank.effects)
        sounds = np.where(
            (kinds > 0) & (kinds <= effects), kinds - 1, effects + example.sounds[0, :, effects:].argmax(1)
        )
        chances = np.where(kinds > 0, 3.0, 1.0) * np.where(example.unlabelled[0], 0.1, 1)
        rows = rng.choice(ROWS, ROWS_PER_EXAMPLE, replace=False, p=chances / chances.sum())
        picks.append((embed(example)[rows], sounds[rows], kinds[rows]))
    return EmbeddingSample.of(*map(np.concatenate, zip(*picks, strict=True)))
