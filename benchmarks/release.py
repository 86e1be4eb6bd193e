"""Training, a report and the demo recipe, beside the first release, which is built from this repository's history."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.timing import ROOT, WARM_UP, Command, Cost, all_cores, run, show, time_command
from kae.files import remove, replacing
from kae.labels import read_labels, read_regions
from kae.scoring import frame_scores

COMMIT = "9c2a7bb"
ITS_OWN_LIBRARIES = [
    *("pgmpy", "opt_einsum", "pandas", "statsmodels", "patsy"),
    *("formulaic", "interface_meta", "wrapt", "scikit-base"),
]


def sides(inputs: Inputs) -> list[Path]:
    """The roots of the first release and of today's code."""
    folder = inputs.work / COMMIT
    if not folder.exists():
        with replacing(folder) as draft:
            draft.mkdir()
            run(["git", "-C", ROOT, "archive", "-o", draft / "source.tar", COMMIT])
            run(["tar", "-C", draft, "-xf", draft / "source.tar"])
            run(["env", "-C", draft, sys.executable, "setup.py", "build_ext", "--inplace"])
            run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", draft / "extra", *ITS_OWN_LIBRARIES])
    run(_within(folder, *WARM_UP))
    return [folder, ROOT]


def _within(root: Path, *command: str | Path) -> Command:
    paths = os.pathsep.join(map(str, (root, root / "extra")))
    return ["env", "-C", root, f"PYTHONPATH={paths}", f"KAE_PYTHON={sys.executable}", *command]


def _kae(root: Path, *words: str | Path) -> Command:
    return _within(root, sys.executable, "-m", "kae", *words)


def _row(name: str, costs: Sequence[Cost], *more: str) -> list[object]:
    return [name, *costs, costs[0].over(costs[1]), *more]


def training(inputs: Inputs) -> None:
    rows: list[list[object]] = [["kae train, one core", COMMIT, "now", "times as fast", "test F1 then", "now"]]
    for data, test in (("office/clips/train", "office/streams/test"), ("birdsong/train", "birdsong/test")):
        folder, model, found = inputs.corpus / test, inputs.work / "trained", inputs.work / "found.tsv"
        regions = read_regions(folder / "regions.tsv") if (folder / "regions.tsv").exists() else None
        costs, scores = [], []
        for root in sides(inputs):
            remove(model)
            remove(found)
            costs.append(time_command(_kae(root, "train", inputs.corpus / data, "-o", model), repeats=1))
            run(_kae(root, "detect", "--model", model, folder, "-o", found))
            scores.append(frame_scores(read_labels(folder / "events.tsv"), read_labels(found), regions).macro.f1)
        rows.append(_row(data, costs, *(f"{score:.3f}" for score in scores)))
    show(rows)


def report(inputs: Inputs) -> None:
    rows: list[list[object]] = [["kae report, two hours", COMMIT, "now", "times as fast", "page then", "now"]]
    recording, page = inputs.recording(7200), inputs.work / "page.html"
    for cores in sorted({1, all_cores()}):
        costs, sizes = [], []
        for root in sides(inputs):
            remove(page)
            costs.append(time_command(_kae(root, "report", recording, "-o", page), cores, 1))
            sizes.append(f"{page.stat().st_size / 1e6:.1f} MB")
        rows.append(_row(f"cores: {cores}", costs, *sizes))
    show(rows)


def demo(inputs: Inputs) -> None:
    work, costs = inputs.work / "fresh-demo", []
    for root in sides(inputs):
        remove(work)
        costs.append(time_command(_within(root, root / "run.sh", "--work", work), all_cores(), 1))
    show([["All cores", COMMIT, "now", "times as fast"], _row("a fresh ./run.sh", costs)])
