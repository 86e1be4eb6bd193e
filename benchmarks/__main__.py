"""Times kae beside its peers. Run it on an idle machine."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

# Before any library loads, and for the peers as well: one core means one thread.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).resolve().parents[1] / "egs"))  # for the measures of egs/sounds

from benchmarks import index, interfaces, kaldi, lanes, release, scaling, yamnet
from benchmarks.inputs import Inputs
from benchmarks.timing import ROOT, WARM_UP, run
from kae import _core


def script(name: str, *folders: str) -> Callable[[Inputs], None]:
    """A benchmark that also runs on its own, on these parts of the corpus."""
    return lambda inputs: print(
        run([sys.executable, "-m", f"benchmarks.{name}", *(inputs.corpus / f for f in folders)])
    )


SECTIONS = {
    "kaldi": kaldi.beside_kaldi,
    "yamnet": yamnet.speed,
    "yamnet-accuracy": yamnet.accuracy,
    "kernels": kaldi.kernels,
    "cores": scaling.cores_and_files,
    "length": scaling.length,
    "codecs": scaling.codecs,
    "effects": scaling.many_effects,
    "lanes": lanes.search,
    "tuning": lanes.tuning,
    "train": release.training,
    "demo": release.demo,
    "files": interfaces.many_files,
    "clip": interfaces.short_clip,
    "index": index.indexing,
    "interfaces": interfaces.analysing,
    "learning": interfaces.learning,
    "recipes": interfaces.recipes,
    "reading": script("reading", "effects/streams/test/test00.ogg"),
    "contexts": script("contexts", "."),
    "segmentation": script("segmentation", "."),
    "scoring": script("scoring"),
    "psds": script("psds"),
    "report": release.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds effects/, office/, esc50/ and household/")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="default: every section")
    parser.add_argument("--work", type=Path, default=ROOT / "exp/benchmarks", help="for about 6 GB of inputs")
    parser.add_argument("--wild", type=Path, help="the folder into which the real clips were gathered")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    inputs = Inputs(args.corpus.resolve(), args.work.resolve(), args.wild)
    # Without bytecode, which an ordinary install has, imports take several times as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(inputs.work / "bytecode")
    run(WARM_UP)
    for name in args.only:
        print(f"## {name} ({_core.instruction_set()})\n", flush=True)
        SECTIONS[name](inputs)


if __name__ == "__main__":
    main()
