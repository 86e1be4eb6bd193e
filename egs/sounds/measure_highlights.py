"""Measures how much of a reel lies within true scenes of its label, or in the run-up before them."""

import argparse
from dataclasses import replace
from pathlib import Path

import kae
from kae.audio import media_files
from kae.highlights.reel import Highlight
from kae.labels import Labels
from kae.spans.events import covered

ALLOWED_RUN_UP = 3.0


def right_seconds(cut: Highlight, label: str, truth: Labels) -> float:
    scenes = [scene for scene in truth.get(Path(cut.recording).name, ()) if scene.label == label]
    return float(covered([cut], [replace(scene, onset=scene.onset - ALLOWED_RUN_UP) for scene in scenes])[0])


def report(title: str, cuts: list[Highlight], label: str, truth: Labels) -> None:
    length, right = sum(cut.duration for cut in cuts), sum(right_seconds(cut, label, truth) for cut in cuts)
    print(f"{label}, {title}: {len(cuts)} cuts, {length:.1f} s, {right / (length or 1):.1%} right", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path, help="a folder of recordings with a contexts.tsv")
    parser.add_argument("--model")
    parser.add_argument("--labels", nargs="+", default=["excitement"])
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    truth, model = kae.read_labels(args.streams / "contexts.tsv"), kae.load_model(args.model)
    for label in args.labels:
        together, *apart = (
            kae.find_highlights(paths, model, labels=[label], seconds=args.seconds)
            for paths in (args.streams, *media_files(args.streams))
        )
        report("one reel of all recordings", together, label, truth)
        report("a reel of each recording", [cut for reel in apart for cut in reel], label, truth)


if __name__ == "__main__":
    main()
