"""Stage 8, with `--stop-stage 8`: the experiments of Cai et al. (2006)."""

import logging
from collections.abc import Iterator
from pathlib import Path

from kae import storage
from kae.errors import UsageError
from kae.files import write_text
from kae.model import SHIPPED
from kae.recipe.paper.experiments import EXPERIMENTS, network_folder
from kae.recipe.paper.systems import Lab
from kae.recipe.run import Run
from kae.recipe.stage import CONTEXTS, Stage, run_stage

log = logging.getLogger("kae")

STAGE = Stage(8, "run the experiments", CONTEXTS, lambda run: storage.read_header(network_folder(run.work) or SHIPPED))


def experiment(run: Run, scratch: Path) -> Iterator[Path]:
    if run.acoustic != "gmm":
        raise UsageError("the experiments build on --acoustic gmm")
    lab, folder = Lab(run, scratch), run.work / "experiments"
    tables = {function: scratch / f"{function.__name__}.txt" for function in EXPERIMENTS}
    for function, path in tables.items():
        if not path.exists():
            log.info("  %s", function.__name__.replace("_", " "))
            write_text(path, "\n".join(function(lab, folder)))
    write_text(folder / "tables.txt", "\n".join(path.read_text(encoding="utf-8") for path in tables.values()))
    yield folder


if __name__ == "__main__":
    run_stage(STAGE, experiment, lambda run: print((run.work / "experiments/tables.txt").read_text(encoding="utf-8")))
