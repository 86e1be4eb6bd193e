"""Stage 3: build the Grammar Network into the model, and write it as OpenFst text.

Leaves `model`, `heldout` and `graph` in `ACOUSTIC`.
"""

from collections.abc import Iterator
from pathlib import Path

from kae.errors import KaeError
from kae.files import replacing
from kae.messages import log
from kae.model import load_model, save_model
from kae.model.kaldi import write_for_kaldi
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, run_stage
from kae.training.configuring import configured


def inputs(run: Run) -> Inputs:
    return Inputs(
        settings=[
            "conf.groups",
            "conf.transitions",
            "conf.decoding",
            "conf.min_durations",
            "conf.reporting",
            "conf.licence",
        ]
    )


def build(run: Run, scratch: Path) -> Iterator[Path]:
    for name in ["heldout", "model"] if run.has("dev") else ["model"]:
        try:
            model = configured(load_model(run.folder / "trained" / name), run.conf, run.sets)
            save_model(model, run.folder / name, force=True)
        except ValueError as error:
            raise KaeError(f"{run.egs / 'conf'}: {error}") from error
        yield run.folder / name
    with replacing(run.folder / "graph") as draft:
        write_for_kaldi(model, draft)
    log.info("  %(states)d states, %(arcs)d arcs", model.graph_size)
    yield run.folder / "graph"


if __name__ == "__main__":
    run_stage(3, "build the graph", [0, 1, 2], inputs, build)
