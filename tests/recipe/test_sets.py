"""The data directories that recipes write, and the reference that stage 5 scores against."""

import json
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kae.audio import write_audio
from kae.corpus import DataSet, LabelledRecording
from kae.corpus.kaldi import read_data_set, write_data_set
from kae.corpus.reading import read_training_data
from kae.events import Event
from kae.labels import read_labels, write_labels
from kae.model import SHIPPED
from kae.recipe.automatic import prepare_test
from kae.training.sets import training_set

EFFECTS = {
    "a.wav": [Event(1, 6, "dog"), Event(2, 3, "bell"), Event(5, 7, "dog"), Event(8, 8, "bell"), Event(9, 10.3, "dog")],
    "a-2.wav": [Event(0.01, 10, "bell")],
    "mute.wav": [Event(1, 2, "dog")],
}
DETECTED = {"a.wav": [Event(1, 2, "dog"), Event(2, 3, "bell"), Event(3, 7, "dog")], "calm.wav": [Event(1, 2, "dog")]}


def check_as_kaldi(folder):
    """The checks of Kaldi's validate_data_dir.sh on the tables that kae writes."""
    rows = {
        name: [line.split(b" ") for line in (folder / name).read_bytes().split(b"\n")[:-1]]
        for name in ("wav.scp", "segments", "utt2spk", "spk2utt")
    }
    for table in rows.values():
        assert [row[0] for row in table] == sorted({row[0] for row in table})
    assert rows["utt2spk"] == sorted(rows["utt2spk"], key=lambda row: row[::-1])
    assert rows["utt2spk"] == [[key, speaker] for speaker, *keys in rows["spk2utt"] for key in keys]
    assert all(key.startswith(speaker) for key, speaker in rows["utt2spk"])
    assert [row[0] for row in rows["segments"]] == [row[0] for row in rows["utt2spk"]]
    assert all(float(start) < float(end) for _, _, start, end in rows["segments"])
    assert {row[1] for row in rows["segments"]} == {row[0] for row in rows["wav.scp"]}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for name in ("a.wav", "a-2.wav", "calm.wav", "mute.wav"):
        write_audio(folder / name, rng.normal(0, 0.1 * (name != "mute.wav"), 80000), 8000)
    write_labels(folder / "events.tsv", EFFECTS | {"a.wav": [*EFFECTS["a.wav"], Event(3.5, 4.5, "rain")]})
    with (folder / "events.tsv").open("a") as table:
        table.write("calm.wav\n")
    return folder


@settings(max_examples=40, deadline=None)
@given(st.lists(st.text("a1-!%2 +~\1é", min_size=1, max_size=4), min_size=1, max_size=8))
def test_any_speakers_suit_kaldi_and_read_back_in_the_order_of_the_clips(corpus, tmp_path_factory, speakers):
    recordings = [
        LabelledRecording(f"r{n}", corpus / "a.wav", [Event(0, 2, "dog"), Event(1, 3, "bell")], speaker)
        for n, speaker in enumerate(speakers)
    ]
    recordings.append(LabelledRecording("unlabelled", corpus / "calm.wav", [], "unlabelled"))
    write_data_set(DataSet(recordings), folder := tmp_path_factory.mktemp("set"))
    check_as_kaldi(folder)
    assert read_data_set(folder).recordings == recordings


@pytest.mark.parametrize("name", ["test", "dev", "train"])
def test_stage_5_scores_the_labels_as_they_were_given(root, corpus, kae, tmp_path, name):
    truth, options = EFFECTS, []
    data_set = prepare_test(corpus)
    if name != "test":
        data_set = training_set(read_training_data(corpus, ["rain"]), 8000, tmp_path / "audio")
        truth = {key: events for key, events in EFFECTS.items() if key != "mute.wav"}
    if name == "dev":
        data_set = data_set.only([each for each in data_set.examples if each.event.onset < 7])
        options = ["--regions", tmp_path / "score/regions.tsv"]
    write_data_set(replace(data_set, backgrounds=["background", "rain"]), tmp_path / "data")  # as stage 0 does
    check_as_kaldi(tmp_path / "data")
    write_labels(tmp_path / "truth.tsv", truth)
    write_labels(tmp_path / "events.tsv", {str(corpus / key): events for key, events in DETECTED.items()})
    (tmp_path / "model").symlink_to(SHIPPED)
    run = SimpleNamespace(
        evaluated=name,
        data=lambda _: tmp_path / "data",
        decoded=lambda _: tmp_path,
        folder=tmp_path,
        egs=Path("own"),
        acoustic="gmm",
    )
    list(runpy.run_path(str(root / "local/5_score.py"))["score"](run, tmp_path))

    def scored(reference, *more):
        return json.loads(kae("score", reference, tmp_path / "events.tsv", "--json", *options, *more)[1])

    staged = json.loads((tmp_path / "score/score.json").read_text())
    again, own = scored(tmp_path / "score/reference.tsv"), scored(tmp_path / "truth.tsv")
    assert (
        read_labels(tmp_path / "score/reference.tsv")[str(corpus / "a.wav")]
        == EFFECTS["a.wav"][: 3 if name == "dev" else 5]
    )
    directory = json.loads(kae("score", tmp_path / "data", tmp_path / "events.tsv", "--json")[1])
    for kind in ("frame", "segment", "event"):
        assert again[kind] == directory[kind] == staged[kind]
        assert own[kind]["overall"] | {"intervals": None} == staged[kind]["overall"] | {"intervals": None}
