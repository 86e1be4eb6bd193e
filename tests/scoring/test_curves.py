"""PSDS and average precision, against sed_scores_eval and against cases that can be worked out by hand."""

from functools import partialmethod

import numpy as np
import pytest

from kae import Event, KaeError, score_posteriors
from kae.spans.posteriors import Posteriors

SETTINGS = {
    "psds1": {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
    "psds2": {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
}


def random_set(seed):
    """Even seeds have tied scores, and labels on the frames' edges, which meet the criteria exactly."""
    rng, labels, reference, tables = np.random.default_rng(seed), list("abc"), {}, {}
    hop, on_grid = rng.choice([0.3, 1.0, 4.0]), seed % 2 == 0
    for number in range(4):
        steps = np.full(120, hop) if on_grid else rng.uniform(0.5, 1.5, 120) * hop
        edges = np.r_[0, np.cumsum(steps[: rng.integers(60, 121)])].round(3)
        values, events = rng.normal(0, 0.3, (len(edges) - 1, 3)), []
        for column, label in enumerate(labels):
            times = edges if on_grid else np.unique(rng.uniform(0, edges[-1], 50).round(3))
            count = rng.integers(number == 0, 7) * (number < 3)
            for onset, offset in np.sort(rng.choice(times, 2 * count, replace=False)).reshape(-1, 2):
                events.append(Event(float(onset), float(offset), label))
                heard = (edges[1:] > onset) & (edges[:-1] < offset)
                values[heard, column] += rng.uniform(0, 2)
                values[heard, rng.integers(3)] += rng.uniform(0, 1)
        reference[f"r{number}"] = events
        tables[f"r{number}"] = Posteriors(labels, values.round(1) if on_grid else values, edges)
    return reference, tables


@pytest.mark.peers
@pytest.mark.parametrize("seed", range(24))
def test_the_scores_equal_those_of_sed_scores_eval(seed, monkeypatch):
    from pandas import DataFrame
    from sed_scores_eval import intersection_based, segment_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    # Its kernel refuses the read-only views that pandas 3 gives.
    monkeypatch.setattr(DataFrame, "to_numpy", partialmethod(DataFrame.to_numpy, copy=True))
    (reference, tables), segment = random_set(seed), [1.0, 0.25, 7.0][seed % 3]
    theirs = (
        {name: create_score_dataframe(table.values, table.edges, table.labels) for name, table in tables.items()},
        {name: [(e.onset, e.offset, e.label) for e in events] for name, events in reference.items()},
        {name: table.edges[-1] for name, table in tables.items()},
    )
    ours = score_posteriors(reference, tables, segment=segment)
    for name, settings in SETTINGS.items():
        overall, classes, *_ = intersection_based.psds(*theirs, **settings, alpha_st=1)
        assert getattr(ours, name) == pytest.approx(overall, abs=1e-9)
        assert {label: getattr(row, name) for label, row in ours.classes.items()} == pytest.approx(classes, abs=1e-9)
    averages, curves = segment_based.average_precision(*theirs, segment_length=segment)
    assert ours.psds2 > 0 and ours.average_precision == pytest.approx(averages["mean"], abs=1e-9)
    for label, row in ours.classes.items():
        precision, recall, thresholds, _ = curves[label]
        places = [thresholds.tolist().index(threshold) for threshold in row.thresholds]
        assert row.average_precision == pytest.approx(averages[label], abs=1e-9) and row.recall[-1] == 1
        assert np.allclose([row.precision, row.recall], [precision[places], recall[places]], atol=1e-4)


def table(seconds=3600, **spans):
    values = np.zeros((seconds, len(spans)))
    for column, own in enumerate(spans.values()):
        for onset, offset, score in own:
            values[onset:offset, column] = score
    return Posteriors(list(spans), values, np.arange(seconds + 1.0))


DOGS = {"a.wav": [Event(10, 20, "dog"), Event(50, 60, "dog")]}
HEARD = {"a": table(dog=[(10, 20, 0.9), (30, 40, 0.8), (50, 60, 0.7)])}


def test_one_false_detection_an_hour_costs_a_hundredth_of_the_events_below_it():
    result = score_posteriors(DOGS, HEARD)
    assert (result.psds1, result.psds2, result.average_precision) == pytest.approx((0.995, 0.995, 5 / 6))
    assert result.rocs["psds1"][:3] == [0.5, 1, 1] and result.hours == 1 and not result.notes


def test_regions_cut_both_sides():
    result = score_posteriors(DOGS, HEARD, {"a.wav": [Event(0, 25.5, ""), Event(45, 55, "")]})
    assert (result.psds1, result.average_precision, result.hours) == pytest.approx((1, 1, 35.5 / 3600))


def test_true_events_that_touch_or_overlap_are_one():
    pieces = {"a.wav": [Event(10, 15, "dog"), Event(15, 18, "dog"), Event(16, 20, "dog"), Event(50, 60, "dog")]}
    assert score_posteriors(pieces, HEARD) == score_posteriors(DOGS, HEARD)


def test_the_classes_are_those_of_the_reference():
    reference = {"a": [*DOGS["a.wav"], Event(0, 5, "cat")]}
    tables = {"a": table(Dog=[(10, 20, 1), (50, 60, 1)], owl=[(0, 99, 1)])}
    result = score_posteriors(reference, tables)
    assert {label: row.psds1 for label, row in result.classes.items()} == {"cat": 0, "dog": 1}
    assert (result.psds1, result.average_precision) == (0, 0.5)
    assert [note.split()[-1] for note in result.notes] == ["'dog'", "cat", "owl"]
    assert score_posteriors(reference, tables, labels=["dog"]).psds1 == 1


def test_a_table_that_is_cut_short_is_named_and_loses_the_later_events():
    result = score_posteriors(DOGS, {"a": table(30, dog=[(10, 20, 1)]), "empty": table(0, dog=[])})
    assert result.psds1 == 0.5 and result.notes[-1] == "labels that go on after the scores end: a.wav"


@pytest.mark.parametrize(
    ("reference", "tables", "message"),
    [
        (DOGS | {"b.wav": []}, HEARD, "there are no scores for b.wav"),
        (DOGS, HEARD | {"b": table(cat=[], dog=[])}, "b: has other sounds than a; only one has cat"),
        (DOGS, {"a": table(cat=[])}, "the scores are of cat, and the reference has only dog"),
        (DOGS, {"a": table(dog=[(0, 1, np.nan)])}, "not finite"),
        ({"a.wav": []}, HEARD, "no class to score"),
        (DOGS, HEARD["a"], "recording: posteriors"),
    ],
)
def test_what_cannot_be_scored_is_refused(reference, tables, message):
    with pytest.raises(KaeError, match=message):
        score_posteriors(reference, tables)
