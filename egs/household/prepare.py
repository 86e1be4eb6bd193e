"""A few clips of each household sound, and one real recording with a label file beside it."""

from kae.recipe.automatic import prepare_test, prepare_training
from kae.recipe.run import Run
from kae.recipe.sets import DataSet


def prepare(run: Run) -> dict[str, DataSet]:
    return {"train": prepare_training(run, run.in_corpus("clips")), "test": prepare_test(run.in_corpus("stream.txt"))}
