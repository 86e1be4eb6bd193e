"""Any folder that `kae train` accepts, or one that holds two such folders, `train` and `test`."""

from kae.recipe.automatic import prepare_test, prepare_training
from kae.recipe.run import Run
from kae.recipe.sets import DataSet


def prepare(run: Run) -> dict[str, DataSet]:
    corpus = run.in_corpus()
    if (corpus / "train").is_dir() and (corpus / "test").is_dir():
        return {"train": prepare_training(run, corpus / "train"), "test": prepare_test(corpus / "test")}
    return {"train": prepare_training(run, corpus)}
