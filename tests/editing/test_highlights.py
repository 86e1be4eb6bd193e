import shutil
from itertools import pairwise

import numpy as np
import opentimelineio as otio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import find_highlights, read_labels, write_reel
from kae.contexts.context import Context
from kae.errors import KaeError
from kae.events import Event, Timeline
from kae.highlights.choosing import choose_cuts
from kae.highlights.levels import Meter
from kae.highlights.moments import best_moments, bursts_of
from kae.spans.timecode import Timecode

RATE, SECONDS = 8000, 120


def levels_of(samples):
    meter = Meter(RATE)
    for block in np.array_split(samples.astype(np.float32), 77):
        meter.add(block)
    return meter.levels()


def cuts_of(events, levels, seconds):
    moments = best_moments(100, bursts_of(events), levels, Timecode(Timeline()))
    return [cut for _, cut in choose_cuts(((0, moment) for moment in moments), seconds)]


@pytest.fixture(scope="module")
def steady():
    """Noise, which is louder from 100 s on."""
    return levels_of(np.random.default_rng(0).normal(0, 0.01, SECONDS * RATE) * np.repeat([1] * 5 + [5], 20 * RATE))


@pytest.fixture(scope="module")
def talk():
    """Words of two syllables with 80 ms of silence between them, as before a t, and a pause after every few."""
    rng, words, time = np.random.default_rng(1), [], 0.5
    samples = rng.normal(0, 0.001, SECONDS * RATE)
    while time < SECONDS - 2:
        for syllable in (time, time + 0.28):
            samples[round(syllable * RATE) :][: RATE // 5] *= rng.uniform(30, 200)
        words.append((time, time + 0.48))
        time += 0.48 + (0.3 if len(words) % 4 == 0 else 0.02)
    return words, levels_of(samples)


@pytest.mark.parametrize("better", [Event(50, 53, "a", 0.9), Event(50, 54, "a", 0.7), Event(110, 113, "a", 0.7)])
def test_the_surer_the_longer_and_the_louder_win(steady, better):
    [cut] = cuts_of([Event(20, 23, "a", 0.7), better], steady, 7)
    assert cut.onset < better.onset and better.offset < cut.offset


def test_a_cheer_gets_a_run_up_and_a_scene_loses_its_lulls(steady):
    effects = [Event(20, 24, "cheer", 0.9), Event(26, 28, "applause", 0.9), Event(40, 42, "applause", 0.9)]
    events = [Context(20, 42, "excitement", 0.9, effects=effects), Event(60, 61, "explosion", 0.9)]
    cuts = cuts_of(events, steady, 60)
    assert [cut.label for cut in cuts] == ["excitement", "excitement", "explosion"]
    assert [cut.onset for cut in cuts] == pytest.approx([17.5, 37.5, 59.2], abs=0.6)
    assert [cut.offset for cut in cuts] == pytest.approx([28.4, 42.4, 61.4], abs=0.3)


@given(
    spans=st.lists(st.tuples(st.floats(3, 85), st.floats(0.1, 30), st.sampled_from(["cheer", "dog"])), min_size=1),
    seconds=st.floats(8, 90),
)
def test_cuts_fit_the_reel_and_split_no_word(talk, spans, seconds):
    words, levels = talk
    cuts = cuts_of([Event(onset, onset + length, label, 0.9) for onset, length, label in spans], levels, seconds)
    assert 0 < sum(cut.duration for cut in cuts) <= seconds + 1e-9
    assert all(one.offset < other.onset for one, other in pairwise(cuts))
    edges = [time for cut in cuts for time in (cut.onset, cut.offset)]
    assert not [time for time in edges for onset, offset in words if onset < time < offset]


def test_a_video_and_a_timeline_have_the_same_cuts(kae, toy, film, watch, tmp_path):
    call = ["highlights", "--model", toy.folder, film, "--labels", "hiss", "--seconds", 9, "-o"]
    status, table, _ = kae(*call, tmp_path / "reel.mp4")
    assert status == 0 and kae(*call, tmp_path / "reel.otio")[:2] == (0, table)
    (tmp_path / "cuts.tsv").write_text(table)
    cuts = read_labels(tmp_path / "cuts.tsv")[str(film)]
    assert [cut.label for cut in cuts] == ["hiss", "hiss"]
    assert cuts[0].onset < 5 and 6 < cuts[0].offset < cuts[1].onset < 10 and cuts[1].offset > 12
    edit, seen, rate = otio.adapters.read_from_file(tmp_path / "reel.otio"), watch(tmp_path / "reel.mp4"), 30000 / 1001
    first = otio.opentime.from_timecode("10:00:00;00", rate).value
    for track in edit.tracks:
        starts = [(clip.source_range.start_time.value - first) / rate for clip in track]
        assert starts == pytest.approx([cut.onset for cut in cuts], abs=1e-5)
        assert track.duration().value == len(seen.images) and track[0].media_reference.target_url == film.as_uri()
    assert seen.duration == pytest.approx(sum(cut.duration for cut in cuts), abs=0.002) and seen.duration <= 9


def test_a_reel_overwrites_no_input_and_is_none_itself(kae, toy, film, tmp_path):
    own = shutil.copy(film, tmp_path / "own.mp4")
    call = ["highlights", "--model", toy.folder, "--seconds", 4]
    for inputs, options, cause in [
        (own, ["--force"], "an input"),
        (tmp_path, ["--force"], "an input"),
        (film, [], "not written by"),
    ]:
        status, _, message = kae(*call, inputs, "-o", own, *options)
        assert status == 2 and cause in message and own.read_bytes() == film.read_bytes()
    first, again = (kae(*call, tmp_path, "-o", tmp_path / "reel.mp4") for _ in range(2))
    assert first[0] == 0 and first == again


def test_a_bad_file_fails_alone(kae, toy, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    inputs = [tmp_path / "bad.mp4", toy.wav]
    status, table, message = kae("highlights", "--model", toy.folder, *inputs, "-o", tmp_path / "a.otio", "--nj", 1)
    assert status == 1 and "bad.mp4: not audio" in message and "toy.wav" in table and (tmp_path / "a.otio").exists()
    with pytest.raises(KaeError, match=r"bad\.mp4"):
        find_highlights(inputs, toy.model)
    write_reel(tmp_path / "b.otio", find_highlights(inputs, toy.model, skip_bad=True))
    assert (tmp_path / "b.otio").read_text().replace('"b"', '"a"') == (tmp_path / "a.otio").read_text()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["-o", "reel.avi"], 2, "ends in .mp4"),
        (["-o", "reel.mp4", "--seconds", 0], 2, "more than 0 seconds"),
        (["-o", "reel.mp4", "--labels", "bepe"], 2, "the nearest is 'beep'"),
        (["-o", "reel.mp4", "-"], 2, "not a pipe"),
        (["-o", "reel.mp4", "--seconds", 0.1], 1, "no highlight was found"),
    ],
)
def test_no_reel_is_left_by_a_call_that_fails(kae, toy, monkeypatch, tmp_path, words, status, cause):
    monkeypatch.chdir(tmp_path)
    result = kae("highlights", "--model", toy.folder, toy.wav, *words)
    assert result[0] == status and cause in result[2] and not list(tmp_path.iterdir())
