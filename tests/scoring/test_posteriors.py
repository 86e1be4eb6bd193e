"""Tables of posteriors, from the detector to `kae score`."""

import json
from pathlib import Path

import numpy as np
import pytest

from kae import Detector, KaeError, read_posteriors, write_labels
from kae.data.archives import read_archive
from kae.spans.posteriors import Posteriors

TABLE = "onset\toffset\tdog\tcat\n0\t1.5\t0.25\t0\n1.5\t3\t0.75\t1e-05\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scores").mkdir()
    Path("scores/a.tsv").write_text(TABLE)
    Path("a.txt").write_text("1.5\t3\tdog\n")


def test_the_table_the_archive_and_the_api_agree(kae, toy):
    for form in ("tsv", "ark"):
        options = ["--scores", form, "--scores-format", form, "-o", "found.tsv"]
        assert kae("detect", "--model", toy.folder, toy.wav, *options)[0] == 0
    expected, table = Detector(toy.folder).scores(toy.wav), read_posteriors("tsv")["toy"]
    assert table.labels == expected.labels == Path("ark/columns.txt").read_text().split() == ["beep", "hiss"]
    assert np.array_equal(table.edges, expected.edges) and table.edges[-1] == pytest.approx(14, abs=0.015)
    for values in (table.values, dict(read_archive(Path("ark/toy.ark")))["toy"]):
        assert np.array_equal(np.array(values, np.float32), expected.values)

    write_labels("truth.tsv", {"toy.wav": toy.EVENTS})
    both = json.loads(kae("score", "truth.tsv", "found.tsv", "--scores", "tsv", "--json")[1])
    assert both["frame"]["macro"]["f1"] > 0.9 and both["posteriors"]["psds1"] > 0.9
    assert json.loads(kae("score", "truth.tsv", "tsv", "--json")[1]) == {"posteriors": both["posteriors"]}


@pytest.mark.peers
def test_sed_scores_eval_reads_the_tables(kae, toy):
    from sed_scores_eval.base_modules.io import read_sed_scores

    assert kae("detect", "--model", toy.folder, toy.wav, "--scores", "tsv")[0] == 0
    values = np.array(read_sed_scores("tsv")["toy"], np.float32)[:, 2:]
    assert np.array_equal(values, Detector(toy.folder).scores(toy.wav).values)


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("\t", ","),
        TABLE.replace("cat", "cat\tRemarks").replace("05", "05\tloud"),
        TABLE.replace("\t", ";").replace(".", ",").replace("\n", "\r\n;;;\r\n"),
        "\ufeffMy system, run 3\n\n" + TABLE.replace("onset\toffset", "Onset (s)\tOffset (s)"),
        "\tonset\toffset\tdog\tcat\n0\t0\t1.5\t0.25\t0\n1\t1.5\t3\t0.75\t1e-05\t\n",
    ],
)
def test_a_table_as_people_save_it(kae, text):
    clean = kae("score", "a.txt", "scores")
    Path("scores/a.tsv").write_text(text)
    assert read_posteriors("scores")["a"].values.tolist() == [[0.25, 0], [0.75, 1e-5]]
    assert kae("score", "a.txt", "scores") == clean and "overall   1.000   1.000" in clean[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "NaN", "a.tsv:3: expected a finite number below 'dog', found 'NaN'"),
        ("\t1e-05", "", "a.tsv:3: expected a finite number below 'cat', found ''"),
        ("0.75", "0\t75", "a.tsv:3: has 5 cells, below 4 titles"),
        ("1.5\t3", "2\t3", "a.tsv:2: each frame must have a length, and end where the next begins"),
        ("cat", "dog", "a.tsv:1: 'dog' has more than one column"),
        ("onset", "time", "a.tsv: a score table begins with the titles"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(old, new, message):
    Path("scores/a.tsv").write_text(TABLE.replace(old, new))
    with pytest.raises(KaeError, match=message):
        read_posteriors("scores")


@pytest.mark.parametrize("columns", ["class\tconfidence", "Label"])
def test_a_folder_of_labels_that_are_numbers_still_holds_events(kae, columns):
    Path("scores/a.tsv").write_text(f"onset\toffset\t{columns}\n0\t1\t7" + "\t0.5" * columns.count("\t"))
    assert json.loads(kae("score", "scores", "scores", "--json")[1])["frame"]["classes"]["7"]["f1"] == 1


def test_the_median_filter_closes_a_gap(kae):
    scores = [0, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0]
    rows = (f"{frame}\t{frame + 1}\t{score}.0\n" for frame, score in enumerate(scores))
    Path("scores/a.tsv").write_text("onset\toffset\tdog\n" + "".join(rows))
    Path("a.txt").write_text("4\t9\tdog\n")
    for seconds, expected in ((0, 0.8 + 0.2 * 5 / 13), (3, 1)):
        out = kae("score", "a.txt", "--scores", "scores", "--median-filter", seconds, "--json")[1]
        assert json.loads(out)["posteriors"]["average_precision"] == pytest.approx(expected)


def test_no_frame_lies_beyond_the_recording():
    """sed_scores_eval refuses a frame without length."""
    table = Posteriors.of_frames(["dog"], np.ones((4, 1)), 0.5, 1.25)
    assert table.edges.tolist() == [0, 0.5, 1, 1.25] and len(table.values) == 3


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "give the detected events"),
        (["scores", "--compare", "a.txt"], 2, "--compare is for detected events"),
        (["a.txt", "--scores", "scores", "--rule", "sequence"], 2, "--scores does not go with"),
        (["a.txt", "--median-filter", "1"], 2, "give them with --scores"),
        (["scores", "-o", "scores/a.tsv", "--force"], 2, "is an input"),
        (["--scores", "gone"], 1, "gone: No such file"),
    ],
)
def test_wrong_calls(kae, words, status, message):
    result = kae("score", "a.txt", *words)
    assert result[0] == status and message in result[2]
