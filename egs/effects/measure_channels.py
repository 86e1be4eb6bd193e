"""Lays the effect streams out over several channels, and compares what is found with what the first channel gives."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, oaconvolve, sosfilt, square

from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.detection.detector import Detector
from kae.events import Event
from kae.labels import read_labels
from kae.scoring import frame_scores

RATE = 16000


class CountingDetector(Detector):
    scored = 0

    def score(self, samples: Floats) -> Floats:
        self.scored += len(samples)
        return super().score(samples)


def delayed(samples: Floats, milliseconds: float) -> Floats:
    return np.roll(samples, round(milliseconds * RATE / 1000))


def layouts(
    stream: Floats, clips: Callable[[str], Floats], rng: np.random.Generator
) -> Iterator[tuple[str, list[Floats]]]:
    """The first channel of each holds the stream most plainly."""
    seconds = np.arange(len(stream)) / RATE
    speech, music, ambience = (clips(name) * stream.std() for name in ("speech/*", "music/*", "noise/ambience_*"))

    def echoes(samples: Floats) -> Floats:
        response = rng.normal(size=RATE // 2) * np.geomspace(1, 1e-3, RATE // 2)
        return np.asarray(oaconvolve(samples, response / np.linalg.norm(response))[: len(samples)])

    yield "stereo, the same in both", [stream, stream]
    yield "stereo, two sources panned", [0.8 * stream + 0.2 * music, 0.5 * stream + 0.4 * music]
    yield "stereo, reverberant", [stream + 0.5 * echoes(stream), stream + 0.5 * echoes(stream)]
    yield "stereo, panned hard over music", [stream + 0.5 * music, 0.5 * music]
    for delay in (0.125, 0.5, 3, 30):
        yield f"spaced, {delay:g} ms", [stream, delayed(stream, delay)]
    yield "spaced, two sources, inverted", [stream + 0.4 * delayed(speech, 2), -0.8 * delayed(stream, 1) - 0.5 * speech]
    rumble = sosfilt(butter(4, 120, fs=RATE, output="sos"), stream)
    surrounds = [0.3 * echoes(stream) + 0.1 * delayed(ambience, lag) for lag in (0, 9000)]
    yield "5.1, dialogue in the centre", [stream, 0.8 * stream + 0.3 * echoes(stream), 3 * speech, rumble, *surrounds]
    yield "beside speech 20 dB louder", [stream, 10 * speech]
    yield "two microphones with bleed", [stream + 0.3 * delayed(speech, 5), 3 * speech + 0.1 * delayed(stream, 5)]
    yield "four unrelated microphones", [stream, 3 * speech, 3 * music, ambience]
    bits = rng.integers(0, 2, round(len(stream) / 8) + 1)
    timecode = np.repeat(np.cumsum(np.column_stack([np.ones_like(bits), bits])) % 2 - 0.5, 4)[: len(stream)]
    yield "beside timecode", [stream, timecode]
    yield "beside a tone", [stream, 0.5 * np.sin(2 * np.pi * 997 * seconds)]
    yield "beside a buzz", [stream, 0.5 * square(2 * np.pi * 50 * seconds, 0.2)]
    yield "beside a click track", [stream, 0.9 * np.sin(2 * np.pi * 1500 * seconds) * (seconds % 0.6 < 0.02)]
    yield "beside loud hiss", [stream, rng.normal(0, 0.2, len(stream))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of the effects corpus")
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--seconds", type=int, default=600, help="of each stream")
    parser.add_argument("--only", default="", help="a word in the names of the layouts to measure")
    args = parser.parse_args()
    folder, detector, rng = (
        args.corpus / "streams" / args.split,
        CountingDetector(labels="key"),
        np.random.default_rng(0),
    )
    labels, length = read_labels(folder / "events.tsv"), args.seconds * RATE

    def clips(pattern: str) -> Floats:
        paths = sorted((args.corpus / "clips" / args.split).glob(pattern))
        chosen = [read_audio(paths[index], RATE, end=20) for index in rng.permutation(len(paths))[:30]]
        return np.resize(np.concatenate([clip / (clip.std() + 1e-9) for clip in chosen]), length)

    reference: dict[str, list[Event]] = {}
    found: dict[str, dict[str, dict[str, list[Event]]]] = {}
    costs: dict[str, Floats] = {}
    for path in map(Path, media_files(folder)):
        events = [event for event in labels[path.name] if event.onset < args.seconds]
        reference[path.name] = [replace(event, offset=min(event.offset, args.seconds)) for event in events]
        for name, channels in layouts(np.resize(read_audio(path, RATE, end=args.seconds), length), clips, rng):
            if args.only in name:
                samples, cost = np.stack(channels, axis=1, dtype=np.float32), []
                for way, audio in {"first": samples[:, 0], "mean": samples.mean(axis=1), "all": samples}.items():
                    detector.scored, start = 0, time.process_time()
                    found.setdefault(name, {}).setdefault(way, {})[path.name] = detector.detect(audio, RATE, threads=1)
                    cost.append((detector.scored, time.process_time() - start))
                costs[name] = costs.get(name, 0) + np.array(cost)
    print("Frame macro F1 (precision) of the first channel, the plain mean and the default; its passes and CPU time")
    for name, ways in found.items():
        scores = [frame_scores(reference, detected).macro for detected in ways.values()]
        passes, cpu = costs[name][-1] / costs[name][0]
        cells = [f"{score.f1:.3f} ({score.precision:.3f})" for score in scores]
        print(f"| {name} | {' | '.join(cells)} | {passes:.2f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
