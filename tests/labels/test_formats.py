import csv
import io
import json
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from praatio import textgrid

from kae.errors import KaeError
from kae.events import Detections, Event, Timeline
from kae.labels import FORMATS, SPAN_COLUMNS, UNLABELLED, Style, open_writer, read_labels, read_regions, write_labels
from kae.labels.collector import MAX_SECONDS
from kae.labels.formats import WRITERS
from kae.labels.reading import read_events_or_spans
from kae.spans.timecode import Timecode

TIMELINES = ["otio", "fcpxml", "premiere"]
READABLE = [format for format in FORMATS if format not in TIMELINES]
EVENTS = [Event(0.5, 2.25, "gun shot", 0.75), Event(1.0, 3700.125, "siren", 0.5)]
AWKWARD = [
    *("=SUM(A1)", "'=x", "+1", "-", "@home", "<b>", "&amp;", "R&B", "../x", "NA", "007", "1.5", "<NA>", "# 1", "\\"),
    *('"', '"a" b', "a,b;c|d", "a --> b", "50%", "%20", ";;", "item [1]:", '"IntervalTier"', "! x", "サイレン", "|M:x"),
    *("x;=1+1;", "a,'-b", "Mean time", "1e3"),
]
texts = st.text(st.characters(exclude_categories=("Cc", "Cs")), min_size=1).map(str.strip).filter(bool)
spans = st.lists(st.tuples(st.integers(0, 10**9), st.integers(1, 10**7)), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


def round_trip(folder, format, name, events):
    path = folder / f"take{WRITERS[format].suffix}"
    write_labels(path, {name: events}, format)
    [(key, found)] = read_labels(path).items()
    assert key == (name if WRITERS[format].holds_many else "take")
    expected = sorted((e.onset, e.offset, UNLABELLED if format == "segments" else e.label) for e in events)
    assert sorted((e.onset, e.offset, e.label) for e in found) == expected


def test_public_files(shared):
    with (shared / "formats/expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        events = [event for events in read_labels(shared / "formats" / row["path"]).values() for event in events]
        assert len(events) == int(row["events"]), row["path"]
        if events:
            extent = f"{min(e.onset for e in events):.6f}", f"{max(e.offset for e in events):.6f}"
            assert extent == (row["first_onset"], row["last_offset"]), row["path"]


def test_public_textgrids_read_as_in_praatio(shared):
    for path in (shared / "formats/textgrid").iterdir():
        tiers = textgrid.openTextgrid(str(path), False, "silence", "rename").tiers
        expected = [tuple(entry) for tier in tiers if tier.tierType == "IntervalTier" for entry in tier.entries]
        assert [(e.onset, e.offset, e.label) for e in read_labels(path)[path.stem]] == expected


@pytest.mark.parametrize("format", READABLE)
def test_awkward_labels_and_names_read_back(folder, format):
    for text in AWKWARD:
        round_trip(folder, format, text, [Event(1, 2, text), Event(1.5, 3, text)])


@pytest.mark.parametrize("format", READABLE)
@settings(max_examples=15)
@given(name=texts, label=texts, milliseconds=spans)
def test_any_events_read_back(folder, format, name, label, milliseconds):
    round_trip(
        folder, format, name, [Event(start / 1000, (start + size) / 1000, label) for start, size in milliseconds]
    )


@pytest.mark.parametrize("format", ["tsv", "csv", "json", "textgrid", "ctm", "edl"])
def test_line_breaks_tabs_and_microseconds_read_back(folder, format):
    round_trip(folder, format, "a\tb\nc.wav", [Event(0.000062, 1.234567, "two\nlines\tand a tab")])


@pytest.mark.parametrize("format", READABLE)
def test_no_events_and_any_extension_read_back(tmp_path, format):
    for events in ([], EVENTS):
        write_labels(tmp_path / "saved.out", {"a.wav": events}, format)
        found = [event for events in read_labels(tmp_path / "saved.out").values() for event in events]
        assert [event.offset for event in found] == [event.offset for event in events]


@pytest.mark.parametrize("format", READABLE)
@settings(max_examples=60)
@given(
    edits=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 12) | st.just(10_000),
            st.sampled_from([*'"\n\t ,;:.-=[]{}\\%\0', "1e999", "nan", "9" * 5000, "-->", "null", ""]).map(str.encode)
            | st.binary(max_size=3),
        ),
        min_size=1,
        max_size=4,
    )
)
@example(edits=[(0, 0, b"[" * 100_000)])
@example(edits=[(0.9, 0, b"x" * 200_000)])
def test_damaged_files_give_sound_events_or_a_message(folder, format, edits):
    path = folder / f"damaged{WRITERS[format].suffix}"
    write_labels(path, {"a.wav": EVENTS}, format, force=True)
    content = bytearray(path.read_bytes())
    for place, length, replacement in edits:
        start = int(place * len(content))
        content[start : start + length] = replacement
    path.write_bytes(content)
    with suppress(KaeError):
        for events in read_labels(path).values():
            assert all(0 <= e.onset <= e.offset <= MAX_SECONDS and e.label for e in events)


@pytest.mark.parametrize("format", TIMELINES)
def test_timelines_are_refused_as_labels(tmp_path, format):
    write_labels(tmp_path / "saved.out", {"a.wav": EVENTS}, format)
    with pytest.raises(KaeError, match="kae writes but does not read"):
        read_labels(tmp_path / "saved.out")


def test_edls_without_clip_names_are_read(read):
    edit = "001  001      V     C        00:00:01:00 00:00:02:00 00:00:01:00 00:00:02:00\n"
    text = f"TITLE: a\nFCM: NON-DROP FRAME\n\n{edit} |C:ResolveColorBlue |M:a%7Cb |D:25\n* SECONDS: 1.000 2.010\n\n"
    assert read(text, "a.edl") == {"a": [(1, 2.01, "a|b")]}


def test_a_cut_textgrid_is_refused(tmp_path):
    path = tmp_path / "a.TextGrid"
    write_labels(path, {"a": EVENTS})
    assert [len(tier.entries) for tier in textgrid.openTextgrid(str(path), False).tiers] == [1, 1]
    path.write_text(path.read_text().rpartition("intervals [")[0])
    with pytest.raises(KaeError, match="cut short"):
        read_labels(path)


@pytest.mark.parametrize("format", ["tsv", "csv", "raven"])
def test_formulas_are_text_to_a_spreadsheet(tmp_path, format):
    write_labels(tmp_path / "out", {"-2+cmd|x!A1": [Event(1, 2, "=SUM(A1)")]}, format)
    cells = list(csv.reader(io.StringIO((tmp_path / "out").read_text().replace("\t", ","))))[1]
    assert "'=SUM(A1)" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_ffmpeg_reads_the_subtitles(tmp_path, suffix):
    import av

    write_labels(tmp_path / f"a.{suffix}", {"a": EVENTS})
    with av.open(tmp_path / f"a.{suffix}") as container:
        cues = [(p.pts * p.time_base, p.duration * p.time_base, bytes(p)) for p in container.demux() if p.size]
    assert cues == [(event.onset, event.duration, event.label.encode()) for event in EVENTS]


def test_kaldi_cuts_by_the_segments(tmp_path, kaldi):
    write_labels(tmp_path / "segments", {"a": [Event(0, 0.5, ""), Event(9.5, 10, ""), Event(10, 11, "")]})
    (tmp_path / "feats.ark").write_text("a [" + "\n 0" * 1100 + " ]\n")
    command = [kaldi("extract-feature-segments"), "--snip-edges=false", "ark:feats.ark", "segments", "ark,t:-"]
    matrices = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split("]")[:-1]
    assert [matrix.count("\n  0") for matrix in matrices] == [50, 50, 100]
    assert sorted(map(str.strip, matrices)) == list(map(str.strip, matrices))


def test_json_has_every_field_of_a_subclass(tmp_path):
    @dataclass(frozen=True)
    class Scene(Event):
        effects: tuple[Event, ...] = ()

    with open_writer(tmp_path / "a.json", ["a", "b"], style=Style(about={"model": {"name": "m"}})) as writer:
        writer.write("a", [Scene(0, 0.1 + 0.2, "fight", 0.5, effects=(EVENTS[0],))], Timeline(9.0))
        writer.write("b", [])
    document = json.loads((tmp_path / "a.json").read_text())
    [scene] = document["events"]
    assert (document["model"], scene["offset"], scene["effects"][0]["event_label"]) == ({"name": "m"}, 0.3, "gun shot")
    assert document["recordings"] == [{"filename": "a", "duration": 9}, {"filename": "b", "duration": None}]


def test_spans_without_labels_read_back_as_regions(tmp_path):
    write_labels(tmp_path / "a.tsv", {"a": [Event(0, 1, "")]}, columns=SPAN_COLUMNS)
    assert (tmp_path / "a.tsv").read_text() == "filename\tonset\toffset\na\t0.000\t1.000\n"
    assert read_regions(tmp_path / "a.tsv") == {"a": [Event(0, 1, UNLABELLED)]}


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.json"])
def test_spans_without_labels_are_no_class(tmp_path, name):
    write_labels(tmp_path / name, {"a": [Event(0, 1, "")]}, columns=SPAN_COLUMNS)
    with pytest.raises(KaeError, match="have no labels"):
        read_labels(tmp_path / name)
    assert read_events_or_spans(tmp_path / name) == {"a": [Event(0, 1, UNLABELLED)]}


def test_cue_settings_may_follow_a_tab(read):
    assert read("WEBVTT\n\n00:01.000\t-->\t00:02.500\talign:start line:0\ndog\n", "a.vtt") == {"a": [(1, 2.5, "dog")]}


def test_raven_tables_give_the_channel_and_the_band(tmp_path):
    write_labels(tmp_path / "a.selections.txt", Detections(EVENTS, "a.wav", Timeline(channel=2, band=96000.0)))
    rows = csv.DictReader(io.StringIO((tmp_path / "a.selections.txt").read_text()), delimiter="\t")
    assert {(row["Channel"], row["Low Freq (Hz)"], row["High Freq (Hz)"]) for row in rows} == {("3", "0.0", "96000.0")}


@pytest.mark.parametrize("format", ["tsv", "csv", "raven"])
@given(text=st.text("=+-@;,|\"' \t\n(x", max_size=8).map("x{}x".format))
@example(text="x;=1+1;.wav")
@example(text='x, "=1')
def test_no_separator_lays_a_formula_bare(folder, format, text):
    label = " ".join(text.split()) if format == "raven" else text
    round_trip(folder, format, text, [Event(1, 2, label), Event(2, 3, label)])
    written = (folder / f"take{WRITERS[format].suffix}").read_text()
    assert not any(cell.lstrip('" ').startswith(tuple("=+-@")) for cell in re.split("[\t\n,;|]", written))
    assert not any(word.lstrip('"').startswith("=") for word in written.split())


def test_ordinary_names_get_no_apostrophe(tmp_path):
    names = ["Band - Song (live).wav", "take -1.wav", "a+b=c@home.wav"]
    write_labels(tmp_path / "a.csv", dict.fromkeys(names, EVENTS))
    assert "'" not in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(("per_second", "dropped"), [(30, 2), (60, 4), (30, 0), (24, 0)])
def test_timecode_equals_counting_the_frames(per_second, dropped):
    mark = ";" if dropped else ":"
    names = (
        f"{minute // 60:02d}:{minute % 60:02d}:{second:02d}{mark}{frame:02d}"
        for minute in range(59, 72)
        for second in range(60)
        for frame in range(dropped if second == 0 and minute % 10 else 0, per_second)
    )
    start, *later = islice(names, 100, None)
    timecode = Timecode(Timeline(None, Fraction(per_second * 1000, 1001), start))
    assert [timecode.text(frame) for frame in range(1, len(later) + 1)] == later


@pytest.mark.parametrize(
    ("timeline", "mode", "times"),
    [
        (Timeline(), "NON-DROP", "01:00:00:00 01:00:01:00"),
        (Timeline(None, Fraction(30000, 1001), "10:00:00;00"), "DROP", "11:00:00;00 11:00:01;00"),
        (Timeline(None, Fraction(30000, 1001), None), "NON-DROP", "00:59:56:12 00:59:57:12"),
        (Timeline(None, Fraction(25), "23:30:00:10"), "NON-DROP", "24:30:00:10 24:30:01:10"),
    ],
)
def test_markers_are_in_the_videos_timecode(capsys, timeline, mode, times):
    with open_writer(None, ["film.mov"], "edl") as writer:
        writer.write("film.mov", [Event(3600, 3601, "siren")], timeline)
    assert f"FCM: {mode} FRAME\n\n001  001      V     C        {times} {times}\n" in capsys.readouterr().out
