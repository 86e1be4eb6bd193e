"""The whole loop in Chromium, and the server's guards. Screenshots go to $KAE_SCREENSHOTS, if that is set."""

import os
import shutil
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kae as api
from kae.jobs import Runner
from kae.review.opening import open_session
from kae.review.server import listening, review_app

SPY = """
window.played = 0;
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...given) { window.played++; return start.apply(this, given); };
"""


@pytest.fixture
def visit(browser, archive, tmp_path, monkeypatch):
    """Starts a server, and gives a function that opens a tab. The test fails if a script does."""
    monkeypatch.chdir(shutil.copytree(archive, tmp_path / "own"))
    problems = []

    def start(paths, model=None):
        session = open_session(paths, "review.tsv", model, runner=Runner(jobs=1))
        server, address = stack.enter_context(listening(session))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)

        def tab():
            page = context.new_page()
            page.add_init_script(SPY)
            page.on("pageerror", problems.append)
            page.goto(address)
            expect(page.locator("#frequencies span")).to_have_count(4)
            return page

        return tab

    expect.set_options(timeout=30_000)
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context(viewport={"width": 1200, "height": 900}))
        yield start
    assert not problems


def press(page, key, decisions):
    page.keyboard.press(key)
    expect(page.locator("#decisions")).to_have_text(str(decisions))


def drag(page, start, end, extent):
    """Over the spectrogram, between seconds of a stretch that is `extent` seconds long."""
    box = page.locator("#spectrogram").bounding_box()
    for action, seconds in ((page.mouse.down, start), (page.mouse.up, end)):
        page.mouse.move(box["x"] + box["width"] * seconds / extent, box["y"] + 50, steps=3)
        action()


def name_it(page, label, decisions):
    page.locator("#name").fill(label)
    press(page, "Enter", decisions)


def table():
    return [line.split("\t") for line in Path("review.tsv").read_text().splitlines()[1:]]


def photograph(page, name):
    if folder := os.environ.get("KAE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_keys_decide_and_a_second_tab_or_a_restart_loses_nothing(visit, toy):
    shutil.copy(toy.wav, "=toy.wav")
    tab = visit("=toy.wav", toy.model)
    page, other = tab(), tab()
    page.locator("tbody tr").first.click()  # a browser plays nothing before it is touched
    page.wait_for_function("() => played > 0")
    doubts = [abs(float(cell) - 0.5) for cell in page.locator("tbody td:nth-child(5)").all_inner_texts()]
    assert doubts == sorted(doubts)
    for each in (page, other):
        each.select_option("#order", "time")
        expect(each.locator("#now")).to_contain_text("beep \u00b7 =toy.wav \u00b7 0:02.0", use_inner_text=True)
    press(page, "a", 1)
    press(page, "r", 2)
    press(page, "u", 1)
    press(page, "r", 2)
    page.keyboard.press("l")
    name_it(page, "<i>bleep", 3)
    other.locator("tbody tr").last.click()
    press(other, "a", 4)
    assert [(row[0], row[3], row[4]) for row in table()] == [
        ("'=toy.wav", "beep", "beep"),
        ("'=toy.wav", "background", "hiss"),
        ("'=toy.wav", "<i>bleep", "beep"),
        ("'=toy.wav", "hiss", "hiss"),
    ]
    again = visit("=toy.wav", toy.model)()
    expect(again.locator("tbody tr")).to_have_count(0)
    again.select_option("#kind", "decided")
    expect(again.locator("tbody td:nth-child(6)")).to_have_text(["accepted", "rejected", "was beep", "accepted"])
    expect(again.locator("tbody td:nth-child(1)").nth(2)).to_have_text("<i>bleep")
    photograph(again, "decided")


@pytest.mark.slow
def test_a_sound_is_drawn_found_again_and_learnt(visit):
    api.build_index("tapes", "index", runner=Runner(jobs=1))
    page = visit("index")()
    page.locator("#place").fill("tapes/a.wav@0:00")
    page.keyboard.press("Enter")
    expect(page.locator("#now")).to_contain_text("tapes/a.wav from 0:00")
    drag(page, 3, 4.6, 20)
    name_it(page, "warble", 1)
    drag(page, 4.6, 4, 20)
    expect(page.locator("tr.chosen td").nth(3)).to_have_text("1.00 s")
    assert [(round(float(row[1]), 1), round(float(row[2]), 1), *row[3:5]) for row in table()] == [(3, 4, "warble", "")]
    page.get_by_role("button", name="Find more like this").click()
    expect(page.locator("#kind")).to_have_value("similar")
    for count in range(2, 5):
        press(page, "a", count)
    assert {round(float(row[1]) / 2 + float(row[2]) / 2 - 0.5) for row in table()} <= {3, 14}
    page.get_by_role("button", name="Learn from the decisions").click()
    expect(page.locator("#learnt")).to_contain_text("Saved the model in review-model")
    photograph(page, "learnt")
    assert "warble" in {event.label for event in api.Detector("review-model").detect("warble.wav")}


def test_a_video_shows_its_picture(visit, toy):
    ffmpeg = shutil.which("ffmpeg") or pytest.skip("needs ffmpeg")
    picture = ["-f", "lavfi", "-i", "testsrc=d=14:s=160x90:r=5", "-deadline", "realtime", "-c:v", "libvpx"]
    subprocess.run([ffmpeg, "-v", "error", "-i", toy.wav, *picture, "-c:a", "libvorbis", "film.webm"], check=True)
    page = visit("film.webm", toy.model)()
    expect(page.locator("#video")).to_be_visible()
    page.wait_for_function("() => document.getElementById('video').currentTime > 1")
    photograph(page, "video")


def test_a_decision_that_cannot_be_saved_is_not_shown(visit, toy):
    page = visit(toy.wav, toy.model)()
    Path("review.tsv").write_text("a.wav\t1\t2\tsomeone else's\n")
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("is not a review")
    expect(page.locator("tbody td:nth-child(6)")).to_have_text([""] * 4)


def test_the_server_answers_only_its_own_page_about_its_own_recordings(toy, archive, tmp_path):
    open_session([archive / "rasp.wav", toy.wav], tmp_path / "review.tsv", toy.model)
    session = open_session(toy.wav, tmp_path / "review.tsv", toy.model)
    client, own = review_app(session, "secret").test_client(), {"Origin": "http://localhost"}
    listing = {"order": "time", "label": None, "decided": False}
    assert client.get("/secret/").status_code == 200
    assert {item["recording"] for item in client.post("/secret/overview", json=listing, headers=own).json["items"]} == {
        2
    }
    for path, headers in (
        ("/", {}),
        ("/secre/", {}),
        ("/secret/", {"Host": "example.test"}),
        ("/secret/", {"Origin": "null"}),
    ):
        assert client.get(path, headers=headers).status_code == 403
    for headers in ({}, {"Origin": "http://localhost:81"}, {"Origin": "http://example.test"}):
        assert client.post("/secret/overview", json=listing, headers=headers).status_code == 403
    assert [client.get(f"/secret/video/{number}").status_code for number in (1, 2, "../review.tsv")] == [400, 200, 404]
    assert client.post("/secret/place", json=str(archive / "rasp.wav"), headers=own).status_code == 400
    backwards = {"recording": 2, "event": {"onset": 2, "offset": 1, "label": "dog"}}
    assert client.post("/secret/decide", json={"before": None, "after": backwards}, headers=own).status_code == 400
    with listening(session) as (server, _):
        assert server.socket.getsockname()[0] == "127.0.0.1"
