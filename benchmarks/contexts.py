"""Measures a model's contexts on the test part of the effects corpus: every engine, false alarms, and the time."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.timing import KAE, show, time_call, time_command
from kae import ContextFinder, Detector
from kae.audio import media_files, probe
from kae.cli import main as kae
from kae.jobs import Runner
from kae.model import SHIPPED
from kae.recipe.sets import from_soundtracks
from kae.training.contexts.evaluation import compare
from kae.training.contexts.examples import decode_all

ROUNDS = 3


def engines(corpus: Path, model: Path) -> None:
    folder, detector = corpus / "effects/streams/test", Detector(model)
    test = from_soundtracks(folder, [*map(Path, media_files(folder))])
    print(compare(detector, decode_all(detector, test.recordings, Runner()))[0].text())


def false_alarms(corpus: Path, model: Path) -> None:
    folder, finder = corpus / "effects/clips/test", ContextFinder(model)
    clips = sorted(path for pattern in ("speech/*", "music/*", "noise/ambience_*") for path in folder.glob(pattern))
    found = [f"  {clip.name}: {context.label}" for clip in clips for context in finder.detect(clip)]
    minutes = sum(probe(clip).duration or 0.0 for clip in clips) / 60
    print(f"Contexts in {minutes:.0f} minutes of speech, music and ambience: {len(found)}", *found, "", sep="\n")


def context_time(inputs: Inputs, model: Path = SHIPPED) -> None:
    """The calls inside this process leave out all imports, of which pgmpy's takes seconds."""
    calls = [["detect"], ["contexts"], ["contexts", "--nbest", "10"], ["detect", "--revise"]]
    commands = [[*call, "--model", str(model), "--nj", "1", str(inputs.hour), "-o", os.devnull] for call in calls]
    rounds = [[time_call(partial(kae, command)) for command in commands] for _ in range(ROUNDS)]
    inside = [min(times) for times in zip(*rounds, strict=True)]
    rows = [["One core, an hour of audio", "s without imports", "against kae detect", "the whole command"]]
    for call, command, seconds in zip(calls, commands, inside, strict=True):
        whole = time_command([KAE, *command])
        rows.append([" ".join(["kae", *call]), f"{seconds:.2f}", f"{seconds / inside[0] - 1:+.0%}", str(whole)])
    show(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds effects/")
    parser.add_argument("--model", type=Path, default=SHIPPED, help="default: the shipped model")
    args = parser.parse_args()
    engines(args.corpus, args.model)
    false_alarms(args.corpus, args.model)
    with tempfile.TemporaryDirectory() as work:
        context_time(Inputs(args.corpus, Path(work)), args.model)


if __name__ == "__main__":
    main()
