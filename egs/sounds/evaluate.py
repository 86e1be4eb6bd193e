"""Measures a model on real recordings, on the test clips and streams, and on hard cases made from those clips."""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

import kae
from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.detection.detector import Detector
from kae.events import Event
from kae.scoring import table_text
from kae.spans.events import covered
from sounds.clips import esc50_sounds, key_effects, listed_clips
from sounds.hard_cases import LASTING, RATE, Case, Clips, looped, overlaps, under_speech
from sounds.real_clips import JUDGED, RealClip, precision_recall_f1, real_clips

MIXTURES = 30  # of each pair, and of each effect under speech


def report_found(title: str, detector: Detector, cases: Iterable[Case]) -> None:
    found = defaultdict(list)
    for samples, events in cases:
        shared = covered(events, detector.detect(samples, RATE), same_label=True)
        found[" over ".join(event.label for event in events)].append(shared.all())
    print(f"{title}: {np.mean([*found.values()]):.1%}")
    print("  " + ", ".join(f"{name} {np.mean(own):.0%}" for name, own in found.items()))


def report_lasting(detector: Detector, clips: Clips) -> None:
    def found(label: str, seconds: int) -> list[list[Event]]:
        cases = (looped(clip, label, seconds) for clip in clips[label])
        return [[e for e in detector.detect(case.samples, RATE) if e.label == label] for case in cases]

    def share(lists: Sequence[Sequence[Event]], seconds: int) -> float:
        return sum(event.duration for events in lists for event in events) / seconds / len(lists)

    long = {label: found(label, 60) for label in LASTING}
    shares = {label: (share(long[label], 60), share(found(label, 5), 5)) for label in LASTING}
    print(f"Time found of 60 s, against 5 s, at worst: {min(long / short for long, short in shares.values()):.0%}")
    print("  " + ", ".join(f"{label} {long:.0%} against {short:.0%}" for label, (long, short) in shares.items()))
    counts = [len(events) for lists in long.values() for events in lists if events]
    print(f"  of the minutes in which it is found, {np.mean(np.equal(counts, 1)):.0%} are one event")


def report_false_time(detector: Detector, clips: Clips, key: Collection[str]) -> None:
    beds = [*clips["speech"], *clips["music"]]
    others = ([e for e in detector.detect(bed, RATE) if e.label not in key] for bed in beds)
    called = sum(covered([Event(0, len(bed) / RATE, "")], own)[0] for bed, own in zip(beds, others, strict=True))
    print(f"Speech and music called any other sound: {called * RATE / sum(map(len, beds)):.2%}")


def report_clips(detector: Detector, corpus: Path) -> None:
    paths, labels = zip(*((path, label) for path, label, _ in listed_clips(corpus, "test")), strict=True)
    heard = [{event.label for event in detector.detect(path)} for path in paths]
    said = {name: np.array([name in own for own in heard]) for name in detector.model.reported}
    present = {name: np.array(labels) == name for name in said}
    rows = [["test clips of", "number", "precision", "recall"]]
    for name in said:
        rows.append(
            [name, str(present[name].sum()), *(f"{r:.2f}" for r in precision_recall_f1(said[name], present[name])[:2])]
        )
    print(table_text(rows))
    esc = np.array([path.is_relative_to(corpus / "esc50") for path in paths])
    f1 = [precision_recall_f1(said[n][esc], present[n][esc])[2] if n in said else 0 for n in esc50_sounds(corpus)]
    print(f"ESC-50, fold 4: clip F1 {np.mean(f1):.3f} over {len(f1)} sounds")


def report_streams(detector: Detector, folder: Path, key: Collection[str]) -> None:
    detected = {Path(path).name: detector.detect(path) for path in media_files(folder)}
    scores = kae.score(kae.read_labels(folder / "events.tsv"), detected, labels=key)
    print(f"Test streams: frame F1 {scores.frame.macro.f1:.3f}, event F1 {scores.event.macro.f1:.3f}")


def report_real(detector: Detector, clips: Sequence[RealClip], key: Collection[str]) -> None:
    heard, ratios = [{event.label for event in detector.detect(clip.path)} for clip in clips], {}
    for name in JUDGED:
        judged = [
            (name in said, name in clip.present) for clip, said in zip(clips, heard, strict=True) if clip.judges(name)
        ]
        ratios[name] = precision_recall_f1(*np.transpose(judged))
    false_clips = [not said.isdisjoint(key) for clip, said in zip(clips, heard, strict=True) if clip.lacks_all(key)]
    f1 = np.mean([f1 for *_, f1 in ratios.values()])
    print(f"Real clips, on which kae's own models were tuned: F1 {f1:.3f}, false clips {np.mean(false_clips):.1%}")
    rows = [[name, *(f"{ratio:.2f}" for ratio in own)] for name, own in ratios.items()]
    print(table_text([["real clips of", "precision", "recall", "F1"], *rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds effects, sounds, esc50 and wild")
    parser.add_argument("--model", help="a folder, wide or yamnet (default: the shipped model)")
    parser.add_argument("--wild", type=Path, help="the folder into which the real clips were gathered")
    args = parser.parse_args()
    detector, key = Detector(args.model), key_effects(args.corpus)
    if args.wild:
        report_real(detector, real_clips(args.corpus, args.wild), key)
    report_streams(detector, args.corpus / "effects/streams/test", key)
    clips: dict[str, list[Floats]] = defaultdict(list)
    for path, label, _ in listed_clips(args.corpus, "test"):
        clips[label] += [read_audio(path, RATE)] if label in (*key, "speech", "music") else []
    report_found("Both found during an overlap at the same level", detector, overlaps(clips, MIXTURES))
    report_found("Effects found 9 dB under speech", detector, under_speech(clips, key, MIXTURES))
    report_lasting(detector, clips)
    report_false_time(detector, clips, key)
    report_clips(detector, args.corpus)


if __name__ == "__main__":
    main()
