"""Measurements are no labels, totals are no events, and thousands are no decimals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae.errors import KaeError
from kae.events import Event
from kae.labels import FORMATS, read_labels, read_regions, write_labels

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t{}\n1\tSpectrogram 1\t1\t1\t3\t{}\n"
SHEET = "label,start,end\ndog,1,3\ncat,5,8\n"
NAMED = "filename,onset,offset,event_label\na.wav,1,3,dog\na.wav,5,8,cat\n"
BARE = "1\t3\tdog\n5\t8\tcat\n"
EVENTS = [(1, 3, "dog"), (5, 8, "cat")]


@pytest.mark.parametrize(
    "content",
    [
        RAVEN.format("Purity", "0.43"),
        RAVEN.format("Harmonics", "3"),
        RAVEN.format("Peak", "440 Hz"),
        "start,end,sound\n1,3,0.43\n",
        "start,end\n1,3\n",
        "1.0\t3.0\t2.0\n",
        "1\t3\t2\n5\t8\t3\n",
        "a.wav\t1\t3\t0.43\n",
        "a.wav\t1\t3\t-12\n",
        "a.wav\t1\t3\t440\tdog\n",
        "1.5\t3.5\t440.0\tdog\n",
        "Sounds\t\t1.0\t3.0\t2.0\n",
        "Sounds\t\t1.0\t3.0\t2.0\tdog\nSounds\t\t5.0\t7.0\t1.0\tcat\n",  # an end was edited
    ],
)
def test_numbers_are_not_taken_for_labels(read, content):
    with pytest.raises(KaeError, match=r"labels.tsv(:\d)?: .*(label|cells)"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [RAVEN.format("Purity\tBird\tCount\tNotes", "0.43\tdog\t2\tfar"), "event,start,end,category\n1,1,3,dog\n"],
)
def test_words_are_found_among_numbers(read, content):
    assert read(content) == {"labels": EVENTS[:1]}


def test_whole_numbers_may_be_classes(read):
    assert (
        read("0\t1\t1\n1\t2\t1\n") == read("start,end,class\n0,1,1\n1,2,1\n") == {"labels": [(0, 1, "1"), (1, 2, "1")]}
    )


@pytest.mark.parametrize(
    "content",
    [
        *(SHEET + row for row in ("Total,6,11", "Mean,3,5.5", "Gesamt:,,", "TOTAL,,11\nMax,5,8", "Total time (s),1,8")),
        *(NAMED + row for row in ("Total,,,2", "Sum,7,9,all", "a.wav,6,11,Total", ",6,11,Summe", "a.wav Total,6,11")),
        *(BARE + row for row in ("6\t11\tTotal", "Total\t11", "Total\t6\t11\t5")),
        "label,start,end\ndog,1,3\ndog Total,,3\ncat,5,8\nGrand Total,6,11",
        "label,start,length\ndog,1,2\ncat,5,3\nSum,6,5",
        RAVEN.format("Annotation", "dog") + "2\tSpectrogram 1\t1\t5\t8\tcat\n\t\t\t0\t5\tTotal",
    ],
)
def test_totals_are_left_out(read, caplog, content):
    assert list(read(content).values()) == [EVENTS]
    assert "left out a row of totals" in caplog.text


def test_totals_are_no_regions(tmp_path):
    (tmp_path / "regions.csv").write_text("file,start,end\na.wav,1,3\nTotal,1,3\n")
    assert list(read_regions(tmp_path / "regions.csv")) == ["a.wav"]


def test_a_total_that_may_be_a_class_is_refused(read):
    with pytest.raises(KaeError, match=":4: 'Total' may be a total or a class"):
        read(SHEET + "Total,0,20\n")
    assert read(SHEET + "total silence,9,20\n")["labels"][-1] == (9, 20, "total silence")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"segments", "otio", "fcpxml", "premiere"}))
def test_a_class_called_total_reads_back(tmp_path, format):
    events = [Event(1, 3, "dog"), Event(5, 8, "cat"), Event(9, 10, "Total")]
    write_labels(tmp_path / "out", {"max": events}, format)
    assert list(read_labels(tmp_path / "out").values()) == [events]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ('950,990,a\n"1,200","1,260",a', (1200, 1260)),
        ('990,"1,200",a', (990, 1200)),
        ('0.5,2,a\n"1,201","1,262",a', (1201, 1262)),
        ("1,200\t1,260.5\ta", (1200, 1260.5)),
        ("950,5;990;a\n1.200;1.260;a", (1200, 1260)),
        ("1 200;1'260;a", (1200, 1260)),
        ("1,200;1,260;a", (1.2, 1.26)),
        ("0,500\t1,260\ta", (0.5, 1.26)),
        ("0\t1\ta\n1.200\t1.260\ta", (1.2, 1.26)),
    ],
)
def test_thousands_where_the_file_makes_them_plain(read, rows, last):
    assert read(rows)["labels"][-1][:2] == last


@pytest.mark.parametrize(
    "rows",
    ['1,2,a\n"1,234","1,267",a', "1\t2\ta\n1,200\t1,260\ta", "950;990;a\n1.200;1.260;a", "5,5\t6\ta\n7.200\t8.260\ta"],
)
def test_thousands_that_may_be_decimals_are_refused(read, rows):
    with pytest.raises(KaeError, match=r":2: '.*' may be thousands or decimals"):
        read(rows)


@given(
    times=st.lists(st.integers(0, 5000), min_size=2, max_size=8, unique=True).map(sorted),
    decimals=st.integers(0, 3),
    marks=st.sampled_from([",.", ".,", " ,"]),
    delimiter=st.sampled_from(",;\t"),
)
def test_grouped_times_are_read_rightly_or_refused(tmp_path_factory, times, decimals, marks, delimiter):
    times = [times[0] % 800 + 100, 950, *(time for time in times if time > 950), 5001, 5002]
    spans = list(zip(times[::2], times[1::2], strict=False))
    cells = [[f'"{time:,.{decimals}f}"'.translate(str.maketrans(",.", marks)) for time in span] for span in spans]
    path = tmp_path_factory.getbasetemp() / "grouped.csv"
    path.write_text("\n".join(delimiter.join(row) for row in [["label", "start", "end"], *(["a", *r] for r in cells)]))
    try:
        assert [(event.onset, event.offset) for event in read_labels(path)["grouped"]] == spans
    except KaeError as error:
        assert decimals == 0 and "may be thousands" in str(error)
