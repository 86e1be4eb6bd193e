import io
import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from kae import Clip, KaeError, load_classifier, storage, train_classifier
from kae.audio import write_audio
from kae.classification.examples import PIECE, ClipFeatures, pieces
from kae.classification.features import FEATURE_SETS, FRAMES, RATE, STREAM_WIDTHS, clip_frames
from kae.classification.rules import KINDS
from kae.training import classifier as training

LABELS = ["clicks", "hiss", "whistle"]
STORED = Path(__file__).with_name("stored")  # an ebw-svm of the `clips` fixture, in format 1


@pytest.mark.parametrize("features", FEATURE_SETS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_learns_and_comes_back_from_disk(kind, features, clips, sound, tmp_path):
    trained = train_classifier(clips, kind, features=features, reject_unknown=features == "perceptual")
    trained.save(tmp_path / "model")
    loaded = pickle.loads(pickle.dumps(load_classifier(tmp_path / "model")))  # as for a cluster job
    for label in LABELS:
        event = loaded.classify(sound(label, 99), RATE)
        assert (event.label, event.offset) == (label, 0.8)
        assert 0.5 < event.confidence <= 1
        assert event.confidence == pytest.approx(trained.classify(sound(label, 99), RATE).confidence, abs=1e-4)


def test_with_no_kind_the_best_on_held_out_clips_is_taken(clips):
    # With labels that mean nothing, the kinds differ, and none may look good.
    shuffled = [replace(clip, label="ab"[index % 2]) for index, clip in enumerate(clips)]
    facts = train_classifier(shuffled, reject_unknown=False).facts
    assert tuple(facts.held_out_accuracy) == KINDS
    assert min(facts.held_out_accuracy.values()) < facts.held_out_accuracy[facts.rule] < 0.9
    assert facts.held_out_accuracy[facts.rule] == max(facts.held_out_accuracy.values())


def test_a_d_for_each_class_is_taken_only_where_it_helps():
    scores = np.array([[[2, 1], [2, 3]], [[2, 1], [2, 3]], [[1, 1.5], [0, 0]], [[2.5, 1], [0.5, 0]]])
    classes = np.array([0, 0, 1, 1])
    assert training.choose_dampings(scores, classes, per_class=False).tolist() == [0, 0]
    assert training.choose_dampings(scores, classes, per_class=True).tolist() == [1, 0]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=40))
def test_folds_hold_whole_sources_and_leave_every_class_a_clip(pairs):
    labels, sources = np.array(pairs).T
    classes = np.unique(labels, return_inverse=True)[1]
    folds = training._held_out(classes, sources)
    assert np.max(sum(folds)) <= 1
    for held in folds:
        assert set(classes[~held]) == set(classes)
        assert not set(sources[held]) & set(sources[~held])


@pytest.mark.parametrize("kind", [*KINDS, None])
def test_one_clip_of_each_class_is_enough(kind, clips, caplog):
    classifier = train_classifier(clips[::4], kind, reject_unknown=kind is None)  # all kinds get the same gate
    assert "untested" in caplog.text
    assert [classifier.classify(clip.samples, RATE).label for clip in clips[::4]] == LABELS


@pytest.mark.parametrize("kind", KINDS)
def test_identical_clips_with_constant_features_give_a_finite_doubt(kind, tmp_path):
    blip = np.array([0.5, -0.5], np.float32)
    train_classifier([Clip(blip, label, "", "") for label in "aabb"], kind).save(tmp_path / "model")
    assert load_classifier(tmp_path / "model").classify(blip, RATE).confidence == pytest.approx(0.5, abs=0.01)


def test_silent_clips_are_reported(clips, caplog):
    silent = Clip(np.zeros(900, np.float32), "hiss", "s", "quiet.wav")
    classifier = train_classifier([*clips, silent], "gmm")
    assert "quiet.wav: is digital silence" in caplog.text
    assert classifier.classify(silent.samples, RATE).label == "silence"
    with pytest.raises(KaeError, match="hush: has only digital silence"):
        train_classifier([*clips, replace(silent, label="hush")], "gmm")


def test_unusable_data_and_wrong_calls_are_refused(clips, monkeypatch):
    for data in ([], clips[:4]):
        with pytest.raises(KaeError, match="2 to 1000 classes"):
            train_classifier(data, "svm")
    with pytest.raises(KaeError, match="bad: a clip's samples must be mono and finite"):
        train_classifier([Clip(np.array([0, np.nan]), "a", "", "bad")], "svm")
    with pytest.raises(KaeError, match="nearest is 'ebw-svm'"):
        train_classifier(clips, "ebwsvm")
    with pytest.raises(KaeError, match="is for ebw-f"):
        train_classifier(clips, "svm", per_class_d=True)
    monkeypatch.setattr(training, "MAX_PIECES", 5)
    with pytest.raises(KaeError, match="limit of 5 clips"):
        train_classifier(clips, "svm")


@pytest.mark.parametrize("features", FEATURE_SETS)
@given(length=st.integers(2, 3000), level=st.sampled_from([1e-30, 1e-6, 1, 3e4]), spike=st.booleans())
def test_features_are_finite_for_any_clip(features, length, level, spike):
    samples = np.random.default_rng(length).normal(size=length) * (np.arange(length) == 0 if spike else 1)
    frames = clip_frames((samples * level).astype(np.float32), features)
    assert frames.shape == (FRAMES, sum(STREAM_WIDTHS[features]))
    assert np.isfinite(frames).all()


def test_a_file_object_is_classified_without_its_technical_channel(sound):
    classifier, file = load_classifier(STORED), io.BytesIO()
    samples = np.tile(sound("clicks", 50), 2)
    soundfile.write(file, np.stack([np.sin(np.arange(len(samples))), samples], axis=1), RATE, "FLOAT", format="WAV")
    file.seek(0)
    assert classifier.classify(file) == classifier.classify(samples.astype(np.float32), RATE)


def test_loudness_offset_and_padding_change_no_answer(sound):
    classifier, samples = load_classifier(STORED), sound("clicks", 50)
    plain = classifier.classify(samples, RATE)
    for changed in (samples * 1e-4, samples + 0.3, np.pad(samples, 2 * RATE), np.pad(samples, 42 * RATE)):
        event = classifier.classify(changed, RATE)
        assert (event.label, event.confidence) == ("clicks", pytest.approx(plain.confidence, abs=0.1))


def test_long_audio_is_cut_alike_however_it_arrives(sound):
    samples = sound("hiss", 0, seconds=34)
    for blocks in ([samples], np.array_split(samples, 77)):
        assert [len(piece) for piece in pieces(blocks)] == [PIECE, PIECE, 14 * RATE]


def test_a_classifier_stored_in_format_1_gives_the_scores_it_gave(sound):
    mixed = ClipFeatures.of(sound("clicks", 7) + sound("whistle", 7) / 20, "perceptual", None)
    assert load_classifier(STORED).rule.scores(mixed)[0, 0] == pytest.approx([-0.25, -0.449, -0.348], abs=0.002)


def test_the_command_needs_no_scikit_learn(sound, tmp_path):
    for label in LABELS:
        write_audio(tmp_path / f"{label}.wav", sound(label, 7), RATE)
    program = "import sys; from kae.cli import main; sys.modules['sklearn'] = None; sys.exit(main())"
    words = [sys.executable, "-c", program, "classify", "--model", STORED, tmp_path, "--nj", "1"]
    header, *rows = (line.split("\t") for line in subprocess.check_output(words, text=True).splitlines())
    assert header == ["filename", "event_label", "confidence"]
    assert [label for _, label, _ in rows] == LABELS


def test_info_describes_a_classifier(kae):
    facts = json.loads(kae("info", "--model", STORED, "--json")[1])
    assert (facts["sounds"], facts["gaussians"], facts["format_version"]) == (LABELS, 18, 1)


@pytest.mark.parametrize(
    "change",
    [{"labels": ["a", "b"]}, {"labels": ["a", "a", "b"]}, {"sharpness": -1}, {"features": "mfcc"}, {"rule": "svm"},
     {"rule": "ebw-f"}, {"rule": "net-svm"}, {"rule": "tree"}],
)  # fmt: skip
def test_a_damaged_header_is_refused(change, kae, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "model")
    header = storage.read_header(folder)
    header["classifier"] |= change
    (folder / storage.HEADER).write_text(json.dumps(header))
    status, _, messages = kae("classify", "--model", folder, "a.wav")
    assert (status, messages.count("\n")) == (1, 1)
    assert "damaged model" in messages


def test_any_array_of_the_wrong_shape_is_refused(tmp_path):
    with storage.load(STORED, "classifier") as stored:
        pass
    for name in [name for name in stored.arrays if not name.startswith("stream") or name.startswith("stream0")]:
        for wrong in (stored.arrays[name][:1, ..., None], stored.arrays[name][..., 1:]):
            storage.save(tmp_path / "m", "classifier", replace(stored, arrays={**stored.arrays, name: wrong}))
            with pytest.raises(KaeError, match="damaged model"):
                load_classifier(tmp_path / "m")
