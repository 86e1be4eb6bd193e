import json

from kae.events import Event
from kae.report import write_scores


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
