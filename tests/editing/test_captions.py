from itertools import pairwise

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import write_labels
from kae.events import Detections, Event, Term
from kae.labels.captions import captions

VOCABULARY = {"gun_shot": Term("key", "gunshot"), "siren": Term("key", "siren wails")}


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_repeats_and_overlaps_are_joined(tmp_path, suffix):
    shots = [Event(onset, onset + 0.25, "gun_shot") for onset in (1, 2, 3, 14)]
    events = Detections([*shots, Event(10, 20, "siren"), Event(30, 30.1, "car_door")], "a", None, VOCABULARY)
    write_labels(tmp_path / f"a.{suffix}", events, captions=True)
    with av.open(tmp_path / f"a.{suffix}") as container:
        cues = [(p.pts / 1000, p.duration / 1000, bytes(p).decode()) for p in container.demux() if p.size]
    assert cues == [
        (1, 2.25, "[gunshot]"),
        (10, 4, "[siren wails]"),
        (14, 1.533, "[siren wails] [gunshot]"),
        (15.533, 4.467, "[siren wails]"),
        (30, 1.5, "[car door]"),
    ]


@given(st.lists(st.tuples(st.floats(0, 30), st.floats(0, 8), st.sampled_from(["a", "b", "c" * 30, "d" * 20]))))
def test_every_sound_is_named_when_it_begins_and_every_cue_can_be_read(spans):
    events = [Event(onset, onset + length, label) for onset, length, label in spans]
    cues = list(captions(events, {}))
    assert all(one.offset <= other.onset for one, other in pairwise(cues))
    for onset, offset, lines in cues:
        assert offset - onset >= max(1.5, len(" ".join(lines)) / 15) - 1e-9 and max(map(len, lines)) <= 42
    for event in events:
        near = [cue for cue in cues if cue.onset <= event.onset <= cue.offset + 0.5]
        assert any(f"[{event.label}]" in line for cue in near for line in cue.lines)


def test_captions_are_subtitles(kae, toy):
    status, text, _ = kae("detect", "--model", toy.folder, toy.wav, "--captions")
    assert status == 0 and text.startswith("1\n00:00:0") and "\n[beep]\n" in text
    status, _, message = kae("detect", "--model", toy.folder, toy.wav, "--captions", "--format", "csv")
    assert status == 2 and "need the srt or vtt format" in message
