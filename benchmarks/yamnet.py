"""kae's models beside YAMNet: their speed, and YAMNet's accuracy with a threshold tuned for each sound."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from sounds.clips import audioset_classes, esc50_sounds, key_effects, listed_clips
from sounds.real_clips import JUDGED, RealClip, cross_validated, precision_recall_f1, real_clips

import kae
from benchmarks.inputs import RATE, Inputs
from benchmarks.reference_yamnet import HOP, PATCH, ReferenceYamnet
from benchmarks.timing import KAE, show, time_command
from kae.arrays import Bools, Floats
from kae.audio import media_files, read_audio
from kae.encoders.yamnet.conversion import class_names
from kae.events import Event
from kae.scoring import frame_scores

THRESHOLDS = np.array([0.004, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])

Hear = Callable[[Path], dict[str, Floats]]  # each sound's probability in each patch


def speed(inputs: Inputs) -> None:
    os.environ["KAE_CACHE"] = str(inputs.work / "cache")
    kae.fetch(inputs.yamnet_file)
    theirs = time_command([sys.executable, "-m", "benchmarks.reference_yamnet", inputs.yamnet_file, inputs.hour])
    rows: list[list[object]] = [
        ["One core, an hour of WAV", "cost", "times as fast", "peak on five hours"],
        ["YAMNet's runtime", theirs, "", ""],
    ]
    for name, words in {"shipped": [], "wide": ["--model", "wide"], "yamnet": ["--model", "yamnet"]}.items():
        ours = time_command([KAE, "detect", *words, inputs.hour])
        long = time_command([KAE, "detect", *words, inputs.recording(5 * 3600)], repeats=1)
        rows.append([name, ours, f"{theirs.seconds / ours.seconds:.1f}", f"{long.megabytes:.0f} MB"])
    show(rows)


def accuracy(inputs: Inputs) -> None:
    reference, names, corpus = ReferenceYamnet(inputs.yamnet_file), class_names(inputs.yamnet_file), inputs.corpus
    columns = {sound: list(map(names.index, classes)) for sound, classes in audioset_classes(corpus).items()}

    def hear(path: Path) -> dict[str, Floats]:
        found = reference.probabilities(read_audio(path, RATE))
        return {sound: found[:, own].max(1) for sound, own in columns.items()}

    rows = [["YAMNet", "figure"], _on_esc50(hear, corpus), *_on_streams(hear, corpus)]
    show(rows + (_on_real_clips(hear, real_clips(corpus, inputs.wild), key_effects(corpus)) if inputs.wild else []))


def _best_threshold(peaks: Floats, present: Bools) -> float:
    return float(max(THRESHOLDS[::-1], key=lambda threshold: precision_recall_f1(peaks >= threshold, present)[2]))


def _peaks(hear: Hear, paths: Sequence[Path]) -> dict[str, Floats]:
    heard = list(map(hear, paths))
    return {sound: np.array([each[sound].max() for each in heard]) for sound in heard[0]}


def _on_esc50(hear: Hear, corpus: Path) -> list[str]:
    """Tuned on folds 1 to 3."""
    parts = (
        [clip for clip in listed_clips(corpus, split) if clip[0].is_relative_to(corpus / "esc50")]
        for split in ("train", "test")
    )
    (tuning, labels), (peaks, truth) = (
        (_peaks(hear, [c[0] for c in part]), np.array([c[1] for c in part])) for part in parts
    )
    f1 = [
        precision_recall_f1(peaks[sound] >= _best_threshold(tuning[sound], labels == sound), truth == sound)[2]
        for sound in esc50_sounds(corpus)
    ]
    return ["ESC-50, fold 4: clip F1", f"{np.mean(f1):.3f}"]


def _events(probabilities: Floats, threshold: float, label: str) -> list[Event]:
    """A patch stands for the hop around its middle."""
    edges = np.flatnonzero(np.diff(np.pad(probabilities >= threshold, 1))) * HOP + (PATCH - HOP) / 2
    return [Event(onset, offset, label) for onset, offset in (edges / RATE).reshape(-1, 2).tolist()]


def _on_streams(hear: Hear, corpus: Path) -> list[list[str]]:
    """Tuned on the training streams."""
    folders = [corpus / "effects/streams" / split for split in ("train", "test")]
    tuning, tested = ({Path(path).name: hear(Path(path)) for path in media_files(folder)} for folder in folders)
    labels, truth = (kae.read_labels(folder / "events.tsv") for folder in folders)
    detected: dict[str, list[Event]] = {name: [] for name in tested}
    for sound in key_effects(corpus):
        tried = ({name: _events(own[sound], at, sound) for name, own in tuning.items()} for at in THRESHOLDS)
        threshold = THRESHOLDS[np.argmax([frame_scores(labels, found, labels=[sound]).macro.f1 for found in tried])]
        for name, own in tested.items():
            detected[name] += _events(own[sound], threshold, sound)
    scores = kae.score(truth, detected)
    return [[f"Test streams: {name} F1", f"{getattr(scores, name).macro.f1:.3f}"] for name in ("frame", "event")]


def _on_real_clips(hear: Hear, clips: Sequence[RealClip], key: Sequence[str]) -> list[list[str]]:
    """Tuned on these clips, and cross-validated. A key effect that they do not judge gets a threshold of 0.3."""
    peaks, tuned, crossed = _peaks(hear, [clip.path for clip in clips]), [], []
    said = {sound: (peaks[sound] >= 0.3)[None] for sound in key}
    for sound in JUDGED:
        judged, present = (
            np.array(each) for each in zip(*((c.judges(sound), sound in c.present) for c in clips), strict=True)
        )

        def answer(kept: Bools, own: Floats = peaks[sound], judged: Bools = judged, present: Bools = present) -> Bools:
            return own >= _best_threshold(own[kept & judged], present[kept & judged])

        said[sound] = cross_validated(answer, len(clips))
        tuned.append(precision_recall_f1(answer(judged)[judged], present[judged])[2])
        crossed += [precision_recall_f1(own[judged], present[judged])[2] for own in said[sound]]
    false_clips = np.any(np.broadcast_arrays(*(said[sound] for sound in key)), 0)[:, [c.lacks_all(key) for c in clips]]
    return [
        ["Real clips: F1, tuned on them", f"{np.mean(tuned):.3f}"],
        ["Real clips: F1, cross-validated", f"{np.mean(crossed):.3f}"],
        ["Real clips: false clips, cross-validated", f"{false_clips.mean():.1%}"],
    ]
