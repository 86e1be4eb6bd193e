"""How often detectors and classifiers give one of their sounds to ESC-50's animal, nature and outdoor clips."""

import argparse
from pathlib import Path

import numpy as np

import kae
from kae import storage
from kae.classification import classifier

UNRELATED = [*range(20), *range(40, 50)]  # ESC-50's numbers for those classes


def is_named(folder: Path, clips: list[Path]) -> list[bool]:
    if storage.read_header(folder)["kind"] == classifier.KIND:
        labels = (event.label for event in map(kae.load_classifier(folder).classify, clips))
        return [label != classifier.UNKNOWN for label in labels]
    return [bool(events) for events in map(kae.Detector(folder).detect, clips)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("esc50", type=Path, help="the folder that holds audio/")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--fold", type=int, default=4, help="the shipped network has heard folds 1 to 3")
    args = parser.parse_args()
    clips = [path for number in UNRELATED for path in sorted(args.esc50.glob(f"audio/{args.fold}-*-{number}.*"))]
    for folder in args.models:
        print(f"{folder}: {np.mean(is_named(folder, clips)):.1%} of {len(clips)} clips")


if __name__ == "__main__":
    main()
