from contextlib import suppress
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import Detector, Event, KaeError
from kae.detection.refining import Refinement, Refiner
from kae.errors import UsageError


def refinement(min_confidence=0, merge_gap=0, pad=0):
    return Refinement.of(min_confidence, merge_gap, pad, lambda name: ["siren", "shot"] if name == "key" else [name])


@pytest.mark.parametrize(
    ("given", "least"),
    [
        ("0.5,siren=0.9", {"": 0.5, "siren": 0.9}),
        (" siren = 90% ; .5, ", {"": 0.5, "siren": 0.9}),
        ("siren=0.9,key=0.2", {"siren": 0.9, "shot": 0.2}),
        ({"siren": 0.9, "": 0.1}, {"": 0.1, "siren": 0.9}),
        (0.3, {"": 0.3}),
    ],
)
def test_confidences_for_all_and_by_sound(given, least):
    assert refinement(given).least == least


@pytest.mark.parametrize("text", ["0,5", "siren=0,1", "50", "siren", "siren=", "nan", "-0.1", "a=0.1,a=0.2"])
def test_a_doubtful_confidence_is_refused(text):
    with pytest.raises(UsageError, match="confidence"):
        refinement(text)


@given(st.text("01.5,;=% ae-", max_size=12))
def test_any_text_gives_confidences_or_a_usage_error(text):
    with suppress(UsageError):
        assert all(0 <= value <= 1 for value in refinement(text).least.values())


@given(st.lists(st.integers(1, 8), max_size=12), st.integers(0, 6), st.integers(0, 3))
def test_refined_events_cover_the_originals_and_keep_apart(steps, gap, pad):
    times = list(accumulate(steps))
    events = [Event(onset, offset, "dog", 0.5) for onset, offset in zip(times[::2], times[1::2], strict=False)]
    duration, refiner = sum(steps) + 1, Refiner(refinement(0, gap, pad))
    whole = Refiner(refinement(0, gap, pad)).finish(events, duration)
    live = [e for event in events for e in refiner.push([event], lambda event=event: {"dog": event.offset})]
    assert live + refiner.finish([], duration) == whole
    assert {e.onset for e in whole} <= {max(0, e.onset - pad) for e in events}
    assert {e.offset for e in whole} <= {min(duration, e.offset + pad) for e in events}
    assert all(any(e.onset <= event.onset and event.offset <= e.offset for e in whole) for event in events)
    assert all(earlier.offset < later.onset for earlier, later in pairwise(whole))
    apart = [later.onset - earlier.offset > max(gap, 2 * pad) for earlier, later in pairwise(events)]
    assert len(whole) == bool(events) + sum(apart)


def test_doubtful_events_go_first_and_a_joined_one_is_as_sure_as_its_surest_part():
    events = [Event(0, 1, "dog", 0.6), Event(2, 3, "dog", 0.8), Event(4, 5, "dog", 0.1), Event(6, 7, "dog", 0.4996)]
    assert Refiner(refinement(0.5, 1)).finish(events) == [Event(0, 3, "dog", 0.8), events[3]]


def test_the_command_and_the_detector_agree(toy, kae):
    options = ["--merge-gap", "3", "--pad", "2.5", "--min-confidence", "0.1,BEEP=0.2"]
    status, out, _ = kae("detect", "--model", toy.folder, toy.wav, *options)
    events = Detector(toy.model, merge_gap=3, pad=2.5, min_confidence={"": 0.1, "beep": 0.2}).detect(toy.wav)
    rows = [line.split("\t")[1:4] for line in out.splitlines()[1:]]
    assert (status, rows) == (0, [[f"{e.onset:.3f}", f"{e.offset:.3f}", e.label] for e in events])
    assert [time for e in events for time in (e.onset, e.offset)] == pytest.approx([0, 10, 2.5, 14], abs=0.1)
    with pytest.raises(KaeError, match="the nearest is 'beep'"):
        Detector(toy.model, min_confidence="beap=0.5")
