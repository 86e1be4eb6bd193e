import json
import re
from urllib.parse import unquote

import numpy as np
import pytest

from kae import save_model, train_contexts
from kae.audio import write_audio
from kae.events import Event
from kae.labels import write_labels


def lanes(page):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])
    return {lane["kind"]: lane["events"] for lane in data["lanes"]}


def test_saved_events_against_a_reference_inside_regions(kae, tones, tmp_path):
    write_labels(
        tmp_path / "found.tsv", {"other.wav": [Event(0, 1, "dog")], tones.name: [Event(2, 3, "a"), Event(9, 10, "a")]}
    )
    write_labels(tmp_path / "truth.txt", {"": [Event(5, 6, "a")]})
    write_labels(tmp_path / "regions.txt", {"": [Event(0, 8, "")]})
    given = [
        "--detected",
        tmp_path / "found.tsv",
        "--reference",
        tmp_path / "truth.txt",
        "--regions",
        tmp_path / "regions.txt",
    ]
    assert kae("report", tones, "-o", tmp_path / "page.html", *given) == (0, "", "")
    shown = lanes(tmp_path / "page.html")
    assert [event.get("error") for event in shown["effect"] + shown["reference"]] == ["false alarm", None, "missed"]


@pytest.mark.parametrize("samples", [1, 160_001])
def test_a_single_sample_in_the_last_piece(kae, tmp_path, samples):
    write_audio(tmp_path / "a.wav", np.zeros(samples, np.float32), 16_000)
    (tmp_path / "a.txt").touch()
    assert kae("report", tmp_path / "a.wav", "-o", tmp_path / "a.html", "--detected", tmp_path / "a.txt")[0] == 0
    assert lanes(tmp_path / "a.html") == {"effect": []}


def test_events_of_a_namesake_in_another_folder_come_with_a_warning(kae, tones, tmp_path):
    write_labels(tmp_path / "found.tsv", {f"tuesday/{tones.name}": [Event(0, 1, "dog")]})
    status, _, messages = kae("report", tones, "-o", tmp_path / "page.html", "--detected", tmp_path / "found.tsv")
    assert status == 0 and f"so tuesday/{tones.name} is taken for it" in messages


def test_refusals(kae, tones, tmp_path):
    page = tmp_path / "page.html"
    write_labels(tmp_path / "truth.tsv", {"other.wav": [Event(0, 1, "dog")]})
    for words, status, message in [
        ([tones, "-o", tones], 2, "never overwrites"),
        ([tones, "-o", tmp_path / "film.mp4"], 2, "the name of a recording"),
        ([tones, "-o", tmp_path / "truth.tsv"], 2, "is not a page"),
        (["-", "-o", page], 2, "not a pipe"),
        ([tmp_path / "gone.wav", "-o", page], 1, "gone.wav"),
        ([tones, "-o", page, "--reference", tmp_path / "truth.tsv"], 1, "the nearest is 'other.wav'"),
    ]:
        result = kae("report", *words)
        assert result[0] == status and message in result[2]
    assert not page.exists()


def test_a_model_fills_the_lanes(kae, toy, tmp_path):
    scenes = {"toy": [Event(2, 12, "alarm")]}
    save_model(train_contexts({"toy": toy.wav}, scenes, toy.model), tmp_path / "model")
    for model, kinds in [(toy.folder, []), (tmp_path / "model", ["context"])]:
        assert kae("report", toy.wav, "-o", tmp_path / "page.html", "--model", model)[0] == 0
        shown = lanes(tmp_path / "page.html")
        assert list(shown) == ["effect", "background", *kinds]
        assert [event["label"] for event in shown["effect"]] == [event.label for event in toy.EVENTS]


def test_a_warning_about_the_recording_comes_once(kae, toy, tmp_path):
    (tmp_path / "cut.wav").write_bytes(toy.wav.read_bytes()[:40_000])
    status, _, messages = kae("report", tmp_path / "cut.wav", "-o", tmp_path / "page.html", "--model", toy.folder)
    assert (status, messages.count("truncated")) == (0, 1)


def test_a_folder_gets_a_page_for_each_recording_and_a_list_of_them(kae, toy, tmp_path):
    for name in ("one/<i>a.wav", "two/<i>a.wav"):
        write_audio(tmp_path / "tapes" / name, toy.audio(), toy.RATE)
    (tmp_path / "tapes/bad.wav").write_text("no audio")
    status, _, messages = kae("report", "--model", toy.folder, tmp_path / "tapes", "-o", tmp_path / "all.html")
    assert (status, "1 of 3 files failed" in messages) == (1, True)
    listing = (tmp_path / "all.html").read_text()
    links = re.findall('href="(.*?)"', listing)
    assert len(links) == 2 == listing.count("&lt;i&gt;a.wav")
    assert all("beep" in (tmp_path / unquote(link)).read_text() for link in links)
