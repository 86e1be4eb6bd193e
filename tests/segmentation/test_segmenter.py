import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter

from kae import Clip, Segmenter, train_classifier
from kae.audio import write_audio
from kae.labels import read_labels
from kae.scoring import boundary_scores
from kae.segmentation.changes import METHODS

RATE = 16000


def noise(seconds, level=0.003, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * RATE), np.float32) * level


def tone(seconds, pitch=700):
    return 0.3 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * RATE)) / RATE).astype(np.float32)


def scene():
    return np.concatenate([noise(2), tone(1.5) + noise(1.5), noise(2.5), np.zeros(2 * RATE, np.float32)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gain", [1e-4, 1, 100])
def test_segments_tile_the_audio_at_any_loudness(method, gain):
    segments = Segmenter(method).segment(scene() * gain, RATE)
    assert [segment.onset for segment in segments] == pytest.approx([0, 2, 3.5, 6], abs=0.03)
    assert all(earlier.offset == later.onset for earlier, later in pairwise(segments))
    assert segments[-1].offset == 8


@pytest.mark.parametrize("method", METHODS)
def test_steady_sounds_give_one_segment(method):
    white = noise(70)
    for samples in (white, lfilter([1], [1, -0.999], white), 0 * white, 0 * white + 0.4, tone(70, 50)):
        assert [(s.onset, s.offset) for s in Segmenter(method).segment(samples, RATE)] == [(0, 70)]


@pytest.mark.parametrize("length", [0, 1, 159, 160, 161, 6400, 22400])
def test_tiny_audio_is_one_segment(length):
    segments = Segmenter().segment(noise(2)[:length], RATE)
    assert [(s.onset, s.offset) for s in segments] == ([(0, length / RATE)] if length else [])


def test_a_bad_sample_spoils_nothing():
    samples = scene()
    samples[[100, 70000]] = np.nan, np.inf
    assert [s.onset for s in Segmenter().segment(samples, RATE)] == pytest.approx([0, 2, 3.5, 6], abs=0.03)


def test_more_sensitivity_cuts_more():
    samples = np.concatenate([noise(3, 0.001 * 10 ** (level / 20), level) for level in (0, 2, 8, 38)])
    assert [len(Segmenter(sensitivity=s).segment(samples, RATE)) for s in (0, 0.5, 0.9)] == [2, 3, 4]


@pytest.fixture(scope="module")
def classifier():
    clips = [Clip(noise(1, seed=n), "hiss", f"h{n}", "") for n in range(3)]
    clips += [Clip(tone(1, 600 + 90 * n) + noise(1), "tone", f"t{n}", "") for n in range(3)]
    return train_classifier(clips, "svm", features="mfcc")


def test_memory_does_not_grow_with_a_segment(classifier):
    def peak(minutes):
        samples = np.tile((noise(60) * 32768).astype(np.int16), minutes)
        tracemalloc.start()
        assert len(Segmenter(model=classifier).segment(samples, RATE)) == 1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20) < 1.3 * peak(7)


def test_the_command_writes_spans_labels_and_kaldi_segments(kae, tmp_path, classifier):
    path = tmp_path / "a scene.wav"
    write_audio(path, scene(), RATE)
    status, table, _ = kae("segment", path)
    assert (status, table.splitlines()[0], table.count("\n")) == (0, "filename\tonset\toffset", 5)
    assert [len(line.split()) for line in kae("segment", path, "--format", "segments")[1].splitlines()] == [4] * 4
    classifier.save(tmp_path / "model")
    assert kae("segment", path, "--model", tmp_path / "model", "-o", tmp_path / "out.tsv")[0] == 0
    assert [s.label for s in read_labels(tmp_path / "out.tsv")[str(path)]] == ["hiss", "tone", "hiss", "silence"]


@pytest.mark.parametrize("value", ["2", "-0.1", "nan"])
def test_a_sensitivity_out_of_range_is_a_wrong_call(kae, value):
    status, _, messages = kae("segment", "--sensitivity", value, "a.wav")
    assert status == 2
    assert "between 0 and 1" in messages


def test_the_default_threshold_carries_over_to_household_sounds(shared):
    folder = shared / "corpus/household"
    reference = read_labels(folder / "stream.txt")
    assert boundary_scores(reference, {"stream": Segmenter().segment(folder / "stream.wav")}).f1 > 0.8
