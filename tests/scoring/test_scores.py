from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import precision_recall_fscore_support

from kae.errors import KaeError
from kae.events import Event
from kae.scoring import (
    ScoreSettings,
    boundary_scores,
    context_scores,
    find_mistakes,
    frame_scores,
    score,
    sequence_errors,
)
from kae.scoring.matching import largest_matching


def one(*spans):
    return {"a.wav": [Event(*span) for span in spans]}


def roll(recordings, labels, step):
    """The plain way: a row for every frame."""
    centres = (np.arange(round(60 / step)) + 0.5) * step + 1e-9
    rows = np.zeros((len(recordings), len(centres), len(labels)), bool)
    for number, events in enumerate(recordings.values()):
        for event in events:
            rows[number, (event.onset <= centres) & (centres < event.offset), labels.index(event.label)] = True
    return rows.reshape(-1, len(labels))


@pytest.mark.parametrize(("seed", "step"), [(1, 0.01), (2, 0.02), (3, 0.004), (4, 0.1)])
def test_frames_equal_a_plain_count_inside_regions(random_case, seed, step):
    reference, detected = random_case(seed, recordings=2 * seed)
    regions = random_case(seed + 100, recordings=2 * seed, labels="r")[0]
    inside = roll(regions, "r", step)[:, 0]
    true, found = roll(reference, "abcd", step)[inside], roll(detected, "abcd", step)[inside]
    result = frame_scores(reference, detected, regions, step=step)
    for measure, average in [(result.overall, "micro"), (result.macro, "macro")]:
        expected = precision_recall_fscore_support(true, found, average=average, zero_division=0)[:3]
        assert (measure.precision, measure.recall, measure.f1) == pytest.approx(expected)
    errors = np.maximum(true.sum(1), found.sum(1)).sum() - (true & found).sum()
    assert result.overall.error_rate == pytest.approx(errors / true.sum())


def test_confusion_equals_a_plain_count(random_case):
    reference, detected = random_case(5)
    expected = np.zeros((5, 5))
    for true, found in zip(roll(reference, "abcd", 0.1), roll(detected, "abcd", 0.1), strict=True):
        hits, missed, false = (np.flatnonzero(row).tolist() for row in (true & found, true & ~found, found & ~true))
        expected[hits, hits] += 0.1
        if missed or false:
            expected[np.ix_(missed or [4], false or [4])] += 0.1 / (max(1, len(false)) if missed else 1)
    confusion = score(reference, detected, settings=ScoreSettings(frame=0.1)).confusion
    np.testing.assert_allclose(confusion.seconds, expected, atol=1e-5)


def test_a_class_never_detected_counts_as_zero_and_one_never_true_lowers_only_precision():
    result = frame_scores(one((0, 1, "dog"), (1, 2, "cat")), one((0, 1, "dog"), (5, 6, "owl")))
    assert (result.macro.f1, result.macro.recall, result.macro.precision) == pytest.approx((1 / 2, 1 / 2, 1 / 3))
    assert result.classes["owl"].error_rate is None


def test_chosen_labels_and_other_spellings():
    result = frame_scores(
        one((0, 1, "Siren"), (1, 2, "cat")), one((0, 1, "siren")), labels=["siren", "absent"], allow_absent=True
    )
    assert list(result.classes) == ["absent", "siren"]
    assert result.macro.f1 == 1


def test_recordings_on_one_side_are_counted_and_reported():
    event = [Event(0, 1, "dog")]
    result = score({"x/a.wav": event, "b.wav": event}, {"a.flac": event, "c.wav": event, "d.wav": event})
    assert (result.coverage.only_in_reference, result.coverage.only_in_detected) == (["b.wav"], ["c.wav", "d.wav"])
    assert (result.event.overall.recall, result.event.overall.precision) == (1 / 2, 1 / 3)


@pytest.mark.parametrize("reference", [{}, one(), one((0, 1, "dog"))])
@pytest.mark.parametrize("detected", [{}, one(), one((2, 3, "cat"))])
def test_empty_sides(reference, detected):
    result = score(reference, detected, other=detected)
    assert result.frame.macro.f1 == result.segment.overall.f1 == result.event.macro.f1 == 0
    assert context_scores(reference, detected).macro.f1 == boundary_scores(reference, detected).f1 == 0
    assert sequence_errors(reference, detected).edits == (any(reference.values()) or any(detected.values()))


def test_frames_are_exact_after_a_hundred_days():
    result = frame_scores(one((0, 9_000_000.03, "hum")), one((9_000_000.01, 9_000_000.05, "hum"))).overall
    assert (result.reference, result.detected, result.hits) == (900_000_003, 4, 2)


def test_a_pile_of_events_is_refused_before_it_fills_the_memory():
    pile = one(*[(0, 1, "dog")] * 5000)
    with pytest.raises(KaeError, match="on top of each other"):
        score(pile, pile)


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=40))
def test_matching_is_as_large_as_possible(allowed):
    true, found = np.array(sorted(allowed)).T
    matrix = np.zeros((10, 10))
    matrix[true, found] = 1
    pairs = largest_matching(true, found)
    assert matrix[pairs].all()
    assert len(set(pairs[0])) == len(set(pairs[1])) == matrix[linear_sum_assignment(matrix, maximize=True)].sum()


def test_boundary_shifts_use_the_detection_that_overlaps_most():
    detected = one((9, 10.5, "dog"), (10.6, 20.05, "dog"), (30, 31, "cat"))
    shifts = score(one((10, 20, "dog"), (30, 31, "dog")), detected).boundary_shifts
    assert (shifts.median_onset, shifts.median_offset) == (0.6, 0.05)
    assert (shifts.share_under(0.3), shifts.share_under(1.0)) == (0.5, 1.0)


def coin_flips(rng, count, chance):
    reference = {f"{number}.wav": [Event(0, 1, "dog")] for number in range(count)}
    return reference, {name: events if rng.random() < chance else [] for name, events in reference.items()}


@pytest.mark.parametrize("count", [400, 3000])
def test_the_interval_of_a_proportion_is_the_binomial_one(count):
    measure = score(*coin_flips(np.random.default_rng(0), count, 0.7)).event.overall
    margin = 1.96 * np.sqrt(measure.recall * (1 - measure.recall) / count)
    expected = (measure.recall - margin, measure.recall + margin)
    assert measure.intervals["recall"] == pytest.approx(expected, abs=margin / 5)


def test_a_single_recording_is_resampled_in_stretches(random_case):
    result = score(*random_case(3, recordings=1, events=200, seconds=600))
    assert result.resampled == "20 stretches"
    for scores in (result.frame, result.segment, result.event):
        low, high = scores.macro.intervals["f1"]
        assert low < scores.macro.f1 < high < low + 0.3


def test_pairing_finds_a_small_steady_gain_and_none_between_equals():
    reference, better = coin_flips(np.random.default_rng(0), 300, 0.5)
    worse = better | dict.fromkeys([name for name in better if better[name]][:9], ())
    result = score(reference, better, other=worse)
    gain = result.comparison["frame"].macro
    assert result.frame.macro.intervals["f1"][0] < gain.other_f1, "unpaired, the gain is lost in the noise"
    assert gain.interval[0] > 0 and gain.p_value < 0.01
    same = score(reference, better, other=better).comparison["event"].overall
    assert (same.difference, same.interval, same.p_value) == (0, (0, 0), 1)


def test_a_context_needs_the_label_and_more_than_half_of_the_span():
    reference = one((0, 10, "fight"), (20, 30, "fight"), (40, 50, "humor"), (60, 70, "none"), (80, 90, "none"))
    detected = one((4.9, 15, "fight"), (25, 30, "fight"), (40, 50, "fight"), (60, 70, "humor"), (80, 90, "none"))
    result = context_scores(reference, detected)
    counts = {label: (row.hits, row.reference, row.detected) for label, row in result.classes.items()}
    assert counts == {"fight": (1, 2, 3), "humor": (0, 1, 1)}
    assert context_scores(one((0, 1, "fight"), (2, 3, "fight")), one((0, 3, "fight"))).overall.hits == 1


def test_boundaries_pair_once_and_leave_out_the_ends():
    cuts = [0, 0.8, 1.1, 2.3, 3.5, 10]
    segments = one(*((a, b, "segment") for a, b in pairwise(cuts)))
    result = boundary_scores(one((1, 2, "knock"), (2, 3, "cough")), segments)
    assert (result.hits, result.reference, result.detected) == (2, 3, 4)


@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_edit_distance_equals_its_definition(true, found):
    @cache
    def distance(a, b):
        if not a or not b:
            return len(a + b)
        return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))

    sides = (one(*reversed([(i, i + 1, label) for i, label in enumerate(text)])) for text in (true, found))
    assert sequence_errors(*sides).edits == distance(true, found)


def test_mistakes_come_worst_first_with_what_was_there_instead():
    reference = one((0, 2, "dog"), (10, 20, "cat"), (30, 34, "dog"))
    misses, false_alarms = find_mistakes(reference, {"x/a.ogg": one((11, 19, "owl"), (30, 33, "dog"))["a.wav"]})
    assert [(m.recording, m.index, m.wrong_seconds, m.instead) for m in misses] == [
        ("a.wav", 1, 10, "owl"),
        ("a.wav", 0, 2, None),
    ]
    assert [(m.recording, m.event.label, m.instead) for m in false_alarms] == [("x/a.ogg", "owl", "cat")]


def test_one_label_may_be_given_as_a_string():
    events = {"a": [Event(0, 1, "dog"), Event(1, 2, "cat")]}
    assert list(frame_scores(events, events, labels="dog").classes) == ["dog"]


@pytest.mark.parametrize(("onset", "offset"), [(3, 1), (float("nan"), 1), (0, float("inf"))])
def test_impossible_events_are_refused(onset, offset):
    with pytest.raises(KaeError, match="b: cannot score"):
        score({"a": [Event(0, 1, "dog")], "b": [Event(onset, offset, "dog")]}, {})
