"""Channels, bands, file objects and threads, as the analysers meet them."""

import io
import threading
import time

import numpy as np
import pytest
import soundfile

from kae import ContextFinder, Detector, Segmenter
from kae.audio import Conditioner
from kae.audio.blocks import check_band
from kae.detection import windows
from kae.detection.parts import PartScorer
from kae.detection.windows import Window, Windows, in_order
from kae.errors import UsageError


def spans(events):
    return [(event.label, event.onset, event.offset) for event in events]


def near(events):
    return [(label, pytest.approx(on, abs=0.15), pytest.approx(off, abs=0.15)) for label, on, off in spans(events)]


@pytest.fixture
def rumble(toy):
    """The toy's background, without its effects."""
    return np.convolve(np.random.default_rng(9).normal(0, 0.003, 14 * toy.RATE), np.ones(20), "same")


def test_effects_in_different_channels_are_all_found(toy, rumble):
    early = np.arange(len(rumble)) < 8.5 * toy.RATE
    samples = np.stack([np.where(early, toy.audio(1), rumble), 0 * rumble, np.where(early, rumble, toy.audio(2))], 1)
    detector = Detector(toy.model)
    assert spans(detector.detect(samples, toy.RATE)) == near(toy.EVENTS)
    assert spans(detector.detect(samples, toy.RATE, channel=2)) == near(toy.EVENTS[3:])


def test_a_loud_channel_hides_nothing_in_a_quiet_one():
    seconds = np.arange(8 * 16000) / 16000
    phase = 2 * np.pi * np.cumsum(1000 + 350 * np.sin(2 * np.pi * 0.4 * seconds)) / 16000
    rng = np.random.default_rng(0)
    siren = 0.003 * (np.sin(phase) + 0.3 * np.sin(3 * phase)) + rng.normal(0, 1e-4, len(phase))
    loud = np.convolve(rng.normal(0, 0.1, len(phase)), np.ones(6), "same")
    detector, samples = Detector(), np.stack([loud, siren], axis=1)
    assert "siren" not in [event.label for event in detector.detect(samples.mean(axis=1), 16000)]
    alone = detector.detect(siren, 16000)
    assert [event.label for event in alone] == ["siren"]
    assert spans(detector.detect(samples, 16000)) == near(alone)


@pytest.mark.parametrize("size", [777, 30000])
def test_live_input_and_threads_give_the_events_of_a_file(toy, rumble, size, monkeypatch):
    late = np.roll(toy.audio(1), 2 * toy.RATE) * (np.arange(len(rumble)) // toy.RATE % 5 > 1)
    samples, detector = np.stack([toy.audio(), late, 3 * rumble], axis=1), Detector(toy.model, backgrounds=True)
    expected, stream = detector.detect(samples, toy.RATE), detector.stream(toy.RATE)
    live = [event for start in range(0, len(samples), size) for event in stream.push(samples[start : start + size])]
    assert live + stream.finish() == expected
    monkeypatch.setattr(windows, "WINDOW_FRAMES", 137)
    assert detector.detect(samples, toy.RATE, threads=3) == expected


def test_stereo_costs_one_pass(toy, rumble, monkeypatch):
    detector, lengths = Detector(toy.model), []
    score = detector.score
    monkeypatch.setattr(detector, "score", lambda samples: lengths.append(len(samples)) or score(samples))
    detector.detect(np.stack([toy.audio() + 0.3 * rumble, 0.7 * toy.audio() - 0.3 * rumble], axis=1), toy.RATE)
    assert sum(lengths) == len(rumble)


def test_a_recording_may_change_its_number_of_channels(toy):
    detector, conditioner, samples = Detector(toy.model), Conditioner(toy.RATE, toy.RATE), toy.audio()
    first, middle, last = np.split(samples, [50000, 150000])
    blocks = [first, *conditioner.push(np.outer(middle, [0, 1, 0])), *conditioner.flush(), last]
    cut = Windows(detector.scorer.timing, live=False).over(blocks)
    scores = np.concatenate(list(in_order(PartScorer(toy.model, detector.score), cut)))
    assert spans(detector.decoder.decode(scores)) == near(toy.EVENTS)


def test_a_sound_of_a_lane_pays_half_the_handicap_in_a_quieter_part():
    model = Detector().model
    hop, siren = model.scorer.timing.hop, model.names.index("siren")
    window = Window(np.tile(np.float32([-9, 3]), (4 * hop, 1)), slice(0, 4), np.tile(np.float32([1, 0.1]), (4, 1)))
    scores = PartScorer(model, lambda samples: np.full((4, len(model.names)), samples[0]))(window)
    assert scores[:, siren] == pytest.approx(3 - 0.75 * np.log(2))
    assert np.all(scores[:, model.names.index("speech")] == -9)


def test_windows_of_many_channels_are_short(toy):
    conditioner = Conditioner(toy.RATE, toy.RATE)
    (step,) = conditioner.push(np.zeros((toy.RATE // 2, 16)))
    window = next(Windows(toy.model.scorer.timing, live=False).over([step] * 500))
    assert window.samples.nbytes < 64 << 20


def test_many_threads_hold_few_windows():
    threads = set()

    def compute(window):
        threads.add(threading.get_ident())
        time.sleep(0.01)
        return window.samples

    source = iter([Window(np.zeros(9), slice(None))] * 100)
    next(results := in_order(compute, source, threads=64))
    assert len(list(source)) == 100 - 7
    assert len(list(results)) == 6
    assert len(threads) <= 6


@pytest.mark.parametrize(
    ("source", "model", "warnings"),
    [(48000, 192000, 1), (48000, 96000, 1), (16000, 44100, 1), (44100, 48000, 0), (8000, 16000, 0), (96000, 16000, 0)],
)
def test_only_a_lack_of_band_is_warned_of(caplog, source, model, warnings):
    check_band("a.wav", source, model)
    assert len(caplog.messages) == warnings


def test_every_way_in_warns_once_of_a_missing_band(kae, toy, tmp_path, caplog):
    samples, detector = toy.audio()[::4], Detector(toy.model)
    soundfile.write(path := tmp_path / "low.wav", samples, 4000)
    for listen in (
        lambda: detector.detect(path),
        lambda: detector.detect(samples, 4000),
        lambda: detector.stream(4000),
    ):
        caplog.clear()
        listen()
        assert ["nothing above 2 kHz" in message for message in caplog.messages] == [True]
    status, _, messages = kae("detect", "--model", toy.folder, path)
    assert (status, messages.count("low.wav: at a sample rate of 4 kHz")) == (0, 1)


def test_file_objects_give_what_paths_give(toy):
    for analyse in (Detector(toy.model).detect, ContextFinder(uncategorised=True).detect, Segmenter().segment):
        with toy.wav.open("rb") as file:
            assert analyse(file) == analyse(io.BytesIO(toy.wav.read_bytes())) == analyse(toy.wav)
    with pytest.raises(UsageError, match="BytesIO"):
        Detector(toy.model).detect(toy.wav.read_bytes())
