"""Stage 8, with `--stop-stage 8`: the experiments of Cai et al. (2006)."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from papers.cai.experiments import EXPERIMENTS, network_folder
from papers.cai.systems import Systems

from kae.errors import UsageError
from kae.files import write_text
from kae.jobs.scratch import once
from kae.messages import log
from kae.model import SHIPPED
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, run_stage


def inputs(run: Run) -> Inputs:
    return Inputs(files=[network_folder(run.work) or SHIPPED], code=["", str(run.egs.parent / "papers")])


def experiment(run: Run, scratch: Path) -> Iterator[Path]:
    if run.acoustic != "gmm":
        raise UsageError("the experiments build on --acoustic gmm")
    systems, folder = Systems(run, scratch), run.work / "experiments"

    def write_tables(function: Callable[[Systems, Path], Iterator[str]], path: Path) -> None:
        log.info("  %s", function.__name__.replace("_", " "))
        write_text(path, "\n".join(function(systems, folder)))

    tables = [once(scratch / function.__name__, partial(write_tables, function)) for function in EXPERIMENTS]
    write_text(folder / "tables.txt", "\n".join(path.read_text(encoding="utf-8") for path in tables))
    yield folder


def show(run: Run) -> None:
    print((run.work / "experiments/tables.txt").read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(8, "run the experiments", [0, 1, 2, 3, 6], inputs, experiment, show)
