"""The clips of `egs/sounds` that may be used commercially. --corpus is that recipe's."""

from sounds.clips import commercial_clips
from sounds.prepare import checked_corpus, training_sets, with_ambience

from kae.recipe.run import Run
from kae.recipe.sets import DataSet


def prepare(run: Run) -> dict[str, DataSet]:
    sets = training_sets(run, commercial_clips(checked_corpus(run)))
    return sets | {"train": with_ambience(sets["train"], sets["unlabelled"])}
