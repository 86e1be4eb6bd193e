"""Tables in the forms that ELAN, BirdNET, Audition and Reaper export."""

import pytest

from kae.errors import KaeError
from kae.labels import read_labels

EVENTS = [(1, 3, "dog"), (65, 67.5, "cat")]
ELAN_FORMATS = {
    "hh:mm:ss.ms": lambda time: f"00:{time // 60:02.0f}:{time % 60:06.3f}",
    "ss.msec": lambda time: str(float(time)),
    "msec": lambda time: str(round(time * 1000)),
    "PAL": lambda time: f"00:{time // 60:02.0f}:{int(time % 60):02d}:{int(time % 1 * 25):02d}",
}
ELAN_CHOICES = ["ss.msec", "hh:mm:ss.ms", "hh:mm:ss.ms ss.msec", "ss.msec msec", "hh:mm:ss.ms ss.msec msec PAL"]
AUDITION = "Name\tStart\tDuration\tTime Format\tType\tDescription\n"
REAPER = "#,Name,Start,End,Length,Color\n"


def tabs(*rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def elan_times(onset, offset, formats, with_duration=True):
    times = (onset, offset, offset - onset) if with_duration else (onset, offset)
    return [ELAN_FORMATS[name](time) for time in times for name in formats.split()]


@pytest.mark.parametrize("formats", ELAN_CHOICES)
@pytest.mark.parametrize("lead", [["Sounds", ""], ["Sounds", "Ann"], ["Sounds"], []], ids=repr)
def test_elan_without_a_header(read, caplog, formats, lead):
    assert read(tabs(*([*lead, *elan_times(a, b, formats), label] for a, b, label in EVENTS))) == {"labels": EVENTS}
    assert not caplog.text


@pytest.mark.parametrize("formats", [*ELAN_CHOICES, "msec"])
def test_elan_without_durations(read, formats):
    rows = [[f"tier {label}", "", *elan_times(a, b, formats, False), label] for a, b, label in EVENTS]
    media = ['"#file:///a.wav -- offset: 0, duration: 00:01:10.000 / 70.000 / 70000, ms per sample: 40.0"']
    assert read(tabs(media, [], *rows)) == {"labels": EVENTS}


@pytest.mark.parametrize("formats", [*ELAN_CHOICES, "msec"])
def test_elan_with_a_column_for_each_tier(read, formats):
    header = [f"{time} - {name}" for time in ("Begin Time", "End Time", "Duration") for name in formats.split()]
    rows = [*elan_times(1, 3, formats), "dog", "rain"], [*elan_times(65, 67.5, formats), "", "cat"]
    assert read(tabs([*header, "Sound", "Other"], *rows)) == {"labels": [EVENTS[0], (1, 3, "rain"), EVENTS[1]]}


def test_elan_over_several_files(read):
    rows = [["Sounds", "", *elan_times(a, b, "ss.msec"), f'"{c}" far', f"{c}.eaf", f"/x/{c}.eaf"] for a, b, c in EVENTS]
    assert read(tabs(*rows)) == {"/x/dog.eaf": [(1, 3, '"dog" far')], "/x/cat.eaf": [(65, 67.5, '"cat" far')]}


def test_exports_that_went_through_a_spreadsheet(read):
    assert read('Sounds\t\t1\t3\t2\t"dog\tfar"\n') == {"labels": [(1, 3, "dog\tfar")]}
    assert read("Begin Time - ss.msec;End Time - ss.msec;Sounds;Remarks\n1;3;dog;checked\n") == {"labels": EVENTS[:1]}
    assert read("Name;Start;End;#\ncat;65;67,5;R1\n") == {"labels": EVENTS[1:]}


def test_a_recording_before_a_duration_is_no_tier(read):
    assert read("a.wav\t1\t3\t2\tdog\nb.wav\t0\t600\t600\tcat\n") == {"a.wav": EVENTS[:1], "b.wav": [(0, 600, "cat")]}


BIRDNET_RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Common Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
)
BIRDNET = {
    "results.csv": (
        "in/a.wav",
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n3.0,6.0,Strix aluco,Tawny Owl,0.9,in/a.wav\n",
    ),
    "selection.table.txt": (
        "in/a.wav",
        BIRDNET_RAVEN + "1\tSpectrogram 1\t1\t3.0\t6.0\t0\t15000\tTawny Owl\ttawowl1\t0.9000\tin/a.wav\t3.0\n",
    ),
    "results.txt": ("a", "3.0\t6.0\tStrix aluco, Tawny Owl\t0.9000\n"),
    "results.kaleidoscope.csv": (
        "/data/in/a.wav",
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence,lat,lon,week,overlap,sensitivity\n"
        "/data,in,a.wav,3.0,3.0,Strix aluco,Tawny Owl,0.9000,-1.0000,-1.0000,-1,0.0,1.0\n",
    ),
}


@pytest.mark.parametrize("ending", BIRDNET)
def test_birdnet(tmp_path, caplog, ending):
    recording, text = BIRDNET[ending]
    (tmp_path / f"a.BirdNET.{ending}").write_text(text)
    [event] = read_labels(tmp_path / f"a.BirdNET.{ending}")[recording]
    assert (event.onset, event.offset, event.label, event.confidence) == (3, 6, "Tawny Owl", 0.9)
    assert not caplog.text


def test_birdnet_heard_nothing(read):
    row = "1\tSpectrogram 1\t1\t0\t3\t0\t15000\tnocall\tnocall\t1.0\ta.wav\t0\n"
    assert read(BIRDNET_RAVEN + row) == {"a.wav": []}


def test_other_labels_with_a_comma_stay_whole(read):
    assert read("3\t6\tAir horn, truck horn\t0.9\n") == {"labels": [(3, 6, "Air horn, truck horn")]}


@pytest.mark.parametrize(
    ("cells", "onset", "offset"),
    [
        ("1:05.000\t0:02.500\tdecimal", 65, 67.5),
        ("1:01:05.000\t0:02.500\tdecimal", 3665, 3667.5),
        ("3120000\t120000\t48000 Hz", 65, 67.5),
        ("00:01:05:00\t00:00:02:12\t24 fps", 65, 67.5),
        ("00:01:00;02\t00:00:01;00\t29.97 fps", 60.06, 61.061),
        ("00:01:00:00\t00:00:01:00\t23.976 fps", 60.06, 61.061),
    ],
)
def test_audition(read, caplog, cells, onset, offset):
    assert read(f"{AUDITION}cat\t{cells}\tCue\tclose by\n") == {"labels": [(onset, offset, "cat")]}
    assert not caplog.text


@pytest.mark.parametrize("times", ["1:05.000,1:07.500,0:02.500", "65.000,67.500,2.500"])
def test_reaper(read, caplog, times):
    assert read(f"{REAPER}M1,slate,0:01.000,,,\nR1,cat,{times},FF0000\n") == {"labels": EVENTS[1:]}
    assert "labels.tsv:2: left out a point label" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (REAPER + "R1,cat,33.3.00,34.4.00,1.1.00\n", ":2: the onset '33.3.00' counts beats"),
        (REAPER + "R1,cat,00:01:05:00,00:01:07:12,00:00:02:12\n", ":2: the onset '00:01:05:00' counts frames"),
        (REAPER + "R1,cat,48000,96000,48000\n", ":1: Reaper's whole numbers may be samples or frames"),
        (AUDITION + "cat\t33:3.00\t1:1.00\tBars and Beats\tCue\n", ":2: cannot read the onset '33:3.00'"),
        (AUDITION + "cat\t00:01:05:00\t00:00:02:12\t29.97 fps\tCue\n", ":2: '29.97 fps' does not say whether"),
        ("Sounds\t\t00:00:01:00\t00:00:03:00\tdog\n", ":1: the onset '00:00:01:00' counts frames"),
        ("1000\t3000\t2000\tdog\n", ":1: these whole numbers may be seconds or milliseconds"),
    ],
)
def test_times_that_cannot_be_known(read, content, message):
    with pytest.raises(KaeError, match=message):
        read(content)
