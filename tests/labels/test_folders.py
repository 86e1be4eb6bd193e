"""Scoring and training find a folder's label files by the same rules."""

from pathlib import Path

import numpy as np
import pytest

from kae.audio import write_audio
from kae.corpus.reading import read_training_data
from kae.errors import KaeError
from kae.events import Event
from kae.labels import match_recordings, read_labels, write_labels

MINE, FOUND = [Event(0.25, 0.5, "mine")], [Event(0.5, 0.75, "siren", 0.9)]


def for_scoring(folder):
    return sorted(event.label for events in read_labels(folder).values() for event in events)


def for_training(folder):
    return sorted(example.label for example in read_training_data(folder, skip_bad=True).examples)


both_ways = pytest.mark.parametrize("labels_of", [for_scoring, for_training])


@pytest.fixture
def record(tmp_path):
    def make(*names):
        for seed, name in enumerate(names):
            write_audio(tmp_path / name, np.random.default_rng(seed).normal(0, 0.1, 8000), 8000)

    return make


@both_ways
@pytest.mark.parametrize("own", ["a.txt", "a.wav.txt", "a.json", "labels/a.TextGrid", "a.Table.1.selections.txt"])
@pytest.mark.parametrize("table", ["events.tsv", "found.csv", "out/events.tsv"])
def test_a_table_never_replaces_a_recordings_own_labels(tmp_path, record, labels_of, own, table):
    record("a.wav")
    write_labels(tmp_path / own, {"a.wav": MINE})
    write_labels(tmp_path / table, {"rec/a.wav": FOUND})
    with pytest.raises(KaeError) as refusal:
        labels_of(tmp_path)
    assert str(tmp_path / own) in str(refusal.value) and str(tmp_path / table) in str(refusal.value)


@both_ways
@pytest.mark.parametrize("rows", [{}, {"b.wav": FOUND}, {"a.wav": MINE}])
def test_whatever_events_tsv_holds_it_hides_no_label_file(tmp_path, record, labels_of, rows):
    record("a.wav", "b.wav")
    write_labels(tmp_path / "a.txt", {"a": []})
    write_labels(tmp_path / "events.tsv", rows)
    with pytest.raises(KaeError, match=r"events\.tsv: competes with .*a\.txt"):
        labels_of(tmp_path)


@both_ways
@pytest.mark.parametrize("table", ["events.tsv", "found.tsv"])
def test_detections_never_replace_or_join_another_table(tmp_path, record, labels_of, table):
    record("a.wav")
    write_labels(tmp_path / "truth.csv", {"a.wav": MINE})
    write_labels(tmp_path / table, {"rec/a.wav": FOUND})
    with pytest.raises(KaeError, match=rf"{table}: .*truth\.csv"):
        labels_of(tmp_path)


@both_ways
def test_events_tsv_still_stands_for_a_folder_with_other_files(tmp_path, record, labels_of, caplog):
    record("a.wav")
    write_labels(tmp_path / "events.tsv", {"a.wav": MINE})
    write_labels(tmp_path / "found.tsv", {"a.wav": FOUND})
    (tmp_path / "notes.txt").write_text("Recorded on Monday, in the rain\n")
    assert labels_of(tmp_path) == ["mine"] and not caplog.text
    write_labels(tmp_path / "old.tsv", {"a.wav": MINE * 2})
    assert labels_of(tmp_path) == ["mine"] and "passed over" in caplog.text and "old.tsv" in caplog.text


@both_ways
def test_namesakes_in_two_tables_are_two_recordings_if_both_exist(tmp_path, record, labels_of):
    record("a.wav", "more/a.wav")
    write_labels(tmp_path / "one.tsv", {"a.wav": MINE})
    write_labels(tmp_path / "two.tsv", {"more/a.wav": MINE})
    assert labels_of(tmp_path) == ["mine", "mine"]


@pytest.mark.parametrize("table", ["events.tsv", "found.csv"])
def test_detections_never_replace_the_names_of_class_folders(tmp_path, record, table):
    record("dog/1.wav", "cat/2.wav")
    write_labels(tmp_path / table, {"dog/1.wav": FOUND})
    with pytest.raises(KaeError, match=f"{table}: looks like detections.*cat"):
        for_training(tmp_path)
    assert for_training(tmp_path / table) == ["siren"]


@both_ways
@pytest.mark.parametrize("ending", ["txt", "tsv", "json"])
def test_recordings_may_have_the_names_of_other_files(tmp_path, record, labels_of, ending):
    stems = ["README", "regions", "backgrounds", "contexts", "events", "model", "a"]
    record(*(f"{stem}.wav" for stem in stems))
    for stem in stems:
        write_labels(tmp_path / f"{stem}.{ending}", {f"{stem}.wav": MINE})
    (tmp_path / "LICENSE.txt").write_text("0\t1\tno recording has this name\n")
    assert labels_of(tmp_path) == ["mine"] * len(stems)


@both_ways
def test_a_fault_in_the_labels_of_such_a_recording_is_reported(tmp_path, record, labels_of):
    record("README.wav")
    (tmp_path / "README.txt").write_text("2\t1\tmine\n")
    with pytest.raises(KaeError, match=r"README\.txt:1: .*before it starts"):
        labels_of(tmp_path)


@pytest.mark.parametrize("names", [["README.wav", "regions.wav"], [".x/a.wav", ".y/a.wav", "z/.b.wav", "z/c.wav"]])
def test_a_written_folder_reads_back_below_a_hidden_one(tmp_path, names):
    recordings = {name: [Event(number, 9, "dog")] for number, name in enumerate(names)}
    write_labels(tmp_path / ".hidden/out", recordings, "audacity")
    (tmp_path / ".hidden/out/LICENSE.txt").write_text("Free for all, at no cost\n")
    found = read_labels(tmp_path / ".hidden/out")
    assert {name: found[key] for name, key in match_recordings(names, found).items()} == recordings
    assert len(found) == len(names)


@both_ways
def test_a_linked_folder_brings_its_label_files(tmp_path, record, labels_of):
    record("store/a.wav")
    write_labels(tmp_path / "store/a.txt", {"a": MINE})
    (tmp_path / "data").mkdir()
    (tmp_path / "data/day1").symlink_to(Path("../store"))
    assert labels_of(tmp_path / "data") == ["mine"]
