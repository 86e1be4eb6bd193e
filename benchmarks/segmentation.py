"""Segmentation beside ruptures on the same features, and the default threshold on other kinds of audio.

usage: python -m benchmarks.segmentation ../shared/corpus
"""

import argparse
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import ruptures
from papers.segmenters import SEARCHES, Search, folder_frames, search_seconds, segments
from threadpoolctl import threadpool_limits

from kae import Segmenter
from kae.arrays import Floats
from kae.audio import media_files, read_audio
from kae.labels import Labels, read_labels
from kae.scoring import boundary_scores, table_text
from kae.segmentation.changes import METHODS

# The peer's two settings are tuned on the training streams.
PENALTIES = (500, 1000, 1500, 2000, 3000, 4000, 6000)
LEAST_SIZES = (20, 40, 60)


def kernel_cpd(penalty: float, least_size: int, frames: Floats) -> list[int]:
    search = ruptures.KernelCPD("linear", min_size=least_size).fit(frames.astype(np.float64))
    return list(search.predict(pen=penalty)[:-1])


def beside_ruptures(streams: Path) -> str:
    train, test = (folder_frames(streams / name) for name in ("train", "test"))
    train_truth, test_truth = (read_labels(streams / name / "events.tsv") for name in ("train", "test"))
    peers = (partial(kernel_cpd, penalty, size) for penalty in PENALTIES for size in LEAST_SIZES)
    peer = max(peers, key=lambda search: boundary_scores(train_truth, segments(search, train)).f1)
    searches: dict[str, Search] = {"ruptures KernelCPD, penalty {}, min_size {}".format(*peer.args): peer, **SEARCHES}
    seconds = [search_seconds(search, test) for search in searches.values()]
    rows = [["office/streams/test", "F", "ms", "times as fast"]]
    for (name, search), own in zip(searches.items(), seconds, strict=True):
        f1 = boundary_scores(test_truth, segments(search, test)).f1
        rows.append([name, f"{f1:.3f}", f"{1000 * own:.1f}", f"{seconds[0] / own:.1f}"])
    return table_text(rows)


def segmented(segmenter: Segmenter, recordings: Mapping[str, Floats], gain: float = 1.0) -> Labels:
    return {name: segmenter.segment(samples * gain, segmenter.rate) for name, samples in recordings.items()}


def read_all(paths: Iterable[str]) -> dict[str, Floats]:
    return {path: read_audio(path, Segmenter.rate) for path in paths}


def household(folder: Path) -> str:
    recordings, truth = read_all([str(folder / "stream.wav")]), read_labels(folder / "stream.txt")
    rows = [["household/stream.wav", "F", "F at -60 dB", "F at +20 dB"]]
    for method in METHODS:
        found = (segmented(Segmenter(method), recordings, gain) for gain in (1, 0.001, 10))
        rows.append([method, *(f"{boundary_scores(truth, labels).f1:.3f}" for labels in found)])
    return table_text(rows)


def backgrounds(streams: Path) -> str:
    """Effects and pauses are changes too, though not in this table. So it gives recall, beside that of chance."""
    recordings, truth = read_all(media_files(streams)), read_labels(streams / "backgrounds.tsv")
    minutes = sum(map(len, recordings.values())) / Segmenter.rate / 60
    rows = [["effects/streams/test, backgrounds", "recall", "cuts a minute", "recall of as many even cuts"]]
    for sensitivity in (0.5, 0.25, 0):
        measure = boundary_scores(truth, segmented(Segmenter(sensitivity=sensitivity), recordings))
        rate = measure.detected / minutes
        rows.append(
            [f"ebw, sensitivity {sensitivity}", f"{measure.recall:.3f}", f"{rate:.1f}", f"{rate * 0.6 / 60:.3f}"]
        )
    return table_text(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds office, household and effects")
    corpus = parser.parse_args().corpus
    with threadpool_limits(1):
        print(beside_ruptures(corpus / "office/streams"))
        print(household(corpus / "household"))
        print(backgrounds(corpus / "effects/streams/test"))
