"""Stage 2: train without the development set's sources, tune on that set, then train on everything.

Leaves both models in `ACOUSTIC/trained`, and the whole one as `ACOUSTIC/model`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kae.arrays import Floats
from kae.data.archives import read_scp
from kae.model import save_model
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, run_stage, stamp_file

TUNING_CODE = (
    "training/tuning.py",
    "detection/decoder.py",
    "detection/smoother.py",
    "search/grammar.py",
    "search/lanes.py",
)


def inputs(run: Run) -> Inputs:
    spans = ["conf.features"] if run.trainer.learns_from_features else []
    return Inputs(
        settings=[
            "parents",
            "conf.lanes",
            "conf.unknown",
            f"conf.{run.acoustic}",
            f"conf.tuning.{run.acoustic}",
            *spans,
        ],
        code=[*run.trainer.code, *TUNING_CODE, "training/gates.py", "training/trainers.py"],
    )


def train(run: Run, scratch: Path) -> Iterator[Path]:
    def features(name: str) -> Mapping[str, Floats]:
        return read_scp(run.features(name) / "feats.scp")

    model, heldout = run.trainer(run.conf, run.sets, features, run.runner, scratch).models()
    if heldout:
        save_model(heldout, run.folder / "trained/heldout", force=True)
    # Stage 3 rewrites `model` from `trained`, so that a setting that is taken back leaves no trace.
    stamp_file(run, 3).unlink(missing_ok=True)
    for folder in ("trained/model", "model"):
        save_model(replace(model, name=f"{run.egs.name}-{run.acoustic}"), run.folder / folder, force=True)
    yield run.folder / "trained"


if __name__ == "__main__":
    run_stage(2, "train the sounds", [0, 1], inputs, train)
