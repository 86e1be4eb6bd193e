import locale

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import Event, read_labels, write_labels
from kae.labels import Style
from kae.labels.spreadsheets import Excel, unguarded

EVENTS = {"été.wav": [Event(1.5, 2.25, "=1+1", 0.5), Event(1000.125, 1001, "1-2", 0.25), Event(1002, 1003, "007", 1)]}


@pytest.mark.parametrize(
    ("format", "decimal_point", "row"),
    [
        ("excel", ".", 'été.wav,1000.125,1001.000,"=""1-2""",0.250'),
        ("excel", ",", 'été.wav;1000,125;1001,000;"=""1-2""";0,250'),
        ("excel-semicolon", ".", 'été.wav;1000,125;1001,000;"=""1-2""";0,250'),
    ],
)
def test_it_follows_the_region_keeps_text_as_text_and_reads_back(tmp_path, monkeypatch, format, decimal_point, row):
    monkeypatch.setattr(locale, "localeconv", lambda: {"decimal_point": decimal_point})
    write_labels(tmp_path / "found.csv", EVENTS, format)
    head, formula, dated, *_ = (tmp_path / "found.csv").read_bytes().decode().split("\r\n")
    assert (head[:9], dated) == ("\ufefffilename", row)
    assert "'=1+1" in formula
    assert read_labels(tmp_path / "found.csv") == EVENTS


@given(st.text("019-+=@ ./:'\"e%;marTRUE", max_size=8))
def test_any_label_comes_back_and_only_a_plain_string_is_left_as_a_formula(label):
    cell = Excel(Style())._text(label)
    assert unguarded(cell) == label
    assert not cell.startswith(tuple("=+-@")) or (cell == f'="{label}"' and '"' not in label)
