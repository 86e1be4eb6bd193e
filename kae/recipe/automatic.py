"""From a user's training data to a recipe's data sets."""

from pathlib import Path

from kae.corpus import DataSet
from kae.corpus.reading import read_training_data
from kae.recipe.run import Run
from kae.training.choices import choose_settings, named_backgrounds
from kae.training.sets import training_set, with_ids


def prepare_training(run: Run, path: Path) -> DataSet:
    """Read whatever `kae train` takes, and choose from it all that the recipe's settings leave open."""
    return with_chosen_settings(run, read_training_data(path, named_backgrounds(run.given), runner=run.runner))


def with_chosen_settings(run: Run, data: DataSet) -> DataSet:
    """The training set of data that has been read and checked. The choices go to the work folder."""
    chosen = choose_settings(data, run.given)
    run.save_choices(chosen)
    return training_set(data, chosen["features"]["rate"], run.work / "audio" / "train")


def prepare_test(path: Path) -> DataSet:
    """Labelled recordings to report on."""
    return with_ids(read_training_data(path, keep_silent=True))
