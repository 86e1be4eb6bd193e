"""Measures search by example, learning from a review, and an added sound under speech."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import kae
from kae.audio import media_files, read_audio
from kae.events import Event
from kae.index.folder import Hit
from kae.labels import Labels
from kae.labels.decisions import REJECTED, Decision
from kae.review.table import ReviewTable
from kae.spans.events import covered
from sounds.hard_cases import RATE, laid_over, trimmed

UNRELATED = [*range(20), *range(40, 50)]  # ESC-50's numbers for its animal, nature and outdoor classes
LEARNT = ("clearthroat", "drawer", "keys", "pageturn")
ADDED = {"dog": 0, "hand_saw": 49, "can_opening": 34, "water_drops": 15}
TOP, ROUNDS, DECISIONS_A_ROUND = 5, 2, 10


def true_event(hit: Hit, label: str, truth: Labels) -> Event | None:
    """The one of that label which the hit overlaps most."""
    own = [event for event in truth.get(Path(hit.filename).name, ()) if event.label == label]
    shared = covered(own, [hit.event])
    return own[shared.argmax()] if shared.any() else None


def report_search(corpus: Path, model: str | None, scratch: Path) -> None:
    streams, right = corpus / "office/streams/test", defaultdict(list)
    others = [path for number in UNRELATED for path in corpus.glob(f"esc50/audio/4-*-{number}.*")]
    kae.build_index([streams, *others], scratch / "archive", model)
    index, truth = kae.Index(scratch / "archive"), kae.read_labels(streams / "events.tsv")
    for query in map(Path, media_files(corpus / "office/clips/train")):
        label = query.parent.name
        right[label].append(sum(bool(true_event(hit, label, truth)) for hit in index.search(query, top=TOP)) / TOP)
    print(f"Right among the first {TOP}: {np.mean([*right.values()]):.3f}")
    print("  " + ", ".join(f"{label} {np.mean(own):.2f}" for label, own in right.items()), flush=True)


def report_learning(corpus: Path, model: str | None, scratch: Path) -> None:
    """The reviewer draws a sound's first event, then judges the best hits and corrects their boundaries, twice over."""
    folder, tested, figures = corpus.absolute() / "office/streams/train", corpus / "office/streams/test", {}
    kae.build_index(folder, scratch / "reviewed", model)
    index, truth = kae.Index(scratch / "reviewed"), kae.read_labels(folder / "events.tsv")
    for label in LEARNT:
        name, example = next((name, e) for name, events in truth.items() for e in events if e.label == label)
        table, like, unlike = (
            ReviewTable(scratch / f"{label}.tsv"),
            [kae.Excerpt(folder / name, example.onset, example.offset)],
            list[kae.Excerpt](),
        )
        table.change(str(folder / name), None, Decision(example))
        for _ in range(ROUNDS):
            for hit in index.search(like, unlike, top=DECISIONS_A_ROUND):
                event, (onset, offset) = true_event(hit, label, truth), (hit.event.onset, hit.event.offset)
                decided = event or Event(onset, offset, REJECTED)
                table.change(hit.filename, None, Decision(decided, Event(onset, offset, label)))
                (like if event else unlike).append(kae.Excerpt(hit.filename, decided.onset, decided.offset))
        detector = kae.Detector(kae.learn(table.path, model).model, labels=[label])
        found = {Path(path).name: detector.detect(path) for path in media_files(tested)}
        scores = kae.score(kae.read_labels(tested / "events.tsv"), found, labels=[label])
        figures[label] = scores.event.macro.f1, scores.frame.macro.f1
    print(
        "Learnt from one example and 20 decisions: event F1 {:.3f}, frame F1 {:.3f}".format(
            *np.mean([*figures.values()], 0)
        )
    )
    print(
        "  " + ", ".join(f"{label} {event:.2f} and {frame:.2f}" for label, (event, frame) in figures.items()),
        flush=True,
    )


def report_under_speech(corpus: Path, model: str | None) -> None:
    speech = [trimmed(read_audio(path, RATE)) for path in media_files(corpus / "effects/clips/test/speech")[::10]]
    for label, number in ADDED.items():
        added = kae.add_sound(model, label, sorted(corpus.glob(f"esc50/audio/[123]-*-{number}.*")))
        detector, clips = kae.Detector(added, labels=[label]), sorted(corpus.glob(f"esc50/audio/4-*-{number}.*"))
        mixtures = [laid_over(bed, read_audio(clip, RATE)) for clip, bed in zip(clips, speech, strict=False)]
        found = [covered([span], detector.detect(samples, RATE)).any() for samples, span in mixtures]
        print(f"Added, and found 0 dB under speech: {label} {sum(found)} of {len(found)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds office, effects and esc50")
    parser.add_argument("--model", help="a folder, wide or yamnet (default: the shipped model)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report_search(args.corpus, args.model, Path(scratch))
        report_learning(args.corpus, args.model, Path(scratch))
    report_under_speech(args.corpus, args.model)


if __name__ == "__main__":
    main()
