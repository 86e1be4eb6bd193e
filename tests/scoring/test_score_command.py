import json

import pytest

from kae.events import Event
from kae.labels import write_labels


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "truth.txt").write_text("1\t3\tdog\n5\t6\tcat\n")
    (tmp_path / "found.csv").write_text("filename,onset,offset,event_label\nfilm.mp4,1,2,dog\nfilm.mp4,5,6,cat\n")
    (tmp_path / "regions.tsv").write_text("filename\tonset\toffset\nfilm.mp4\t0\t2\n")


def test_json_has_the_promised_keys(kae):
    status, out, err = kae("score", "truth.txt", "found.csv", "--json")
    result = json.loads(out)
    assert status == 0 and err.endswith("film.mp4 as truth\n")
    for kind in ("frame", "segment", "event"):
        for row in (result[kind]["overall"], result[kind]["macro"], result[kind]["classes"]["dog"]):
            assert all(0 <= row[ratio] <= 1 for ratio in ("precision", "recall", "f1"))
    assert result["frame"]["macro"]["f1"] == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "macro average      1.000   0.750  0.833"),
        (["--regions", "regions.tsv"], "overall            1.000   1.000  1.000"),
        (["--labels", "dog"], "macro average      1.000   0.500  0.667"),
        (["--compare", "truth.txt"], "0.833     1.000      -0.167"),
        (["--rule", "contexts"], "macro average      0.500   0.500  0.500"),
        (["--rule", "boundaries"], "boundaries      0.667   0.667  0.667"),
        (["--rule", "sequence"], "0 edits in 2 events"),
    ],
)
def test_text(kae, options, expected):
    assert expected in kae("score", "truth.txt", "found.csv", *options)[1]


def test_one_sided_recordings_are_named(kae, tmp_path):
    (tmp_path / "other.tsv").write_text("trailer.mp4\t1\t2\tdog\n")
    status, _, err = kae("score", "other.tsv", "found.csv", "-o", "scores.json")
    assert status == 0 and "trailer.mp4" in err and "film.mp4" in err
    assert json.loads((tmp_path / "scores.json").read_text())["coverage"]["only_in_reference"] == ["trailer.mp4"]


@pytest.mark.parametrize(
    ("true", "found", "is_noted"),
    [
        ("monday/a.wav", "tuesday/a.wav", True),
        ("monday/a.wav", "/data/monday/a.mp3", False),
        ("../monday/a.wav", "/data/monday/a.wav", False),
        ("take.one", "monday/take.one.wav", False),
    ],
)
def test_namesakes_in_different_folders_are_not_paired_silently(kae, tmp_path, true, found, is_noted):
    for table, name in [("true.tsv", true), ("found.tsv", found)]:
        (tmp_path / table).write_text(f"{name}\t1\t2\tdog\n")
    status, _, err = kae("score", "true.tsv", "found.tsv")
    assert status == 0 and (f"{found} as {true}" in err if is_noted else not err)


def test_an_extension_that_promises_another_form_is_pointed_out(kae):
    assert "written as plain text" in kae("score", "truth.txt", "truth.txt", "-o", "scores.csv")[2]


def test_many_classes_give_a_list_of_confusions(kae, tmp_path):
    (tmp_path / "many.txt").write_text("".join(f"{i}\t{i + 1}\tsound{i}\n" for i in range(30)))
    assert "The largest confusions" in kae("score", "many.txt", "truth.txt")[1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.tsv", "found.csv"], 1, "missing.tsv: No such file"),
        (["truth.txt", "found.csv", "-o", "./truth.txt"], 2, "never overwrites"),
        (["truth.txt", "found.csv", "-o", "film.mp4"], 2, "the name of a recording"),
        (["truth.txt", "found.csv", "--labels", "dgo"], 2, "the nearest is 'dog'"),
        (["truth.txt", "found.csv", "--frame", "0"], 2, "expected a number from"),
        (["truth.txt", "found.csv", "--frame", "nan"], 2, "expected a number from"),
    ],
)
def test_wrong_calls(kae, words, status, message):
    result = kae("score", *words)
    assert result[0] == status and message in result[2]


@pytest.mark.parametrize("found", ["events.tsv", "out.csv", "out/film.txt"])
def test_detections_inside_the_references_folder_are_no_part_of_it(kae, tmp_path, found):
    write_labels(tmp_path / "data/film.txt", {"film": [Event(1, 3, "dog")]})
    write_labels(tmp_path / "data" / found, {"data/film.mp4": [Event(1, 2, "dog")]})
    status, out, err = kae("score", "data", f"data/{found}", "--json")
    assert (status, err, json.loads(out)["frame"]["overall"]["recall"]) == (0, "", 0.5)


def test_an_old_table_beside_the_label_files_is_refused(kae, tmp_path):
    write_labels(tmp_path / "data/film.txt", {"film": [Event(1, 3, "dog")]})
    write_labels(tmp_path / "data/old.tsv", {"data/film.mp4": [Event(1, 2, "dog")]})
    status, _, err = kae("score", "data", "found.csv")
    assert status == 1 and "labels the recording 'data/film.mp4' too" in err
