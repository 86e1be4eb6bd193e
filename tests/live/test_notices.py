from dataclasses import astuple, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kae import Detector, Event, read_labels, write_labels
from kae.detection.announcing import Announcer
from kae.detection.decoder import EventStream


def pushed(stream, blocks):
    return [notice for block in blocks for notice in stream.push(block)] + stream.finish()


def spans(events):
    return sorted((event.onset, event.offset, event.label) for event in events)


@settings(max_examples=10)
@given(
    st.integers(0, 1000), st.sampled_from([{}, {"merge_gap": 1}, {"pad": 0.2, "min_confidence": 0.9}]), st.booleans()
)
def test_each_start_has_one_end_and_those_that_stand_are_the_events(toy, seed, options, stereo):
    rng, detector = np.random.default_rng(seed), Detector(toy.model, **options)
    scraps = np.split(toy.audio(seed), np.sort(rng.integers(0, 14 * toy.RATE, 40)))
    samples = np.concatenate([scraps[index] for index in rng.permutation(len(scraps))])[: 6 * toy.RATE]
    samples = np.column_stack([samples, toy.audio(seed + 1)[: len(samples)]]) if stereo else samples
    notices = pushed(detector.stream(toy.RATE, notices=True), np.array_split(samples, rng.integers(1, 50)))
    for id in {notice.id for notice in notices}:
        start, end = (notice for notice in notices if notice.id == id)
        assert (start.state, end.state, start.label) == ("start", "end", end.label)
    standing = [notice for notice in notices if notice.state == "end" and not notice.withdrawn]
    assert spans(standing) == spans(detector.detect(samples, toy.RATE))


def test_a_lasting_sound_is_announced_once_and_soon(toy):
    samples = toy.audio()[: 2 * toy.RATE]
    samples = np.concatenate([samples, np.tile(samples, 10) + 0.1 * np.sin(0.4 * np.arange(20 * toy.RATE)), samples])
    stream, blocks = Detector(toy.model).stream(toy.RATE, notices=True), np.split(samples, 96)
    timed = [((number + 1) / 4, notice) for number, block in enumerate(blocks) for notice in stream.push(block)]
    (began, start), (ended, end) = timed
    assert (start.state, start.label, end.id, end.withdrawn) == ("start", "beep", start.id, False)
    assert 2 < began <= 3.5
    assert ended > 22 == pytest.approx(end.offset, abs=0.1)


def test_a_guess_is_withdrawn_only_once_its_time_is_decided():
    announcer, guess = Announcer(), Event(5, 7, "siren", 0.4)
    (start,) = announcer.push([], [guess], {"siren": 4})
    assert announcer.push([], [], {"siren": 6}) == []
    assert announcer.push([], [guess], {"siren": 6}) == []
    assert announcer.push([], [], {"siren": 9}) == [replace(start, state="end", withdrawn=True)]
    late_start, end = announcer.push([Event(10, 11, "siren", 0.9)], [], {})
    assert (late_start.state, astuple(end)) == ("start", (10, 11, "siren", 0.9, None, start.id + 1, "end", False))


def test_a_guess_foresees_the_events_and_changes_none(toy):
    detector = Detector(toy.model)
    scores, stream, found = detector.score(toy.audio()), EventStream(detector.decoder), []
    for first, last in pairwise(range(0, len(scores) + 200, 200)):
        guessed = found + stream.guesses(scores[first:])
        assert [event.label for event in guessed] == [event.label for event in toy.EVENTS]
        found += stream.push(scores[first:last])
    assert spans(found + stream.finish()) == spans(detector.decoder.decode(scores))


def test_a_log_of_notices_reads_back_as_its_events(tmp_path):
    announcer, siren, path = Announcer(), Event(5, 9, "siren", 0.9), tmp_path / "log.jsonl"
    notices = announcer.push([], [Event(1, 3, "dog", 0.2), siren], {}) + announcer.push(
        [siren], [Event(9, 12, "x")], {}
    )
    write_labels(path, {"-": notices})
    assert read_labels(path) == {"-": [siren]}
    assert path.read_text().count("\n") == 5
