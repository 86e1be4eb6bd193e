"""The model in the package. `egs/sounds/evaluate.py` and `egs/effects/evaluate.py` measure it in full."""

import numpy as np
import pytest

from kae import ContextFinder, Detector
from kae.audio import read_audio
from kae.labels import read_labels
from kae.model.folder import SHIPPED
from kae.scoring import context_scores, frame_scores

RATE = 16000
TURNS = 2 * np.pi * np.arange(6 * RATE) / RATE
STEADY = {
    "silence": 0 * TURNS,
    "hum": np.sin(50 * TURNS) + np.sin(100 * TURNS) / 2 + np.sin(150 * TURNS) / 3,
    "white noise": np.random.default_rng(0).standard_normal(len(TURNS)),
    "tone": np.sin(1000 * TURNS),
}


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture(scope="module")
def key_detector(detector):
    return Detector(detector.model, labels="key")


def test_it_is_small_and_knows_its_sounds(detector):
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 8_000_000
    assert (len(detector.model.effects), len(detector.model.families["key"])) == (54, 10)
    assert {"alarm", "baby_cry", "bird", "dog", "engine", "glass", "water"} < set(detector.model.reported)
    assert len(detector.model.reported) >= 25
    assert set(detector.model.names) - set(detector.model.effects) == {"speech", "music", "noise"}


@pytest.mark.parametrize("silence", [0, RATE])
@pytest.mark.parametrize("name", STEADY)
def test_steady_signals_hold_no_events(detector, name, silence):
    assert detector.detect(np.pad(0.1 * STEADY[name], silence), RATE) == []


@pytest.mark.parametrize("level", [0.3, 0.0003])
def test_it_finds_a_siren_over_noise_at_any_level(detector, level):
    wail = np.sin(1000 * TURNS + 900 * np.sin(TURNS / 3))
    samples = np.pad(wail, 5 * RATE) + 0.1 * np.random.default_rng(0).standard_normal(16 * RATE)
    (event,) = detector.detect(level * samples, RATE)
    assert (event.label, event.onset, event.offset) == ("siren", pytest.approx(5, abs=0.3), pytest.approx(11, abs=0.3))


def test_it_keeps_its_published_accuracy_on_the_test_streams(key_detector, shared):
    folder = shared / "corpus/effects/streams/test"
    detected = {path.name: key_detector.detect(path, threads=1) for path in folder.glob("*.ogg")}
    assert frame_scores(read_labels(folder / "events.tsv"), detected).macro.f1 > 0.756 - 0.02


def test_it_keeps_its_published_accuracy_on_contexts(detector, shared):
    folder, finder = shared / "corpus/effects/streams/test", ContextFinder(detector)
    found = {path.name: finder.detect(path, threads=1) for path in folder.glob("*.ogg")}
    assert context_scores(read_labels(folder / "contexts.tsv"), found, resamples=0).macro.f1 > 0.790 - 0.02


def test_it_keeps_its_published_accuracy_on_lone_clips(key_detector, shared):
    shares = []
    for label in key_detector.model.families["key"]:
        found = [
            key_detector.detect(path, threads=1) for path in (shared / "corpus/effects/clips/test" / label).iterdir()
        ]
        shares.append(np.mean([bool(own) and max(own, key=lambda e: e.duration).label == label for own in found]))
    assert np.mean(shares) > 0.795 - 0.02


def test_it_keeps_its_published_rate_of_false_alarms(detector, shared):
    clips = shared / "corpus/effects/clips/test"
    paths = [*clips.glob("speech/*"), *clips.glob("music/*"), *clips.glob("noise/*ambience_*")]
    found, key = [detector.detect(path, threads=1) for path in paths], detector.model.families["key"]
    called = sum(event.duration for events in found for event in events if event.label in key)
    assert called / sum(events.timeline.duration for events in found) < 0.005
    beds = [events for path, events in zip(paths, found, strict=True) if path.parent.name != "noise"]
    assert sum(event.duration for events in beds for event in events) / sum(e.timeline.duration for e in beds) < 0.02


def test_a_sound_that_lasts_is_one_event(detector, shared):
    samples = read_audio(min(shared.glob("corpus/effects/clips/train/applause/esc50*")), RATE)
    (event,) = detector.detect(np.tile(samples, 8), RATE)
    assert (event.label, event.duration) == ("applause", pytest.approx(40, abs=1))
