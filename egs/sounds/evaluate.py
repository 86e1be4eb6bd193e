"""Measures a model on real recordings, and on overlapping, covered and lasting sounds made from the test clips."""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import read_audio
from kae.augment.clips import active_spans
from kae.augment.transforms import decibels
from kae.detection.detector import Detector
from kae.events import Event
from kae.scoring import table_text
from kae.spans.events import covered
from sounds.clips import listed_clips, read_rows, vocabulary

RATE = 16000
JUDGED_IN_THE_WILD = ("alarm", "baby_cry", "bird", "engine", "glass", "gun_shot", "laughter", "siren", "water")
SUDDEN, STEADY = ("gun_shot", "explosion", "laughter"), ("siren", "helicopter", "applause")
LASTING = ("applause", "car_racing", "helicopter", "plane", "siren")
MIXTURES = 30  # of each pair, and of each effect under speech
MIXTURE_SECONDS, ONSET, LONGEST_SOUND = 12, 4, 5

Clips = Mapping[str, Sequence[Floats]]


def at_level(samples: Floats, level_db: float = -26.0) -> Floats:
    """A clip's level is the RMS of its louder half, in steps of 20 ms."""
    step = RATE // 50
    powers = np.sort(np.square(np.pad(samples, (0, -len(samples) % step))).reshape(-1, step).mean(1))
    return samples * decibels(level_db) / float(np.sqrt(powers[len(powers) // 2 :].mean()) + 1e-10)


def trimmed(samples: Floats) -> Floats:
    spans = active_spans(samples, RATE)
    return samples[spans[0][0] : spans[-1][1]]


def laid_over(bed: Floats, sound: Floats, gain_db: float = 0.0) -> tuple[Floats, Event]:
    """The mixture, and the span of the sound."""
    mixture, sound = at_level(np.resize(bed, MIXTURE_SECONDS * RATE)), trimmed(sound)[: LONGEST_SOUND * RATE]
    mixture[ONSET * RATE :][: len(sound)] += at_level(sound) * decibels(gain_db)
    return mixture, Event(ONSET, ONSET + len(sound) / RATE, "")


def is_found(label: str, span: Event, events: Sequence[Event]) -> bool:
    return bool(covered([span], [event for event in events if event.label == label])[0])


def in_turn(clips: Sequence[Floats], seed: int) -> Iterator[Floats]:
    yield from (
        clips[index] for index in np.resize(np.random.default_rng(seed).permutation(len(clips)), MIXTURES).tolist()
    )


def report_overlaps(detector: Detector, clips: Clips) -> None:
    both = defaultdict(list)
    for seed, (sudden, steady) in enumerate(product(SUDDEN, STEADY)):
        for sound, bed in zip(in_turn(clips[sudden], seed), in_turn(clips[steady], seed), strict=True):
            mixture, span = laid_over(trimmed(bed), sound)
            events = detector.detect(mixture, RATE)
            both[sudden, steady].append(is_found(sudden, span, events) and is_found(steady, span, events))
    print(f"Both found during the overlap, at the same level: {np.mean([*both.values()]):.1%}")
    print("  " + ", ".join(f"{one} over {other} {np.mean(found):.0%}" for (one, other), found in both.items()))


def report_under_speech(detector: Detector, clips: Clips, key: Collection[str]) -> None:
    found = defaultdict(list)
    for seed, label in enumerate(key):
        for sound, speech in zip(in_turn(clips[label], seed), in_turn(clips["speech"], seed), strict=True):
            mixture, span = laid_over(trimmed(speech), sound, -9)
            found[label].append(is_found(label, span, detector.detect(mixture, RATE)))
    print(f"Effects found 9 dB under speech: {np.mean([*found.values()]):.1%}")
    print("  " + ", ".join(f"{label} {np.mean(own):.0%}" for label, own in found.items()))


def report_lasting(detector: Detector, clips: Clips) -> None:
    def share_found(label: str, seconds: int) -> float:
        looped = (np.resize(trimmed(clip), seconds * RATE) for clip in clips[label])
        events = (event for samples in looped for event in detector.detect(samples, RATE) if event.label == label)
        return sum(event.duration for event in events) / seconds / len(clips[label])

    shares = {label: (share_found(label, 60), share_found(label, 5)) for label in LASTING}
    print(f"Time found of 60 s, against 5 s, at worst: {min(long / short for long, short in shares.values()):.0%}")
    print("  " + ", ".join(f"{label} {long:.0%} against {short:.0%}" for label, (long, short) in shares.items()))


def report_false_time(detector: Detector, clips: Clips, key: Collection[str]) -> None:
    beds = [*clips["speech"], *clips["music"]]
    others = ([e for e in detector.detect(bed, RATE) if e.label not in key] for bed in beds)
    called = sum(covered([Event(0, len(bed) / RATE, "")], own)[0] for bed, own in zip(beds, others, strict=True))
    print(f"Speech and music called any other sound: {called * RATE / sum(map(len, beds)):.2%}")


def precision_recall_f1(said: Sequence[bool], present: Sequence[bool]) -> tuple[float, float, float]:
    hits = int(np.logical_and(said, present).sum())
    return hits / max(1, sum(said)), hits / max(1, sum(present)), 2 * hits / max(1, sum(said) + sum(present))


def report_sounds(detector: Detector, clips: Clips) -> None:
    heard = [(label, {e.label for e in detector.detect(clip, RATE)}) for label, own in clips.items() for clip in own]
    rows = [["test clips of", "number", "precision", "recall"]]
    for name in detector.model.reported:
        ratios = precision_recall_f1([name in said for _, said in heard], [label == name for label, _ in heard])
        rows.append([name, str(len(clips.get(name, ()))), *(f"{ratio:.2f}" for ratio in ratios[:2])])
    print(table_text(rows))


def report_wild(detector: Detector, listing: Path, folder: Path, key: Collection[str]) -> None:
    clips = [
        (set(row["present"].split()), set(row["absent"].split()), {e.label for e in detector.detect(path)})
        for row in read_rows(listing)
        for path in [folder / f"{row['clip']}.flac"]
    ]
    ratios = {}
    for name in JUDGED_IN_THE_WILD:
        judged = [(name in said, name in present) for present, absent, said in clips if name in present | absent]
        ratios[name] = precision_recall_f1(*zip(*judged, strict=True))
    false_clips = [not said.isdisjoint(key) for _, absent, said in clips if absent.issuperset(key)]
    print(f"Real clips: F1 {np.mean([f1 for *_, f1 in ratios.values()]):.3f}, false clips {np.mean(false_clips):.1%}")
    rows = [[name, *(f"{ratio:.2f}" for ratio in own)] for name, own in ratios.items()]
    print(table_text([["real clips of", "precision", "recall", "F1"], *rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds effects, sounds, esc50 and wild")
    parser.add_argument("--model", type=Path, help="a model folder (default: the shipped model)")
    parser.add_argument("--wild", type=Path, help="the folder into which the real clips were gathered")
    args = parser.parse_args()
    detector, key = Detector(args.model), [row["sound"] for row in vocabulary(args.corpus) if row["family"] == "key"]
    if args.wild:
        report_wild(detector, args.corpus / "wild/dev.tsv", args.wild, key)
    clips = defaultdict(list)
    for path, label, _ in listed_clips(args.corpus, "test"):
        clips[label].append(read_audio(path, RATE))
    report_overlaps(detector, clips)
    report_under_speech(detector, clips, key)
    report_lasting(detector, clips)
    report_false_time(detector, clips, key)
    report_sounds(detector, clips)


if __name__ == "__main__":
    main()
