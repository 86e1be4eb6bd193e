"""The models `wide` and `yamnet`. `egs/sounds/evaluate.py` measures them in full."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import kae as api
from kae.audio import read_audio, write_audio
from kae.detection.windows import score_blocks
from kae.model.folder import NAMED

RATE = 16000
pytestmark = pytest.mark.usefixtures("fetched")


@pytest.fixture(scope="module", params=NAMED)
def detector(request, fetched):
    return api.Detector(request.param)


@pytest.fixture(scope="module")
def film(shared):
    return read_audio(shared / "corpus/effects/streams/train/train00.ogg", RATE, 20, 70)


@pytest.fixture(scope="module")
def bark(shared):
    return shared / "corpus/esc50/audio/1-30226-A-0.ogg"


def spans(events):
    return sorted((event.onset, event.offset, event.label) for event in events)


def test_an_index_of_an_earlier_release_is_updated_by_the_models_name(bark, tmp_path):
    wide, folder = api.load_model("wide"), tmp_path / "index"
    earlier = replace(wide, sounds=tuple(replace(sound, bias=sound.bias + 1) for sound in wide.sounds))
    api.build_index(bark, folder, earlier)
    api.build_index(bark, folder, "wide")
    assert api.Index(folder).is_of(earlier)
    for other in (wide, "yamnet"):
        with pytest.raises(api.KaeError, match="another model"):
            api.build_index(bark, folder, other)


def test_the_level_does_not_matter(detector, film):
    assert spans(detector.detect(film / 32, RATE)) == spans(detector.detect(film, RATE)) != []
    assert np.array_equal(detector.score(film / 16), detector.score(film))  # at this factor, rounding is the same too
    assert detector.detect(np.zeros(3 * RATE), RATE) == []


def test_the_scores_are_the_same_however_the_audio_is_cut(detector, film, monkeypatch):
    stream, scorer = detector.stream(RATE), detector.scorer
    live = [event for block in np.array_split(film, 11) for event in stream.push(block)] + stream.finish()
    assert spans(live) == spans(detector.detect(film, RATE))
    monkeypatch.setattr("kae.detection.windows.WINDOW_FRAMES", 101)
    in_blocks = np.concatenate(list(score_blocks(scorer, scorer.features(film))))
    np.testing.assert_allclose(in_blocks, detector.score(film), atol=0.02)


def test_any_class_of_audioset_is_reported_on_request_and_changes_nothing_else(detector, bark):
    asked = api.Detector(detector.model, labels=["Animal", "animals", "gunshot_gunfire"])
    found = pickle.loads(pickle.dumps(asked)).detect(bark)
    assert {"animal", "dog"} <= {event.label for event in found} <= {"animal", *detector.model.families["animals"]}
    assert [e for e in found if e.label == "dog"] == [e for e in detector.detect(bark) if e.label == "dog"]


def test_info_lists_the_sounds_the_classes_and_the_licence(kae):
    for name in NAMED:
        facts = json.loads(kae("info", "--model", name, "--json")[1])
        assert (len(facts["effects"]), facts["non_commercial"]) == (54, name == "wide")
        assert "gunshot_gunfire" in facts["further_classes"] and "dog" not in facts["further_classes"]
    assert len(set(api.load_model("yamnet").scorer.encoder.hearing.classes)) == 521


def test_yamnet_holds_nothing_that_was_learnt_but_thresholds():
    model = api.load_model("yamnet")
    assert not (model.scorer.encoder.network or any(model.scorer.encoder.readout.correction.tobytes()))
    assert not any(array.any() for array in model.contexts.arrays.values())


def test_the_shipped_model_points_to_them(kae, bark):
    status, _, messages = kae("detect", bark, "--labels", "gunshot_gunfire")
    assert (status, "--model wide" in messages) == (2, True)
    assert "wide" not in kae("detect", bark, "--labels", "gunshot_gunfir")[2]


def test_a_folder_of_the_same_name_wins(kae, toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "not a kae model" in kae("detect", "--model", "./wide", toy.wav)[2]
    (tmp_path / "wide").symlink_to(toy.folder)
    assert "beep" in kae("detect", "--model", "wide", toy.wav)[1]
    assert api.load_model("wide").effects == toy.model.effects


def test_both_name_the_scene_of_gunfire(detector, shared):
    shots = sorted(shared.glob("corpus/effects/clips/train/gun_shot/us8k*"))[:4]
    samples = np.concatenate([np.pad(read_audio(path, RATE), RATE) for path in shots])
    assert [context.label for context in api.ContextFinder(detector).detect(samples, RATE)] == ["fight"]


@pytest.mark.slow
def test_a_sound_added_to_yamnet_is_free_for_commercial_use_and_needs_no_cache(archive, bark, tmp_path, monkeypatch):
    api.save_model(api.add_sound("yamnet", "warble", archive / "warble.wav"), tmp_path / "model")
    monkeypatch.setenv("KAE_CACHE", str(tmp_path / "empty"))
    detector = api.Detector(tmp_path / "model", labels=["warble", "animal"])
    assert not detector.model.non_commercial
    assert [round(e.onset) for e in detector.detect(archive / "tapes/a.wav") if e.label == "warble"] == [3, 14]
    assert {event.label for event in detector.detect(bark)} == {"animal"}


@pytest.mark.slow
def test_a_detector_and_a_classifier_are_trained_on_yamnet(kae, archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for label, onset in (("warble", 3), ("rasp", 9)):
        for name in "ab":
            write_audio(
                tmp_path / f"clips/{label}/{name}.wav",
                read_audio(archive / f"tapes/{name}.wav", RATE, onset, onset + 1),
                RATE,
            )
    (tmp_path / "quick.toml").write_text("[augmentation]\nminutes = 1.5\n[mlp]\nvariants = 1\nframes = 5000\n")
    for words in (["-o", "detector", "--steps", 200, "--settings", "quick.toml"], ["-o", "classifier", "--classifier"]):
        status, _, messages = kae("train", "clips", "--encoder", "yamnet", "--nj", 1, *words)
        assert (status, "non-commercial" in messages) == (0, False)
    monkeypatch.setenv("KAE_CACHE", str(tmp_path / "empty"))
    found = api.Detector("detector").detect(archive / "tapes/deep/<b>c.flac")
    assert [(int(e.onset + e.offset) // 2, e.label) for e in found] == [(3, "warble"), (9, "rasp"), (14, "warble")]
    assert api.load_classifier("classifier").classify(archive / "rasp.wav").label == "rasp"
