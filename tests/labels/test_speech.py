"""CTM, RTTM, Kaldi's segments and its data directories, as other tools write them."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kae.audio import write_audio
from kae.errors import KaeError
from kae.events import Event
from kae.labels import UNLABELLED, read_labels, write_labels


@pytest.mark.parametrize(
    ("tail", "confidence"), [("0.5 lex spk1", 0.5), ("NA non-lex unknown", None), ("<NA> lex", None), ("", None)]
)
def test_ctm_with_a_type_and_a_speaker(tmp_path, caplog, tail, confidence):
    (tmp_path / "a.ctm").write_text(f";; comment\nr A 1.5 0.25 dog {tail}\n")
    assert read_labels(tmp_path / "a.ctm") == {"r": [Event(1.5, 1.75, "dog", confidence)]} and not caplog.text


@pytest.mark.parametrize(
    ("name", "line"), [("a.ctm", "r 1 1.5 0.25 car horn 0.9"), ("a.rttm", "SPEAKER r 1 1 2 <NA> <NA> car horn <NA>")]
)
def test_a_label_is_not_cut_at_its_space(tmp_path, name, line):
    (tmp_path / name).write_text(line)
    with pytest.raises(KaeError, match=r":1: .*'horn'"):
        read_labels(tmp_path / name)


def test_joined_rttm_files_lose_no_line(tmp_path):
    line = "SPEAKER r 1 1 2 <NA> <NA> dog <NA> <NA>\n"
    (tmp_path / "a.rttm").write_text(f"\ufeff{line}" * 2, encoding="utf-8")
    assert read_labels(tmp_path / "a.rttm") == {"r": [Event(1, 3, "dog")] * 2}
    (tmp_path / "a.rttm").write_text(f"{line}\x1b[31m{line}")
    with pytest.raises(KaeError, match=":2: expected a type"):
        read_labels(tmp_path / "a.rttm")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["a.ctm", "a.rttm", "segments"]),
    st.lists(st.sampled_from(["SPEAKER", "r", "1", "-1", "2.5", "1e999", "nan", "<NA>", "%", "%FF", ";;", "\n"])),
)
def test_any_fields_give_sound_events_or_a_message(tmp_path_factory, name, fields):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(" ".join(fields))
    try:
        assert all(0 <= e.onset <= e.offset < np.inf for events in read_labels(path).values() for e in events)
    except KaeError as error:
        assert str(error).startswith(f"{path}:")


@pytest.mark.parametrize("end", ["-1", "-1.0"])
def test_a_segment_to_the_end_takes_its_length_from_wav_scp(tmp_path, end):
    (tmp_path / "segments").write_text(f"u1 r 0 1\nu2 r 1.5 {end}\n")
    with pytest.raises(KaeError, match=r"segments:2: .*length is unknown.*wav\.scp"):
        read_labels(tmp_path / "segments")
    write_audio(tmp_path / "a.wav", np.zeros(20000), 8000)
    (tmp_path / "wav.scp").write_text(f"r {tmp_path / 'a.wav'}\n")
    assert read_labels(tmp_path / "segments") == {"r": [Event(0, 1, UNLABELLED), Event(1.5, 2.5, UNLABELLED)]}
    with pytest.raises(KaeError, match="no utt2label"):
        read_labels(tmp_path)
    (tmp_path / "utt2label").write_text("u1 dog\nu2 cat\n")
    for path in (tmp_path, tmp_path / "segments", tmp_path / "utt2label"):
        assert read_labels(path) == {str(tmp_path / "a.wav"): [Event(0, 1, "dog"), Event(1.5, 2.5, "cat")]}


@pytest.mark.parametrize("name", ["r1", "/gone/take.wav", "take.flac"])
def test_a_data_directory_is_scored_by_key_or_path_without_its_audio(kae, tmp_path, name):
    tables = {
        "wav.scp": f"r1 /gone/take.wav\nr2 touch {tmp_path}/ran |\n",
        "segments": "u1 r1 0 1\nu2 r1 1 2\nu3 r2 0 1\n",
        "utt2label": "u1 dog\nu2 rain\nu3 cat\n",
        "backgrounds.txt": "rain\n",
    }
    for table, text in tables.items():
        (tmp_path / table).write_text(text)
    write_labels(tmp_path / "events.tsv", {name: [Event(0, 0.5, "dog")], "r2": [Event(0, 1, "cat")]})
    status, out, err = kae("score", tmp_path, tmp_path / "events.tsv", "--json")
    assert (status, err, json.loads(out)["frame"]["overall"]["recall"]) == (0, "", 0.75)
    assert not (tmp_path / "ran").exists()
