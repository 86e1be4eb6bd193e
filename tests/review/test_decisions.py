"""A review's table, as kae score, kae train and kae learn read it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kae as api
from kae import Event
from kae.jobs import Runner
from kae.labels.decisions import Decision
from kae.review.opening import open_session
from kae.review.table import ReviewTable
from kae.training.choices import needs_mixing

TAPES = ["tapes/a.wav", "tapes/b.wav", "tapes/deep/<b>c.flac"]
HEADER = "filename\tonset\toffset\tevent_label\tproposed_label\tproposed_onset\tproposed_offset\n"


@pytest.fixture(autouse=True)
def own(archive, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(archive, tmp_path / "own"))


def review(*rows):
    Path("review.tsv").write_text(HEADER + "".join("\t".join(map(str, row)) + "\n" for row in rows))
    return "review.tsv"


def test_only_what_was_decided_on_is_scored(kae):
    review(("a.wav", 1, 2, "dog", "dog", 1, 2.5), ("a.wav", 5, 6, "background", "dog"), ("a.wav", 8, 9, "cat", "dog"))
    found = [(1, 2.5, "dog"), (1, 2, "siren"), (5, 7, "dog"), (5, 6, "cat"), (8, 9, "dog"), (20, 30, "dog")]
    api.write_labels("found.tsv", {name: [Event(*each) for each in found] for name in ("a.wav", "unseen.wav")})
    classes = json.loads(kae("score", "review.tsv", "found.tsv", "--json")[1])["frame"]["classes"]
    assert {label: (own["precision"], own["recall"]) for label, own in classes.items()} == {
        "cat": (0, 0),
        "dog": (pytest.approx(1 / 3.5, abs=1e-3), 1),
    }


def test_a_detection_that_runs_on_has_wrong_boundaries():
    reference = api.read_labels(review(("a.wav", 10, 11, "dog", "dog"), ("a.wav", 50, 51, "dog", "dog")))
    scores = api.score(reference, {"a.wav": [Event(0, 600, "dog")]})
    assert (scores.event.macro.f1, scores.frame.macro.recall) == (0, 1)


def test_a_review_follows_a_move_and_knows_what_is_decided_however_it_is_spelt(toy):
    def labels(decided):
        session = open_session("films", "review.tsv", toy.model, runner=Runner(jobs=1))
        return [item.span.label for item in session.overview("time", None, decided)["items"]]

    Path("films").mkdir()
    shutil.copy(toy.wav, "films/old.wav")
    review(("films/old.wav", 2.2, 3, "Beep", ""))
    assert labels(False) == ["hiss", "beep", "hiss"]
    Path("films/old.wav").rename("films/new.wav")
    assert (labels(True), list(api.read_labels("review.tsv"))) == (["Beep"], ["films/new.wav"])


def test_training_takes_nothing_else_for_background(tmp_path):
    review((TAPES[0], 3, 4, "warble", "siren"), (TAPES[0], 9, 10, "background", "siren"))
    Path("elsewhere").mkdir()
    Path("elsewhere/review.tsv").write_text(
        Path("review.tsv").read_text().replace("tapes", str(Path("tapes").absolute()))
    )
    for table in ("review.tsv", "elsewhere/review.tsv"):
        data = api.read_training_data(table)
        assert [each.event for each in data.filled.examples] == [Event(3, 4, "warble"), Event(9, 10, "background")]
        assert needs_mixing(data)
    shutil.rmtree("elsewhere")
    with pytest.raises(api.KaeError, match="is a review"):
        api.read_training_data(".")


labels = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1).filter(lambda text: "'" not in text)
spans = st.builds(
    lambda at, length, label: Event(at / 8, (at + length) / 8, label), st.integers(0, 9999), st.integers(1, 99), labels
)


@given(spans, st.none() | spans)
def test_a_decision_comes_back_as_it_was(tmp_path_factory, event, proposed):
    for name in ("review.tsv", "review.csv"):
        table, path = ReviewTable(tmp_path_factory.mktemp("table") / name), str(Path("=a, b.wav").absolute())
        table.change(path, None, Decision(event, proposed))
        ((read,),) = table.read().values()
        assert (read.event, read.proposed and read.proposed.onset) == (event, proposed and proposed.onset)
        assert list(table.read()) == [path]


def test_writers_at_the_same_time_lose_nothing():
    def decide(onset):
        ReviewTable(Path("review.tsv")).change("/a.wav", None, Decision(Event(onset, onset + 1, "dog")))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(decide, range(12)))
    assert [event.onset for event in api.read_labels("review.tsv")["/a.wav"]] == list(range(12))


@pytest.mark.parametrize(
    "text",
    ["a.wav\t1\t2\tdog\n", HEADER + "# a note\n", HEADER.replace("\n", "\tnotes\n") + "a.wav\t1\t2\tdog\t\t\t\tmine\n"],
)
def test_a_file_that_would_lose_something_is_refused(kae, text):
    Path("mine.tsv").write_text(text)
    assert kae("review", "tapes", "-o", "mine.tsv", "--no-browser")[0] == 2
    assert Path("mine.tsv").read_text() == text


def test_no_other_command_replaces_a_review(kae):
    ReviewTable(Path("review.tsv")).change("/a.wav", None, Decision(Event(1, 2, "dog")))
    assert kae("detect", "rasp.wav", "-o", "review.tsv")[0] == 2


def onsets(model, label):
    return [round(event.onset) for event in api.Detector(model).detect(TAPES[2]) if event.label == label]


def test_a_new_sound_is_learnt_and_checked_on_held_out_decisions(kae):
    rows = [
        (3, 4, "warble", "warble"),
        (14, 15, "warble", "warble"),
        (9, 10, "background", "warble"),
        (6, 7, "background", "warble"),
    ]
    status, output, _ = kae("learn", review(*((name, *row) for name in TAPES[:2] for row in rows)), "-o", "model")
    assert (status, output.splitlines()[1].split()) == (0, ["warble", "1", "0", "1", "1", "0", "0"])
    assert onsets("model", "warble") == [3, 14]


@pytest.fixture(scope="module")
def model(archive):
    return api.add_sound(None, "noisy", [archive / "warble.wav", archive / "rasp.wav"])


def test_a_relabelled_sound_takes_the_place_of_the_mistake(model):
    learnt = api.learn(review(*((name, 9, 10, "grating", "noisy") for name in TAPES[:2])), model).model
    assert (onsets(learnt, "noisy"), onsets(learnt, "grating")) == ([3, 14], [9])


@pytest.mark.parametrize("proposal", ["noisy", ""])
def test_rejections_hold_a_known_sound_down_where_it_was_wrong_and_nowhere_else(model, proposal):
    assert onsets(model, "noisy") == [3, 9, 14]
    learnt = api.learn(review(*((name, 9, 10, "background", proposal) for name in TAPES[:2])), model)
    api.save_model(learnt.model, "model")
    assert (onsets("model", "noisy"), learnt.checks) == ([3, 14], {})
    assert learnt.model.effects == model.effects


def test_mixtures_learn_from_rejections_too(toy):
    learnt = api.learn(
        review((toy.wav, 5, 6, "background", "hiss"), (toy.wav, 10, 12, "background", "hiss")), toy.model
    )
    found = api.Detector(learnt.model).detect(toy.wav)
    seconds = {label: sum(event.duration for event in found if event.label == label) for label in ("beep", "hiss")}
    assert seconds == pytest.approx({"beep": 3, "hiss": 0}, abs=0.05)


def test_a_label_past_the_end_is_named():
    with pytest.raises(api.KaeError, match=r"a\.wav: has no audio for the label 'dog' at 50"):
        api.learn(review((TAPES[0], 50, 51, "dog", "")))
