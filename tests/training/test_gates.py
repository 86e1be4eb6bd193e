from dataclasses import replace

import numpy as np
import pytest

import kae
from kae.audio import read_audio
from kae.encoders.perceptron import Perceptron
from kae.jobs import Runner
from kae.model.folder import COMMERCIAL, foundation
from kae.scorers.gated import Gate

RATE = 16000


def constant_gate(log_odds, *sounds):
    encoder = foundation(COMMERCIAL).encoder
    layers = np.zeros((encoder.width + 1, 1), np.float32), np.array([[0, 0], [0, log_odds]], np.float32)
    return Gate(encoder, Perceptron(layers), sounds)


def spans(model, toy):
    return [(event.onset, event.offset, event.label) for event in kae.Detector(model).detect(toy.wav)]


def test_a_sure_gate_changes_nothing_and_a_closed_one_only_its_own_sounds(toy):
    assert spans(replace(toy.model, gates=(constant_gate(100, "beep", "hiss"),)), toy) == spans(toy.model, toy)
    closed = replace(toy.model, gates=(constant_gate(-1, "beep"), constant_gate(100, "hiss")))
    assert {label for *_, label in spans(closed, toy)} == {"hiss"}
    assert spans(replace(toy.model, gates=(constant_gate(-1, "beep"), constant_gate(-1, "hiss"))), toy) == []


def test_gates_are_stored_with_one_copy_of_their_encoder(toy, tmp_path):
    model = replace(toy.model, gates=(constant_gate(-1, "beep"), constant_gate(3, "hiss")))
    kae.save_model(model, tmp_path)
    assert len(list(tmp_path.glob("*.onnx"))) == 1
    assert spans(tmp_path, toy) == spans(model, toy) != spans(toy.model, toy)


@pytest.fixture(scope="module")
def animals(shared):
    return sorted(shared.glob("corpus/esc50/audio/3-*-[0-7].ogg"))[::2]


def test_mixtures_ignore_unknown_sounds_and_stay_free_for_commercial_use(shared, animals, tmp_path):
    office = shared / "corpus/office/clips"
    for sound in ("keys", "phone"):
        (tmp_path / sound).symlink_to(office / "train" / sound)
    settings = {"development": {"share": 0}, "augmentation": {"minutes": 3}}
    model = kae.train(tmp_path, acoustic="gmm", settings=settings, runner=Runner(jobs=1)).model
    gated, ungated = (kae.Detector(own) for own in (model, replace(model, gates=())))
    assert not model.non_commercial
    assert sum(bool(gated.detect(path)) for path in animals) < len(animals) / 10
    assert sum(bool(ungated.detect(path)) for path in animals) > len(animals) / 2
    samples = np.concatenate([read_audio(path, RATE) for path in sorted((office / "train/phone").iterdir())[:4]])
    stream = gated.stream(RATE)
    live = [event for block in np.array_split(samples, 9) for event in stream.push(block)] + stream.finish()
    assert [(e.onset, e.offset, e.label) for e in live] == [
        (e.onset, e.offset, e.label) for e in gated.detect(samples, RATE)
    ]
    assert "phone" in {event.label for event in live}


def test_a_sound_that_is_added_to_a_small_model_gets_a_gate_of_its_own(shared, toy):
    def share_with_dog(paths):
        return np.mean(["dog" in {event.label for event in detector.detect(path)} for path in paths])

    clips = shared / "corpus/esc50/audio"
    model = kae.add_sound(toy.model, "dog", sorted(clips.glob("[12]-*-0.ogg")))
    detector = kae.Detector(model)
    assert share_with_dog(clips.glob("3-*-0.ogg")) > 0.7
    assert share_with_dog(sorted(clips.glob("3-*-[14][0-9].ogg"))[::4]) < 0.1
    again = kae.add_sound(kae.remove_sound(model, "dog"), "dog", sorted(clips.glob("1-*-0.ogg")))
    assert [gate.sounds for gate in again.gates] == [("dog",)]
