import shutil
import subprocess

import pytest

from kae.events import Event
from kae.report import Findings, timeline, write_timeline

MARKUP = "</script><b>x</b>{{7*7}}"
EFFECTS = [Event(2, 3, "low", 0.9), Event(9.5, 10.5, MARKUP, 0.3), Event(21, 22, "high", 0.6)]
REFERENCE = [Event(2, 3, "low"), Event(15, 16, "unheard"), Event(21, 22, "low")]

# Notes the pitch, start and length of whatever reaches the loudspeaker.
LISTENER = """
window.heard = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, seconds) {
  const rate = this.buffer.sampleRate;
  const samples = this.buffer.getChannelData(0).slice(offset * rate, (offset + seconds) * rate);
  const rises = samples.filter((sample, i) => sample >= 0.05 && samples[i - 1] < 0.05).length;
  const lasts = seconds / this.playbackRate.value;
  heard.push({ hertz: rises / lasts, when, seconds: lasts });
  start.call(this, when, offset, seconds);
};
"""


@pytest.fixture(scope="module")
def path(tones):
    findings = Findings(EFFECTS, [Event(0, 25, "noise", 1)], [Event(2, 22, "pursuit", 0.8)])
    write_timeline(tones.with_name("page.html"), tones, findings, REFERENCE)
    return tones.with_name("page.html")


def column(page, number):
    return page.locator(f"#events tbody td:nth-child({number})").all_text_contents()


def heard(page, count):
    page.wait_for_function(f"() => heard.length >= {count}")
    return page.evaluate("heard.splice(0)")


def click_lane(page, lane, share):
    page.click(lane, position={"x": share * page.locator(lane).bounding_box()["width"], "y": 10})


def brightest(page, share):
    """How bright the spectrogram is at a place, and at which share of its height."""
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    script = "(c, share) => [...c.getContext('2d').getImageData(share * c.width, 0, 1, c.height).data]"
    greens = page.eval_on_selector("#spectrogram", script, share)[1::4][::-1]
    return max(greens), greens.index(max(greens)) / len(greens)


@pytest.fixture(scope="module")
def frugal_path(tones):
    """With the bit rate of a film's page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timeline, "_SOUND_BITS", 30 * 12_000)
        findings = Findings(EFFECTS, contexts=[Event(2, 22, "pursuit", 0.8)])
        write_timeline(tones.with_name("frugal.html"), tones, findings)
    return tones.with_name("frugal.html")


@pytest.mark.parametrize("kind", ["path", "frugal_path"])
def test_clicks_play_the_right_sound(visit, request, kind):
    path = request.getfixturevalue(kind)
    page = visit(path, LISTENER)
    click_lane(page, "#effect", 21.5 / 25)
    [high] = heard(page, 1)
    assert (high["hertz"], high["seconds"]) == pytest.approx((3000, 1), rel=0.05)
    assert "high" in page.text_content("#now") and "high" in page.text_content("tr.chosen")

    page.click("#events tbody tr:has-text('0:09.50')")
    first, second = heard(page, 2)
    assert (first["hertz"], second["hertz"]) == pytest.approx((1000, 1000), rel=0.05)
    assert second["when"] == pytest.approx(first["when"] + first["seconds"]), "the pieces join without a gap"

    click_lane(page, "#context", 0.5)
    page.click("#play:has-text('Stop')")
    page.wait_for_selector("#play:has-text('Play')")


def test_zooming_and_dragging_move_the_spectrogram_and_the_events(visit, path):
    page = visit(path, LISTENER)
    (low, low_place), (high, high_place) = brightest(page, 2.5 / 25), brightest(page, 21.5 / 25)
    assert brightest(page, 0.26)[0] < 40 < 200 < min(low, high)
    assert (low_place, high_place) == pytest.approx((0.21, 0.66), abs=0.02), "500 and 3000 Hz on the mel scale"

    page.click("#zoom-in")  # 6.25 to 18.75 s
    assert brightest(page, 0.3)[0] > 200
    box = page.locator("#spectrogram").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 5, box["y"] + 50)
    page.mouse.up()  # 12.5 to 25 s
    assert brightest(page, 0.3)[0] < 40 and not page.evaluate("heard")
    click_lane(page, "#effect", 0.72)
    assert heard(page, 1)[0]["hertz"] == pytest.approx(3000, rel=0.05)

    page.mouse.wheel(0, -900)
    assert brightest(page, 0.5)[0] > 200


def test_the_table_sorts_filters_and_marks_errors_as_text(visit, path, tones):
    page = visit(path)
    assert page.text_content("h1") == tones.name and not page.locator("b, i").count()
    page.check("#errors")
    assert column(page, 1) == [MARKUP, "unheard", "high", "low"]
    assert column(page, 7) == ["false alarm", "missed", "false alarm; really low", "missed; heard as high"]
    page.uncheck("#errors")
    page.select_option("#kind", "effect")
    page.click("th[data-key=confidence]")
    assert column(page, 6) == ["0.90", "0.60", "0.30"]
    page.click("th[data-key=confidence]")
    page.fill("#confidence", "0.5")
    assert column(page, 1) == ["high", "low"]
    page.select_option("#label", "low")
    assert column(page, 1) == ["low"]
    page.select_option("#kind", "context")
    assert column(page, 1) == ["pursuit"]


def test_a_crowded_page_lists_in_parts_and_says_where_sound_is_left_out(visit, tones, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(timeline, "_SOUND_BITS", 120_000)
    events = [Event(20 + i / 200, 20 + (i + 1) / 200, "tick") for i in range(500)]
    write_timeline(tmp_path / "page.html", tones, Findings(events))
    page = visit(tmp_path / "page.html")
    page.click("#more")
    assert len(column(page, 1)) == 400 and "too long to embed whole" in caplog.text
    click_lane(page, "#spectrogram", 0.1)
    page.wait_for_selector("#now:has-text('left out')")


@pytest.mark.parametrize(("hours", "is_whole"), [(0.1, True), (2, True), (15, False)])
def test_sound_keeps_to_its_room_and_events_come_first(hours, is_whole):
    events = [Event(start, start + 5, "bang", 0.5) for start in range(0, int(hours * 3600), 100)]
    bit_rates = timeline.plan_bit_rates(hours * 3600, events)
    assert sum(bit_rates.values()) * 10 / 8 < 11e6
    assert all(bit_rates[event.onset // 10] >= max(11_000, bit_rates[1]) for event in events)
    assert all(bit_rates.values()) == is_whole


def test_a_video_shows_its_timecode(visit, tones, tmp_path):
    ffmpeg = shutil.which("ffmpeg") or pytest.skip("needs the ffmpeg program")
    picture = ["-f", "lavfi", "-i", "color=s=16x16:r=30000/1001:d=1", "-timecode", "23:59:50;00"]
    subprocess.run([ffmpeg, "-v", "error", "-t", "1", "-i", tones, *picture, tmp_path / "a.mov"], check=True)
    write_timeline(tmp_path / "page.html", tmp_path / "a.mov", Findings(EFFECTS[:2]))
    page = visit(tmp_path / "page.html")
    assert column(page, 5) == ["23:59:51;29", "23:59:59;14"] and column(page, 6) == ["23:59:52;29", "00:00:00;14"]
    assert "29.97 fps" in page.inner_text("body") and "23:59:50;00" in page.inner_text("body")
