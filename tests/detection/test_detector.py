import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import kae as package
from kae import Detector
from kae.detection import windows
from kae.detection.windows import Windows, map_windows
from kae.errors import UsageError


def spans(events):
    return [
        (event.label, pytest.approx(event.onset, abs=0.1), pytest.approx(event.offset, abs=0.1)) for event in events
    ]


def plain(events):
    return [(event.label, event.onset, event.offset) for event in events]


def test_it_finds_the_events_in_a_file_and_in_arrays(toy):
    detector = Detector(toy.folder)
    stereo = np.stack([soxr.resample(toy.audio(), toy.RATE, 44100, "VHQ")] * 2, axis=1)
    for found in (detector.detect(toy.wav), detector.detect((toy.audio() * 32767).astype(np.int16), toy.RATE)):
        assert plain(found) == spans(toy.EVENTS)
        assert all(0.5 < event.confidence <= 1 and np.isfinite(event.log_prob) for event in found)
    assert [event.label for event in detector.detect(stereo, 44100)] == [event.label for event in toy.EVENTS]


@settings(max_examples=10)
@given(st.lists(st.integers(0, 14 * 16000), max_size=30))
def test_live_equals_file_however_the_audio_is_cut(toy, cuts):
    detector = Detector(toy.model, backgrounds=True)
    stream = detector.stream(toy.RATE)
    live = [event for block in np.split(toy.audio(), sorted(cuts)) for event in stream.push(block)] + stream.finish()
    assert live == detector.detect(toy.audio(), toy.RATE)


def test_live_events_come_soon_and_survive_a_reused_buffer(toy):
    stream, buffer, delays = Detector(toy.model).stream(toy.RATE), np.empty(1600, np.float32), []
    for index, block in enumerate(toy.audio().reshape(-1, 1600), 1):
        buffer[:] = block
        delays += [index / 10 - event.offset for event in stream.push(buffer)]
    assert len(delays) == len(toy.EVENTS)
    assert max(delays) < 1.5
    stream.finish()
    with pytest.raises(UsageError, match="finished"):
        stream.push(buffer)


@pytest.mark.parametrize("threads", [1, 3])
def test_windows_give_the_scores_of_the_whole(toy, monkeypatch, threads):
    monkeypatch.setattr(windows, "WINDOW_FRAMES", 37)
    detector, samples = Detector(toy.model), toy.audio()[:-100]
    cut = Windows(detector.scorer.timing, live=False).over(np.array_split(samples, 11))
    assert np.concatenate(list(map_windows(detector.score, cut, threads))) == pytest.approx(detector.score(samples))


def test_backgrounds_tile_the_recording_and_labels_filter(toy):
    samples = toy.audio()[:-77]
    events = Detector(toy.model, backgrounds=True).detect(samples, toy.RATE)
    assert [0, *(event.offset for event in events)] == [*(event.onset for event in events), len(samples) / toy.RATE]
    assert Detector(toy.model, labels=["HISS"]).detect(samples, toy.RATE) == [e for e in events if e.label == "hiss"]


@pytest.mark.parametrize("length", [0, 1, 100, 241])
def test_tiny_audio_has_times_inside_it(toy, length):
    events = Detector(toy.model, backgrounds=True).detect(toy.audio()[:length], toy.RATE)
    assert [event.offset for event in events][-1:] == ([length / toy.RATE] if length else [])


def test_sensitivity_trades_misses_for_false_alarms(toy):
    doubtful = np.tile([-1, -1, -50, -50, 0, 0], (300, 1)).astype(np.float32)
    found = [Detector(toy.model, sensitivity=value).decoder.decode(doubtful) for value in (0.5, 1.0)]
    assert [len(events) for events in found] == [0, 1]


def test_threads_share_a_detector_and_processes_reload_it(toy):
    detector = Detector(toy.folder, labels=["beep"])
    expected = [detector.detect(toy.audio(seed), toy.RATE) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda seed: detector.detect(toy.audio(seed), toy.RATE), range(6))) == expected
    assert pickle.loads(pickle.dumps(detector)).detect(toy.audio(), toy.RATE) == expected[0]


def test_memory_does_not_grow_with_the_recording(toy):
    stream, samples, held = Detector(toy.model).stream(toy.RATE), toy.audio(), []
    tracemalloc.start()
    for _ in range(40):
        stream.push(samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < held[4] + 100_000


def test_the_command_prints_the_table(toy, kae):
    status, out, _ = kae("detect", "--model", toy.folder, toy.wav)
    rows = [line.split("\t") for line in out.splitlines()]
    assert (status, rows[0]) == (0, ["filename", "onset", "offset", "event_label", "confidence"])
    assert [(label, float(onset), float(offset)) for _, onset, offset, label, _ in rows[1:]] == spans(toy.EVENTS)


def test_json_names_the_model_and_info_describes_it(toy, kae):
    facts = json.loads(kae("info", "--model", toy.folder, "--json")[1])
    assert (facts["sounds"][:2], facts["format_version"]) == (["beep", "hiss"], 2)
    assert (facts["states"], facts["gaussians"]) == (toy.model.scorer.columns, len(toy.model.scorer.bank.gaussians))
    assert (
        json.loads(kae("detect", "--model", toy.folder, toy.wav, "--format", "json")[1])["model"]["version"]
        == facts["version"]
    )
    assert "beep, hiss" in kae("info", "--model", toy.folder)[1]


@pytest.mark.parametrize(
    ("option", "message"), [(["--labels", "bep"], "nearest is 'beep'"), (["--sensitivity", "2"], "between 0 and 1")]
)
def test_a_wrong_call_exits_with_2(toy, kae, option, message):
    status, out, err = kae("detect", "--model", toy.folder, toy.wav, *option)
    assert (status, out) == (2, "")
    assert message in err


def test_every_public_name_loads():
    assert all(getattr(package, name) for name in package.__all__)


def test_confidence_and_log_prob_are_means_over_the_event(toy):
    scores = np.tile([-3.0, -9, -30, -12, -18, -40], (200, 1)).astype(np.float32)
    (event,) = Detector(toy.model).decoder.decode(scores)
    assert event.log_prob == pytest.approx(-3, abs=0.1)
    assert event.confidence == pytest.approx(softmax(toy.model.decoding.scale * np.array([-3, -12, -18]))[0], abs=1e-4)
