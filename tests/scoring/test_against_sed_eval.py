import json
import math
import warnings

import numpy as np
import pytest

from kae.labels import read_labels
from kae.scoring import ScoreSettings, score
from kae.scoring.sides import pair_recordings

RATIOS = ("precision", "recall", "f1", "error_rate")


def is_defined(value):
    return value is not None and not math.isnan(value) and value < 1e12


def read_case(folder, case):
    reference, detected = {}, {}
    for pair in case["pairs"]:
        true, found = read_labels(folder / pair["reference"]), read_labels(folder / pair["estimate"])
        names = pair_recordings(found, true)
        reference |= true
        detected |= {names.get(name, name): events for name, events in found.items()}
    return reference, detected


def test_published_cases(shared):
    folder = shared / "formats/sed_eval"
    expected = json.loads((folder / "expected.json").read_text())
    for name, case in [*expected["cases"].items(), *expected["cases_at_other_collar"].items()]:
        result = score(*read_case(folder, case), settings=ScoreSettings(collar=case.get("t_collar", 0.2), resamples=0))
        assert list(result.event.classes) == case["classes"], name
        for ours, theirs in [(result.segment, case.get("segment_based")), (result.event, case.get("event_based"))]:
            if theirs is None:
                continue
            counts = {"Nref": ours.overall.reference, "Nsys": ours.overall.detected, "Ntp": ours.overall.hits}
            assert counts == theirs["counts"], name
            # sed_eval leaves classes that were never detected out of two averages, where kae counts them as 0.
            classes = list(ours.classes.values())
            kept = {
                "f1": np.mean([c.detected > 0 for c in classes if c.reference] or [1]),
                "precision": np.mean([c.detected > 0 for c in classes] or [1]),
            }
            for ratio in RATIOS:
                if is_defined(value := theirs["overall"][ratio]):
                    assert getattr(ours.overall, ratio) == pytest.approx(value), (name, ratio)
                if is_defined(value := theirs["class_average"].get(ratio)):
                    assert getattr(ours.macro, ratio) == pytest.approx(value * kept.get(ratio, 1)), (name, ratio)


@pytest.mark.peers
@pytest.mark.parametrize("seed", range(24))
def test_random_cases(random_case, seed):
    with warnings.catch_warnings(action="ignore"):
        import sed_eval

    reference, detected = random_case(seed, seconds=[30, 4][seed % 2])
    settings = ScoreSettings(segment=[1.0, 0.1, 0.25][seed % 3], collar=[0.2, 0.2, 0.5, 0.1][seed % 4], resamples=0)
    result = score(reference, detected, settings=settings)
    labels = list(result.event.classes)
    by_segment = sed_eval.sound_event.SegmentBasedMetrics(labels, settings.segment)
    by_event = sed_eval.sound_event.EventBasedMetrics(labels, t_collar=settings.collar, percentage_of_length=0.5)
    for ours, peer in [(result.segment, by_segment), (result.event, by_event)]:
        for name in reference:
            sides = (reference[name], detected[name])
            peer.evaluate(*([{"onset": e.onset, "offset": e.offset, "event_label": e.label} for e in s] for s in sides))
        by_class = peer.results_class_wise_metrics()
        rows = [(ours.overall, peer.results_overall_metrics()), *((ours.classes[c], by_class[c]) for c in labels)]
        for measure, theirs in rows:
            values = theirs["f_measure"] | theirs["error_rate"] | {"f1": theirs["f_measure"]["f_measure"]}
            for ratio in RATIOS:
                undefined = None if ratio == "error_rate" else 0
                assert getattr(measure, ratio) == (
                    pytest.approx(values[ratio]) if is_defined(values[ratio]) else undefined
                )
