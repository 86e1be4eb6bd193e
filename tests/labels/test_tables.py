import pytest

from kae.errors import KaeError
from kae.labels import UNLABELLED, read_labels, read_regions
from kae.labels.file import MAX_BYTES, MAX_LINES

HEADER = "filename\tonset\toffset\tevent_label\n"
ROWS = "a.wav\t1.5\t83.25\tdog bark\nb.wav\t2\t1203.5\tNA\n"
CLEAN = HEADER + ROWS
EXPECTED = {"a.wav": [(1.5, 83.25, "dog bark")], "b.wav": [(2, 1203.5, "NA")]}
GERMAN = "filename;onset;offset;event_label\na.wav;1,5;83,25;dog bark\nb.wav;2;1203,5;NA\n"

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", " , "),
    "semicolons and decimal commas": GERMAN,
    "excel's hint": "sep=;\n" + GERMAN,
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "spaces": CLEAN.replace("dog bark", '"dog bark"').replace("\t", "   "),
    "header case": "File Name\tOnset (s)\tOFFSET [s]\tEvent Label\n" + ROWS,
    "column order": "label,end,notes,start,file\ndog bark,83.25,loud,1.5,a.wav\nNA,1203.5,,2,b.wav\n",
    "durations": "file,start,duration,class\na.wav,1.5,81.75,dog bark\nb.wav,2,1201.5,NA\n",
    "index column": ",filename,onset,offset,event_label\n0,a.wav,1.5,83.25,dog bark\n1,b.wav,2,1203.5,NA\n",
    "title": "Field notes, 3 May 2024\t\t\t\n\n" + CLEAN,
    "titles like rows": "Plot 3 2024\nSound events from start to end\n" + CLEAN,
    "units": HEADER + "\t(s)\t(s)\t\n" + ROWS,
    "dashes as units": HEADER + "\t-\t-\t\n" + ROWS,
    "fenced": f"```tsv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "trailing delimiters": CLEAN.replace("\n", "\t\t\n"),
    "comment": CLEAN + "# checked twice\n",
    "joined tables": CLEAN.replace("b.wav", HEADER + "b.wav"),
    "clock times": HEADER + "a.wav\t00:01.5\t1:23.25\tdog bark\nb.wav\t0:00:02\t20:03.5\tNA\n",
    "thousands": CLEAN.replace("1203.5", "1,203.5"),
    "german thousands": GERMAN.replace("1203,5", "1.203,5"),
    "no header": ROWS,
    "no header but a title": "Field notes\n" + ROWS,
    "no header and decimal commas": GERMAN.partition("\n")[2],
    "scenes": ROWS.replace(".wav", ".wav\tstreet"),
}

REFUSED = {
    "ends first": (CLEAN + "c.wav\t5\t4\tdog\n", ":4: the event ends at 4 s, before it starts at 5 s"),
    "negative": (CLEAN + "c.wav\t-1\t4\tdog\n", ":4: -1 to 4 s lies outside"),
    "huge": (CLEAN + "c.wav\t1\t1e999\tdog\n", ":4: 1 to inf s lies outside"),
    "nan": (CLEAN + "c.wav\tnan\t4\tdog\n", ":4: the onset 'nan' is not a time"),
    "bad clock": (CLEAN + "c.wav\t1:75\t200\tdog\n", ":4: the onset '1:75' is not a time"),
    "label without times": (CLEAN + "c.wav\t\t\tdog\n", ":4: the onset is missing"),
    "no recording": (CLEAN + "\t1\t2\tdog\n", ":4: the row names no recording"),
    "only a confidence": (HEADER[:-1] + "\tconfidence\nc.wav\t\t\t\t0.5\n", ":2: the onset is missing"),
    "commas twice": ("file,onset,offset,label\na.wav,1,5,2,5,dog\n", ":2: 6 cells where at most 4 belong"),
    "thousands or decimals": (CLEAN + "c.wav\t1\t1,234\tdog\n", ":4: '1,234' may be thousands or decimals"),
    "open quote": (HEADER + 'c.wav\t1\t2\t"dog\n' + ROWS, ":2: cannot split this row"),
    "milliseconds": ("filename\tonset (ms)\toffset (ms)\tlabel\n" + ROWS, ":1: no column gives the onset in seconds"),
    "unknown label column": (CLEAN.replace("event_label", "Geräusch"), ":1: no column is known to hold the labels"),
    "unknown header": ("Datei\tAnfang\tEnde\tName\n" + ROWS, ":1: neither a row with times nor a header"),
    "doubled column": ("onset\tonset\toffset\n", ":1: two columns are named 'onset'"),
    "latin-1": ((CLEAN + "c.wav\t1\t2\tcafé\n").encode("latin-1"), ":4: not text in UTF-8"),
    "prose": ("Dear Ann,\nhere are the labels.\n", ":1: not a label table"),
    "bad first row": ("NaN\t2\tdog\n3\t4\tcat\n", ":1: the onset 'NaN' is not a time"),
    "no labels": ("1\t2\n3\t4\n", ": the rows have times but no labels"),
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_tables_as_people_save_them(read, caplog, content):
    assert read(content) == EXPECTED
    assert not caplog.text


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(KaeError) as refusal:
        read(content)
    assert f"labels.tsv{message}" in str(refusal.value)


def test_spellings_are_joined_with_a_warning_but_symbols_are_not(read, caplog):
    events = read("0\t1\tsiren\n1\t2\tSiren\n2\t3\tsiren\n3\t4\ta\n4\t5\tA\n")["labels"]
    assert [label for *_, label in events] == ["siren", "siren", "siren", "a", "A"]
    assert "labels.tsv:2: read 'Siren' as 'siren'" in caplog.text


def test_nothing_is_left_out_silently(read, caplog):
    assert read("0\t1\tdog\n1\t2\n2\t3\t\n4\t4\tclick\n") == {"labels": [(0, 1, "dog")]}
    assert "labels.tsv:2: left out a span with no label (and 1 more)" in caplog.text
    assert "labels.tsv:4: left out a point label" in caplog.text


def test_recordings_without_events(read):
    assert read("", "take 1.txt") == {"take 1": []}
    assert read(HEADER) == {}
    assert read(HEADER + "a.wav\t\t\t\nb.wav\tNA\tNA\tNA\n") == read("a.wav\nb.wav\n") == {"a.wav": [], "b.wav": []}
    assert read("c.wav\n" + ROWS) == EXPECTED | {"c.wav": []}


def test_numbers_as_names_and_labels(read):
    assert read("1\t2\t007\n") == {"labels": [(1, 2, "007")]}
    assert read("60\t1\t2\tdog\n") == {"60": [(1, 2, "dog")]}


def test_raven_table_over_a_sequence_of_files(read):
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tBird\n"
    rows = "1\t1.23456\t2\ta.wav\t1.2346\twren\n2\t61\t62.5\tb.wav\t1\towl\n"
    assert read(header + rows) == {"a.wav": [(1.23456, 2, "wren")], "b.wav": [(1, 2.5, "owl")]}
    with pytest.raises(KaeError, match="File Offset"):
        read(header.replace("File Offset (s)", "Peak Time (s)") + rows)


@pytest.mark.parametrize("content", ["filename\tonset\toffset\tremark\na.wav\t1\t2\n", "a.wav\t1\t2\n"])
def test_regions_need_no_labels(tmp_path, content):
    (tmp_path / "regions.tsv").write_text(content)
    [region] = read_regions(tmp_path / "regions.tsv")["a.wav"]
    assert (region.onset, region.offset, region.label) == (1, 2, UNLABELLED)


def test_limits_are_checked_before_parsing(tmp_path):
    (tmp_path / "long.tsv").write_bytes(b"x\n" * (MAX_LINES + 1))
    with (tmp_path / "large.tsv").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    for name in ("long.tsv", "large.tsv"):
        with pytest.raises(KaeError, match="over the limit"):
            read_labels(tmp_path / name)
