"""Stage 2: train without the development set's sources, tune on that set, then train on everything."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kae.arrays import Floats
from kae.data.archives import read_scp
from kae.model import save_model
from kae.recipe.run import Run
from kae.recipe.stage import GRAPH, TRAIN, run_stage
from kae.recipe.training import Training


def train(run: Run, scratch: Path) -> Iterator[Path]:
    def features(name: str) -> Mapping[str, Floats]:
        return read_scp(run.features(name) / "feats.scp")

    model, heldout = Training(run.conf, run.acoustic, run.sets, features, run.runner, scratch).models()
    if heldout:
        save_model(heldout, run.folder / "trained/heldout", force=True)
    # Stage 3 rewrites `model` from `trained`, so that a setting that is taken back leaves no trace.
    GRAPH.stamp_file(run).unlink(missing_ok=True)
    for folder in ("trained/model", "model"):
        save_model(replace(model, name=f"{run.egs.name}-{run.acoustic}"), run.folder / folder, force=True)
    yield run.folder / "trained"


if __name__ == "__main__":
    run_stage(TRAIN, train)
