import errno
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kae
from kae import storage
from kae.audio import read_audio, write_audio
from kae.jobs import Runner
from kae.jobs.scratch import scratch_folder
from kae.labels import write_labels
from kae.training import sets, trainers

ALONE = Runner(jobs=1)


def test_it_finds_its_sounds_at_their_times_and_nothing_in_silence(toys, trained):
    samples, truth = toys.scene(["rise", "beep", "beep"], 7)
    detector = kae.Detector(trained.model)
    found = detector.detect(samples, toys.rate)
    assert [event.label for event in found] == [event.label for event in truth]
    assert np.allclose(*([(e.onset, e.offset) for e in own] for own in (found, truth)), atol=0.13)
    assert trained.held_out
    assert detector.detect(np.zeros(3 * toys.rate), toys.rate) == []


def test_the_api_trains_the_same_model_on_threads_and_never_forks(toys, scenes, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"))
    kae.train(scenes, tmp_path / "a", acoustic=trained.model.scorer.kind, settings=toys.quick, runner=Runner(jobs=3))
    kae.save_model(trained.model, tmp_path / "b")
    assert storage.read_header(tmp_path / "a") == storage.read_header(tmp_path / "b")


def test_a_sound_that_repeats_without_a_pause_is_counted_live_and_in_files(toys, tmp_path):
    truth = {}
    for index in range(3):
        samples, truth[f"{index}.wav"] = toys.scene(["rise"] * 8, index, pause=0)
        write_audio(tmp_path / f"{index}.wav", samples, toys.rate)
    write_labels(tmp_path / "events.tsv", truth)
    detector = kae.Detector(kae.train(tmp_path, settings=toys.quick | {"development": {"share": 0}}).model)
    samples, stream = toys.scene(["rise"] * 5, 9, pause=0)[0], detector.stream(toys.rate)
    live = [event for block in np.array_split(samples, 20) for event in stream.push(block)] + stream.finish()
    assert len(live) == 5
    assert [e.onset for e in live] == [e.onset for e in detector.detect(samples, toys.rate)]


def test_one_clip_of_one_sound_and_no_background_trains_with_warnings(toys, tmp_path, kae, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(sets, "STAND_INS", [(make, 2, sound) for make, _, sound in sets.STAND_INS[:2]])
    label, data, model = "=SUM(A1) <b> 'é' $x", tmp_path / "-my [sounds]", tmp_path / "a model"
    (toys.write_clips(data, ["rise"], 1) / "rise").rename(data / label)
    (tmp_path / "quick.toml").write_text("[augmentation]\nminutes = 1\n[mlp]\nvariants = 1\nperceptron.hidden = [24]")
    status, out, err = kae(
        "train", data, "-o", model, "--steps", 200, "--hop", 0.016, "--settings", tmp_path / "quick.toml"
    )
    assert status == 0
    assert "only one example" in err
    assert "one sound alone" in err
    assert "the training data itself" in out
    assert json.loads(kae("info", "--model", model, "--json")[1])["sounds"] == [label, "background"]
    assert toys.heard(model, ["rise"]) == [label]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["-my [sounds]", "a model", "quick.toml"]


@pytest.mark.parametrize("saves_that_succeed", [1, 2, 3])
@pytest.mark.parametrize("trained", ["mlp"], indirect=True)
def test_after_a_full_disk_a_rerun_does_only_the_rest(toys, scenes, trained, tmp_path, monkeypatch, saves_that_succeed):
    kae.save_model(trained.model, tmp_path / "undisturbed")
    save, learn, saves, lessons = np.savez, trainers.train_perceptron, [], []

    def filling(*args, **options):
        saves.append(save(*args, **options))
        if len(saves) == saves_that_succeed + 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", filling)
    with pytest.raises(OSError, match="No space"):
        kae.train(scenes, tmp_path / "model", settings=toys.quick, runner=ALONE)
    assert not (tmp_path / "model").exists()
    monkeypatch.setattr(trainers, "train_perceptron", lambda *args: lessons.append(1) or learn(*args))
    kae.train(scenes, tmp_path / "model", settings=toys.quick, runner=ALONE)
    assert len(lessons) == (saves_that_succeed < 3)
    assert storage.read_header(tmp_path / "model") == storage.read_header(tmp_path / "undisturbed")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "undisturbed"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--hop", -1], "hop"),
        (["--hop", "nan"], "expected a number"),
        (["--rate", 0], "rate"),
        (["--rate", 10**9], "rate"),
        (["--hold-out", 1], "share"),
        (["--states", 0], "states"),
        (["--seed", -1], "seed: expected a whole number >= 0"),
        (["--min-duration", -1], "min_durations.beep: expected a number >= 0"),
        (["--background", "beep,rise"], "no sound to detect"),
        (["--classifier", "--rate", 8000], "chooses its own"),
        (["--model", "other"], "kae add"),
    ],
)
def test_wrong_options_are_named_before_training(kae, scenes, tmp_path, words, complaint):
    status, _, err = kae("train", scenes, "-o", tmp_path / "model", "--nj", 1, *words)
    assert status
    assert complaint in err.splitlines()[-1]
    assert "Training" not in err


def test_the_output_never_replaces_the_data_or_meets_another_run(kae, scenes, tmp_path):
    for output in (scenes, scenes / "events.tsv"):
        assert kae("train", scenes, "-o", output)[0] == 2
    assert (scenes / "events.tsv").is_file()
    with scratch_folder(tmp_path / ".training.model", "other"):
        assert "another run" in kae("train", scenes, "-o", tmp_path / "model")[2]


@pytest.mark.slow
def test_the_custom_recipe_trains_the_same_model(root, scenes, kae, tmp_path):
    egs, settings = tmp_path / "custom", tmp_path / "custom/conf/settings.toml"
    shutil.copytree(root / "egs/custom", egs)
    settings.write_text("[mlp]\nvariants = 2\nperceptron = {hidden = [8], steps = 30}\n[tuning.mlp]\nrounds = 0\n")
    words = ["--egs", egs, "--corpus", scenes, "--work", tmp_path / "work", "--acoustic", "mlp", "--stop-stage", "3"]
    subprocess.run([root / "run.sh", *words], env=os.environ | {"KAE_PYTHON": sys.executable}, check=True)
    assert kae("train", scenes, "-o", tmp_path / "model", "--settings", settings, "--nj", 1)[0] == 0
    by_recipe, by_command = (storage.read_header(tmp_path / name) for name in ("work/mlp/model", "model"))
    assert by_recipe | {"name": ""} == by_command | {"name": ""}


@pytest.fixture(scope="module")
def without_background(shared, tmp_path_factory):
    """A detector of laughter and coughs that was trained with no background."""
    folder = tmp_path_factory.mktemp("voices")
    for label in ("laughter", "cough"):
        (folder / label).symlink_to(shared / "corpus/office/clips/train" / label)
    return kae.Detector(kae.train(folder, runner=ALONE).model)


@pytest.mark.slow
def test_without_a_background_telephone_and_radio_speech_is_no_target(shared, without_background):
    paths = sorted((shared / "corpus/effects/clips/train/speech").iterdir())[:6]
    speech = np.concatenate([read_audio(path, 16000, end=5) for path in paths])
    assert sum(event.duration for event in without_background.detect(speech, 16000)) < 0.6


@pytest.mark.slow
def test_without_a_background_real_speech_is_no_target(shared, without_background):
    detector, clips = without_background, shared / "corpus/effects/clips/train/speech"
    paths = sorted(clips.iterdir())  # the first six are telephone and radio speech, the hardest
    speech = np.concatenate([read_audio(path, 16000, end=5) for path in paths[:6] + paths[10::5]])
    assert sum(event.duration for event in detector.detect(speech, 16000)) < 0.005 * len(speech) / 16000
    samples, stream = (
        read_audio(min((shared / "corpus/office/clips/train/cough").iterdir()), 16000),
        detector.stream(16000),
    )
    samples = np.concatenate([speech, samples / np.abs(samples).max() / 2])
    live = [event for block in np.array_split(samples, 7) for event in stream.push(block)] + stream.finish()
    assert live
    assert [(e.onset, e.offset, e.label) for e in live] == [
        (e.onset, e.offset, e.label) for e in detector.detect(samples, 16000)
    ]


def test_no_sound_is_dropped_from_soundtracks_that_are_too_short(toys, scenes):
    mixing = {"augmentation": {"minutes": 0.2, "mix": {"clips_per_scene": [1, 1]}}, "development": {"share": 0}}
    with pytest.raises(kae.KaeError, match="too short to hold"):
        kae.train(scenes, acoustic="gmm", settings=toys.quick | mixing, runner=ALONE)


@pytest.mark.slow
def test_unknown_sounds_get_no_event_and_no_class(shared, without_background):
    office, animals = shared / "corpus/office/clips/train", sorted(shared.glob("corpus/esc50/audio/3-*-[0-7].ogg"))[::3]
    assert sum(bool(without_background.detect(path)) for path in animals) < len(animals) / 10
    paths = [path for sound in ("doorslam", "keys") for path in sorted((office / sound).iterdir())]
    clips = (kae.Clip(read_audio(path, 16000), path.parent.name, path.name, path.name) for path in paths[::2])
    classifier = kae.train_classifier(clips, "net-svm")
    assert sum(classifier.classify(path).label != "unknown" for path in animals) < len(animals) / 10
    assert np.mean([classifier.classify(path).label == path.parent.name for path in paths[1::2]]) > 0.9
