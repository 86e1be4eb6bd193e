"""Each file is read back by a reader that is not kae's."""

import csv
import sys
from fractions import Fraction
from xml.etree import ElementTree

import opentimelineio as otio
import pytest

from kae import write_labels
from kae.events import Detections, Event, Term, Timeline

ODD = 'it\'s <b> & "|M:x" 100% サイレン'
# Their times lie within frames at every rate. The last is past midnight where the timecode begins at 23:59.
EVENTS = [Event(1.03, 3.03, "gun_shot", 0.9), Event(2.03, 2.51, ODD, 0.5), Event(70.03, 75.03, "dog", 0.4)]
LABELS = [event.label for event in EVENTS]
VOCABULARY = {"gun_shot": Term("key"), "dog": Term("animals")}
TIMELINES = [
    Timeline(100),
    Timeline(100, time_reference=86_340),
    Timeline(100, Fraction(25), "23:59:00:00"),
    Timeline(100, Fraction(24000, 1001), "01:00:00:00"),
    Timeline(100, Fraction(30000, 1001), "23:59:00;02"),
    Timeline(100, Fraction(60000, 1001), "23:59:00;04"),
]
every_timeline = pytest.mark.parametrize("timeline", TIMELINES)


@pytest.fixture
def written(tmp_path):
    def write(format, timeline=TIMELINES[0], events=EVENTS, name="it's #1 & more.mov"):
        write_labels(tmp_path / format, Detections(events, str(name), timeline, VOCABULARY), format)
        return (tmp_path / format).read_text()

    return write


def expected(timeline):
    """The rate, the first frame's number, and the frames in which each event begins and ends."""
    rate = timeline.frame_rate or 25
    first = otio.opentime.from_timecode(timeline.timecode or "00:00:00:00", float(rate)).value
    frames = [(int(event.onset * rate), int(event.offset * rate)) for event in EVENTS]
    return float(rate), round(first + (timeline.time_reference or 0) * rate), frames


def frames_of(span):
    return span.start_time.value, span.end_time_exclusive().value


@every_timeline
@pytest.mark.parametrize(("format", "adapter"), [("otio", "otio_json"), ("premiere", "fcp_xml")])
def test_timelines_hold_the_recording_and_its_markers(written, tmp_path, timeline, format, adapter):
    rate, first, frames = expected(timeline)
    edit = otio.adapters.read_from_string(written(format, timeline), adapter)
    assert [(m.name, frames_of(m.marked_range)) for m in edit.tracks.markers] == list(zip(LABELS, frames, strict=True))
    assert (edit.global_start_time.value, edit.global_start_time.rate) == (first, pytest.approx(rate))
    clips = edit.find_clips()
    assert [clip.parent().kind for clip in clips] == (["Video", "Audio"] if timeline.frame_rate else ["Audio"])
    for clip in clips:
        assert frames_of(clip.source_range) == (first, first + int(100 * rate))
        assert clip.media_reference.target_url.endswith("/it%27s%20%231%20%26%20more.mov")


@every_timeline
def test_an_edl_keeps_its_labels_and_goes_on_past_midnight(written, timeline):
    rate, first, frames = expected(timeline)
    edit = otio.adapters.read_from_string(written("edl", timeline), "cmx_3600", rate=rate)
    clips = edit.find_clips()
    assert [clip.name for clip in clips] == LABELS
    assert [clip.source_range.start_time.value - first for clip in clips] == [onset for onset, _ in frames]
    assert [clip.range_in_parent().start_time.value for clip in clips] == [onset - frames[0][0] for onset, _ in frames]
    if ";" not in (timeline.timecode or ""):  # this reader passes over drop-frame markers
        markers = [(marker.name, marker.color) for clip in clips for marker in clip.markers]
        assert markers == list(zip(LABELS, ["RED", "BLUE", "ORANGE"], strict=True))


def test_events_that_begin_together_all_reach_an_edl(written):
    text = written("edl", events=[Event(1, 2, label) for label in "abc"])
    assert [clip.name for clip in otio.adapters.read_from_string(text, "cmx_3600", rate=25).find_clips()] == [*"abc"]


def test_opentimelineio_reads_final_cuts_markers(written):
    _, first, frames = expected(TIMELINES[2])
    [clip] = otio.adapters.read_from_string(written("fcpxml", TIMELINES[2], name="a.mov"), "fcpx_xml").find_clips()
    assert [marker.name for marker in clip.markers] == LABELS
    assert [frames_of(marker.marked_range) for marker in clip.markers] == [(first + a, first + b) for a, b in frames]


@every_timeline
def test_final_cuts_times_are_whole_frames(written, timeline):
    """OpenTimelineIO's reader rounds the frame rate down, so this reads the XML itself."""
    rate, first, frames = expected(timeline)
    root = ElementTree.fromstring(written("fcpxml", timeline))
    frame = Fraction(root.find(".//format").get("frameDuration")[:-1])
    spans = [[Fraction(m.get(key)[:-1]) / frame for key in ("start", "duration")] for m in root.iter("marker")]
    assert float(1 / frame) == rate and spans == [[first + onset, offset - onset] for onset, offset in frames]
    assert root.find(".//sequence").get("tcFormat") == ("DF" if ";" in (timeline.timecode or "") else "NDF")


def test_markers_are_told_apart_by_family(written):
    markers = otio.adapters.read_from_string(written("otio")).tracks.markers
    assert [marker.color for marker in markers] == ["RED", "BLUE", "ORANGE"]
    assert len({colour.text for colour in ElementTree.fromstring(written("premiere")).iter("pproColor")}) == 3
    assert [word.get("value") for word in ElementTree.fromstring(written("fcpxml")).iter("keyword")] == [
        "key",
        "animals",
    ]


def test_reaper_gets_coloured_regions(written):
    rows = list(csv.DictReader(written("reaper").splitlines()))
    assert [row["Name"] for row in rows] == LABELS and len({row["Color"] for row in rows}) == 3
    assert [*rows[2].values()] == ["R3", "dog", "00:01:10.030", "00:01:15.030", "00:00:05.000", "E96F24"]


@pytest.mark.parametrize("format", ["fcpxml", "premiere"])
def test_xml_has_the_pictures_size_and_no_forbidden_character(written, film, format):
    root = ElementTree.fromstring(written(format, TIMELINES[4], [Event(1, 2, "a\x07\udcff\nb")], film))
    assert "32" in (root.findtext(".//width"), root.find(".//format").get("width"))
    assert "a\ufffd\ufffd b" in (root.findtext(".//marker/name"), root.find(".//marker").get("value"))


@pytest.mark.parametrize(
    "call", [["detect", "-o", "a.otio"], ["detect", "-o", "a.xml"], ["highlights", "-o", "a.otio"]]
)
def test_a_missing_extra_is_named_before_the_work(kae, toy, monkeypatch, tmp_path, call):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "opentimelineio", None)
    status, _, message = kae(*call, "--model", toy.folder, "absent.wav")
    assert status == 1 and "pip install 'kae[editors]'" in message and not list(tmp_path.iterdir())
