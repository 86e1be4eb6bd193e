"""Times `kae score` beside sed_eval on the same events, and checks that their scores agree. Needs .ci/peers."""

import argparse
import io
import json
import math
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from kae.cli import main as kae
from kae.events import Event
from kae.labels import Labels, write_labels
from kae.scoring import score

CLASSES = [f"class{number}" for number in range(10)]


def make_events(count: int, per_recording: int) -> tuple[Labels, Labels]:
    """A reference with an event a second, and as many detections, of which a fifth are mislabelled."""
    rng = np.random.default_rng(0)
    reference, detected = {}, {}
    for number in range(count // per_recording):
        onsets = rng.uniform(1, 1 + per_recording, per_recording)
        times = np.c_[onsets, onsets + rng.uniform(0.5, 3, per_recording)]
        true = rng.choice(CLASSES, per_recording)
        found = np.where(rng.random(per_recording) < 0.8, true, rng.choice(CLASSES, per_recording))
        shifted = times + rng.uniform(-0.24, 0.24, times.shape)
        reference[f"{number}.wav"] = list(map(Event, *times.round(3).T.tolist(), true.tolist(), strict=True))
        detected[f"{number}.wav"] = list(map(Event, *shifted.round(3).T.tolist(), found.tolist(), strict=True))
    return reference, detected


def time_library(reference: Labels, detected: Labels) -> float:
    """Every score and its intervals, of events that are in memory."""
    start = time.process_time()
    score(reference, detected)
    return time.process_time() - start


def run_command(reference: Labels, detected: Labels) -> tuple[float, list[float]]:
    """The same, with the reading of both tables."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as output:
        paths = [Path(folder, "reference.tsv"), Path(folder, "detected.tsv")]
        write_labels(paths[0], reference)
        write_labels(paths[1], detected)
        start = time.process_time()
        kae(["score", *map(str, paths), "--json"])
        seconds = time.process_time() - start
    result = json.loads(output.getvalue())
    return seconds, [result[kind]["overall"][ratio] for kind in ("segment", "event") for ratio in ("f1", "error_rate")]


def run_sed_eval(reference: Labels, detected: Labels) -> tuple[float, list[float]]:
    """Segment and event scores only, of events that are already in its own containers."""
    with warnings.catch_warnings(action="ignore"):
        from dcase_util.containers import MetaDataContainer
        from sed_eval.sound_event import EventBasedMetrics, SegmentBasedMetrics

    peers = [SegmentBasedMetrics(CLASSES, 1.0), EventBasedMetrics(CLASSES, t_collar=0.2, percentage_of_length=0.5)]
    seconds = 0.0
    for name in reference:
        sides = [
            MetaDataContainer([{"onset": e.onset, "offset": e.offset, "event_label": e.label} for e in events])
            for events in (reference[name], detected[name])
        ]
        start = time.process_time()
        for peer in peers:
            peer.evaluate(*sides)
        seconds += time.process_time() - start
    results = [peer.results_overall_metrics() for peer in peers]
    return seconds, [result[ratio][ratio] for result in results for ratio in ("f_measure", "error_rate")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000, help="on each side")
    parser.add_argument("--per-recording", type=int, default=10, help="sed_eval's time grows with the square of this")
    args = parser.parse_args()
    sides = make_events(args.events, args.per_recording)
    library = time_library(*sides)
    (command, our_scores), (theirs, their_scores) = run_command(*sides), run_sed_eval(*sides)
    print(f"{args.events:,} events a side, {args.per_recording} a recording; seconds of CPU time")
    print(f"sed_eval, in memory       {theirs:6.2f}")
    print(f"kae, in memory            {library:6.2f}  {theirs / library:.1f} times as fast")
    print(f"kae score, from the files {command:6.2f}  {theirs / command:.1f} times as fast")
    if not all(map(math.isclose, our_scores, their_scores, strict=True)):
        raise SystemExit(f"the scores differ: {our_scores} and {their_scores}")
    print("F1 and error rate agree, by segment and by event")


if __name__ == "__main__":
    main()
