"""What the scores accept, and what they refuse."""

import tracemalloc

import pytest

from kae.errors import KaeError, UsageError
from kae.events import Detections, Event
from kae.labels import FileStem
from kae.scoring import boundary_scores, context_scores, find_mistakes, frame_scores, score, sequence_errors

TRUE, FOUND = [Event(0, 2, "dog"), Event(3, 4, "cat")], [Event(0, 2, "dog", 0.9)]
RULES = [score, frame_scores, context_scores, sequence_errors, find_mistakes]


@pytest.mark.parametrize("rule", RULES)
def test_a_misspelt_label_is_refused(rule):
    with pytest.raises(UsageError, match="'dgo'; the nearest is 'dog'"):
        rule({"a": TRUE}, {"a": FOUND}, labels=["cat", "dgo"])
    with pytest.raises(UsageError, match="empty"):
        rule({"a": TRUE}, {"a": FOUND}, labels=[])


@pytest.mark.parametrize("rule", [*RULES, boundary_scores])
@pytest.mark.parametrize(
    ("reference", "detected"),
    [
        (TRUE, FOUND),
        (TRUE, Detections(FOUND, "x/a.wav")),
        ({"a.wav": TRUE}, Detections(FOUND)),
        ({FileStem("truth"): TRUE}, Detections(FOUND, "x/a.wav")),
        ({"a.wav": TRUE, "b.wav": TRUE}, Detections(FOUND, "x/a.wav")),
        (Detections(TRUE, "a.wav"), {"a.wav": FOUND, "b.wav": FOUND}),
        ({"a.wav": TRUE}, [Detections(FOUND, "x/a.wav")]),
    ],
)
def test_a_list_is_scored_as_its_one_recording(rule, reference, detected):
    def figures(result):
        if rule is find_mistakes:
            return [[mistake.event for mistake in kind] for kind in result]
        return (result.frame, result.segment, result.event) if rule is score else result

    assert figures(rule(reference, detected)) == figures(rule({"a": TRUE}, {"a": FOUND}))


def test_regions_may_be_a_list_too():
    assert score(TRUE, Detections(FOUND, "a.wav"), [Event(0, 2.5, "")]).frame.overall.f1 == 1


@pytest.mark.parametrize(
    ("detected", "complaint"),
    [
        (FOUND, "names none of the table's 2 recordings"),
        (Detections(FOUND, "take3.wav"), "unknown recording 'take3.wav'"),
        ([Detections(FOUND), Detections(FOUND)], "different file"),
        ("found.tsv", "read_labels"),
    ],
)
def test_a_list_that_fits_no_one_recording_is_refused(detected, complaint):
    with pytest.raises(KaeError, match=complaint):
        score({"take1.wav": TRUE, "take2.wav": TRUE}, detected)


def pile(count, length=5.0):
    return {"deep.wav": [Event(1 + n * 1e-5, 1 + n * 1e-5 + length, "dog") for n in range(count)]}


@pytest.mark.parametrize(
    ("rule", "length"), [(score, 5), (score, 1e-6), (context_scores, 5), (boundary_scores, 5), (find_mistakes, 5)]
)
def test_piled_events_are_refused_before_any_pair_is_made(rule, length):
    events = pile(4000, length)
    tracemalloc.start()
    try:
        with pytest.raises(KaeError, match=r"deep\.wav: too many events lie on top of each other"):
            rule(events, events)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_pile_of_different_labels_on_one_side_is_refused():
    with pytest.raises(KaeError, match="on top of each other"):
        frame_scores([Event(n, 9000 - n, f"sound {n}") for n in range(3000)], [])


def test_a_pile_below_the_limit_is_scored():
    assert score(pile(300), pile(300)).event.overall.hits == 300
