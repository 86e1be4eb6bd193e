import json
import re
from base64 import b64decode

import av
import numpy as np
import pytest

from kae.audio import write_audio
from kae.errors import UsageError
from kae.events import Detections, Event, Timeline
from kae.features.spectrum import mel_edges
from kae.labels import write_labels
from kae.labels.posteriors import write_posteriors
from kae.report import write_scores
from kae.report.media import BANDS
from kae.spans.posteriors import Posteriors


def test_the_page_shows_scores_and_plays_mistakes(visit, tones, tmp_path):
    reference = {
        "a.wav": [Event(2, 3, "low"), Event(9.5, 10.5, "<b>"), Event(90, 91, "low")],
        "gone.wav": [Event(0, 1, "low")],
    }
    detected = {"x/a.wav": [Event(2, 3, "low", 0.9), Event(21, 22, "low", 0.4)]}
    result = write_scores(tmp_path, reference, detected, {"a": tones, "gone": tmp_path / "gone.wav"})
    assert json.loads((tmp_path / "score.json").read_text())["frame"]["macro"]["f1"] == result.frame.macro.f1 == 0.2
    assert "macro average" in (tmp_path / "score.txt").read_text()

    page = visit(tmp_path / "score.html")
    assert page.text_content(".figures dd").startswith("0.200") and "gone.wav" in page.text_content(".note")
    assert page.locator(".matrix tbody th").all_text_contents() == ["<b>", "low", "(nothing)"]
    assert page.locator(".histogram b").first.text_content() == "1"
    assert not page.is_visible("#event table")
    page.click("#event summary")
    assert page.is_visible("#event table")
    assert [page.locator(part).count() for part in ("#misses figure", "#misses audio", "#false-alarms audio")] == [
        3,
        1,
        1,
    ]
    page.wait_for_function("() => document.querySelector('#false-alarms audio').readyState")
    page.click("#false-alarms audio", position={"x": 22, "y": 16})
    page.wait_for_function("() => document.querySelector('#false-alarms audio').currentTime > 0")
    assert abs(page.eval_on_selector("#false-alarms audio", "audio => audio.duration") - 2) < 0.1


def test_no_classes_and_very_many(tmp_path):
    write_scores(tmp_path, {}, {}, {})
    assert "There are none" in (tmp_path / "score.html").read_text()
    write_scores(tmp_path, {"a": [Event(i, i + 1, f"sound {i}") for i in range(50)]}, {}, {})
    assert "12 of 50" in (tmp_path / "score.html").read_text()


@pytest.mark.parametrize("name", ["score.txt", "score.json", "score.html"])
def test_only_unedited_scores_are_replaced(tmp_path, name):
    sides = {"a": [Event(0, 1, "dog")]}, {}
    write_scores(tmp_path, {}, {}, {})
    write_scores(tmp_path, {}, {}, {})
    (tmp_path / name).write_text("my notes")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UsageError, match=name):
        write_scores(tmp_path, *sides, {})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    write_scores(tmp_path, *sides, {}, force=True)
    assert "dog" in (tmp_path / name).read_text()


def test_spectrograms_show_the_band_of_the_model(tmp_path):
    write_audio(tmp_path / "bat.wav", 0.5 * np.sin(2 * np.pi * 60_000 * np.arange(192_000) / 192_000), 192_000)

    def brightest_row(detected, **options):
        write_scores(tmp_path, {}, {"bat": detected}, {"bat": tmp_path / "bat.wav"}, **options)
        image = re.search(r"image/jpeg;base64,([\w+/=]+)", (tmp_path / "score.html").read_text())[1]
        (frame,) = av.CodecContext.create("mjpeg", "r").decode(av.Packet(b64decode(image)))
        return frame.to_ndarray(format="gray").mean(1).argmax()

    call = [Event(0.2, 0.8, "call", 0.9)]
    expected = BANDS - np.abs(mel_edges(BANDS + 2, 0, 96_000)[1:-1] - 60_000).argmin() - 1
    assert brightest_row(call, band=96_000) == pytest.approx(expected, abs=1)
    assert brightest_row(Detections(call, "bat", Timeline(band=96_000))) == pytest.approx(expected, abs=1)


def test_the_command_draws_curves_with_or_without_events(kae, visit, tones, tmp_path):
    write_labels(truth := tmp_path / "truth.tsv", {str(tones): [Event(2, 3, "<b>"), Event(4, 5, "<b>")]})
    write_labels(found := tmp_path / "found.tsv", {str(tones): [Event(2, 3, "<b>")]})
    table = Posteriors(["<b>"], np.array([[0, 0.5, 0.9, 0, 0.4]]).T, np.arange(6.0))
    write_posteriors(tmp_path / f"scores/{tones.stem}.tsv", table)
    for events in ([found], []):
        assert kae("score", truth, *events, "--scores", tmp_path / "scores", "-o", tmp_path / "page.html")[0] == 0
        page = visit(tmp_path / "page.html")
        assert page.locator(".figures dd").last.text_content() == "0.833"
        assert page.locator("#curves strong").all_text_contents() == ["<b>"]
        assert page.get_attribute("#curves .curve", "d") == "M0 140V0.0H100.0V46.7H200.0V140"
        assert page.locator("#psds svg").count() == 2 and page.locator("#misses audio").count() == len(events)
