"""Measures how soon a live stream says that a sound has begun, and how often it takes that back."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kae
from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.events import Event, Notice
from kae.jobs import available_cores

BLOCK_SECONDS = 0.02  # as a microphone gives them
PROMPT_SECONDS = 1.5


class Start(NamedTuple):
    heard: float  # the seconds of audio that had been pushed when it came
    end: Notice


def starts_in(samples: Floats, detector: kae.Detector) -> list[Start]:
    stream, block = detector.stream(detector.rate, notices=True), round(BLOCK_SECONDS * detector.rate)
    timed = [
        ((first + block) / detector.rate, notice)
        for first in range(0, len(samples), block)
        for notice in stream.push(samples[first : first + block])
    ]
    timed += [(len(samples) / detector.rate, notice) for notice in stream.finish()]
    heard = {notice.id: seconds for seconds, notice in timed if notice.state == "start"}
    return [Start(heard[notice.id], notice) for _, notice in timed if notice.state == "end"]


def delays(starts: Sequence[Start], truth: Sequence[Event]) -> Iterator[tuple[float, float]]:
    """For each true event that is found: how long after its true onset, and after the reported one, the start came."""
    for event in truth:
        own = [
            (heard, end.onset)
            for heard, end in starts
            if not end.withdrawn and end.label == event.label and end.onset < event.offset and event.onset < end.offset
        ]
        if own:
            heard, onset = min(own)
            yield heard - event.onset, heard - onset


def report(streams: Sequence[tuple[Sequence[Start], Sequence[Event]]]) -> None:
    labels = {event.label for _, truth in streams for event in truth}
    late = np.array([delay for starts, truth in streams for delay in delays(starts, truth)]).reshape(-1, 2)
    print(f"Found {len(late)} of {sum(len(truth) for _, truth in streams)} events")
    for title, own in zip(("true", "reported"), late.T, strict=True):
        median, most = np.percentile(own, [50, 90])
        share = f"{np.mean(own <= PROMPT_SECONDS):.1%} within {PROMPT_SECONDS} s"
        print(f"Start after the {title} onset: {share}; median {median:.2f} s, nine in ten by {most:.2f} s")
    ends = [start.end for starts, _ in streams for start in starts]
    for title, own_ends in (("all", ends), ("the labelled", [end for end in ends if end.label in labels])):
        print(f"Withdrawn of {title} sounds: {np.mean([end.withdrawn for end in own_ends]):.1%} of {len(own_ends)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path, help="a folder of recordings, with their events.tsv")
    parser.add_argument("--model", help="default: the shipped one")
    args = parser.parse_args()
    detector, truth = kae.Detector(args.model), kae.read_labels(args.streams / "events.tsv")
    paths = media_files(args.streams)
    with ThreadPoolExecutor(available_cores()) as pool:
        starts = pool.map(lambda path: starts_in(read_audio(path, detector.rate), detector), paths)
        report([(own, truth.get(Path(path).name, ())) for path, own in zip(paths, starts, strict=True)])


if __name__ == "__main__":
    main()
