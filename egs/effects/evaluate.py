"""Measures a model of the ten effects on the test part of the corpus, as it is and in harder conditions."""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.augment.transforms import decibels, reverberate
from kae.detection.detector import Detector
from kae.events import Event
from kae.labels import Labels, read_labels
from kae.scoring import frame_scores
from kae.spans.events import covered

RATE = 16000
EFFECTS = [
    "applause",
    "car_crash",
    "car_racing",
    "cheer",
    "explosion",
    "gun_shot",
    "helicopter",
    "laughter",
    "plane",
    "siren",
]
SPEED_OF_SOUND = 343.0
Change = Callable[[Floats, Path], Path]


def as_wav(samples: Floats, stem: Path, rate: int = RATE, channels: int = 1, gain_db: float = 0.0) -> Path:
    mono = np.clip(soxr.resample(samples, RATE, rate) * decibels(gain_db), -1, 1)
    soundfile.write(path := stem.with_suffix(".wav"), np.column_stack([mono] * channels), rate, "PCM_16")
    return path


def encoded(samples: Floats, stem: Path, codec: str, suffix: str) -> Path:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "fltp", "mono")
    frame.rate, frame.pts = RATE, 0
    with av.open(path := stem.with_suffix(suffix), "w") as container:
        stream = container.add_stream(codec, RATE, layout="mono", bit_rate=64000)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def in_room(samples: Floats, stem: Path, listener: tuple[float, float, float]) -> Path:
    """A 7 x 5 x 3 m room with hard walls, by image sources. Training imitates rooms in another way."""
    size, source, reflection, order = (7, 5, 3), (2.1, 1.7, 1.4), 0.88, 50
    images = np.arange(-order, order + 1)
    offsets = [
        images * side + np.where(images % 2, side - here, here) - there
        for side, here, there in zip(size, source, listener, strict=True)
    ]
    distances = np.sqrt(np.sum(np.square(np.meshgrid(*offsets)), 0)).ravel()
    bounces = np.abs(np.meshgrid(images, images, images)).sum(0).ravel()
    delays = np.rint((distances - distances.min()) / SPEED_OF_SOUND * RATE).astype(int)
    response = np.bincount(delays, (-reflection) ** bounces / distances)[:RATE]
    wet = reverberate(samples, response / np.linalg.norm(response))[: len(samples)]
    return as_wav(wet / np.abs(wet).max(initial=1), stem)


CONDITIONS: dict[str, Change] = {
    "30 dB quieter, 16 bits": partial(as_wav, gain_db=-30),
    "44.1 kHz stereo": partial(as_wav, rate=44100, channels=2),
    "MP3, 64 kbit/s": partial(encoded, codec="libmp3lame", suffix=".mp3"),
    "AAC in MP4, 64 kbit/s": partial(encoded, codec="aac", suffix=".mp4"),
    "8 kHz": partial(as_wav, rate=8000),
    "in a room, from 0.8 m": partial(in_room, listener=(2.8, 2.1, 1.6)),
    "in a room, from 2.4 m": partial(in_room, listener=(4.2, 2.9, 1.6)),
}


def report_streams(detector: Detector, folder: Path) -> None:
    reference, paths = read_labels(folder / "events.tsv"), list(map(Path, media_files(folder)))
    detected = {path.name: detector.detect(path) for path in paths}
    scores = frame_scores(reference, detected)
    print(f"Frame macro F1: {scores.macro.f1:.3f}")
    for label, score in scores.classes.items():
        print(f"  {label}: precision {score.precision:.2f}, recall {score.recall:.2f}, F1 {score.f1:.2f}")
    report_calibration(reference, detected)
    with tempfile.TemporaryDirectory() as scratch:
        for name, change in CONDITIONS.items():
            found = {path.name: detector.detect(change(read_audio(path, RATE), Path(scratch, "a"))) for path in paths}
            print(f"Frame macro F1, {name}: {frame_scores(reference, found).macro.f1:.3f}", flush=True)


def report_calibration(reference: Labels, detected: Labels) -> None:
    print("Events of which over half is rightly labelled, by confidence:")
    confidences, verdicts = np.array(
        [
            (event.confidence, seconds > event.duration / 2)
            for name, events in detected.items()
            for event, seconds in zip(events, covered(events, reference[name], same_label=True), strict=True)
        ]
    ).T
    edges = (0, 0.5, 0.7, 0.9, 1)
    bins = np.digitize(confidences, edges[1:-1])
    for index in np.unique(bins):
        chosen = bins == index
        print(
            f"  {edges[index]} to {edges[index + 1]}: {chosen.sum()} events, "
            f"mean confidence {confidences[chosen].mean():.2f}, {verdicts[chosen].mean():.2f} right"
        )


def longest_label(events: list[Event]) -> str | None:
    return max(events, key=lambda event: event.duration).label if events else None


def report_clips(detector: Detector, folder: Path) -> None:
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as manifest:
        rows = [
            row for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE) if row["split"] == "test"
        ]
    right, seconds = defaultdict(list), defaultdict(list)
    for row in rows:
        label, samples = row["label"], read_audio(folder / row["path"], RATE)
        if label in EFFECTS:
            versions = samples, np.pad(samples, 2 * RATE)
            right[label].append([longest_label(detector.detect(version, RATE)) == label for version in versions])
        else:
            kind = label if label != "noise" else "ambience" if "ambience_" in row["path"] else "other sounds"
            seconds[kind].append((sum(event.duration for event in detector.detect(samples, RATE)), len(samples) / RATE))
    shares = {label: np.mean(verdicts, 0) for label, verdicts in sorted(right.items())}
    bare, padded = np.mean(list(shares.values()), 0)
    print(f"Lone clips whose longest event is right: {bare:.1%}; between digital silences: {padded:.1%}")
    for label, (bare, padded) in shares.items():
        print(f"  {label}: {bare:.0%}, {padded:.0%} of {len(right[label])}")
    seconds["speech, music and ambience"] = seconds["speech"] + seconds["music"] + seconds["ambience"]
    for kind, clips in seconds.items():
        called, total = np.sum(clips, 0)
        print(f"Time called an effect in {kind}: {called / total:.2%} of {total / 60:.0f} minutes")


def steady_signals() -> Iterator[tuple[str, Floats]]:
    for seconds in (3, 10, 60):
        turns = 2 * np.pi * np.arange(seconds * RATE) / RATE
        signals = {"silence": 0 * turns, "white noise": np.random.default_rng(0).standard_normal(len(turns))}
        signals |= {f"{hertz} Hz tone": np.sin(hertz * turns) for hertz in (50, 60, 100, 220, 440, 1000, 3000)}
        for hertz in (50, 60):
            signals[f"{hertz} Hz hum"] = np.sum([np.sin(hertz * k * turns) / k for k in range(1, 8)], 0)
        for name, signal in signals.items():
            for level in (0.1, 0.002):
                yield f"{name}, {seconds} s at {level}", (level * signal).astype(np.float32)


def report_steady(detector: Detector) -> None:
    found = {name: detector.detect(samples, RATE) for name, samples in steady_signals()}
    print(f"Steady signals with any event: {sum(map(bool, found.values()))} of {len(found)}")
    for name, events in found.items():
        if events:
            print(f"  {name}: {longest_label(events)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds clips/ and streams/")
    parser.add_argument("--model", type=Path, help="a model folder (default: the shipped model)")
    args = parser.parse_args()
    detector = Detector(args.model, labels=EFFECTS)
    report_steady(Detector(args.model))
    report_clips(detector, args.corpus / "clips")
    report_streams(detector, args.corpus / "streams/test")


if __name__ == "__main__":
    main()
