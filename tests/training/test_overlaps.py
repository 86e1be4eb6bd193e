import numpy as np
import pytest

import kae
from kae.audio import write_audio
from kae.corpus import DataSet, LabelledRecording
from kae.events import Event
from kae.jobs import Runner
from kae.training.lanes import plan_lanes


def lanes_for(spans, given=None):
    events = [Event(onset, offset, label) for label, onset, offset in spans]
    return plan_lanes(DataSet([LabelledRecording("a", "a", events, "a")], ["noise"]), given or {})


def test_only_effects_that_truly_overlap_are_parted():
    spans = [("noise", 0, 30), ("a", 0, 2), ("b", 1.9, 4), ("c", 10, 20), ("d", 12, 13), ("a", 14, 15)]
    assert lanes_for(spans[:4]) == [["a", "b", "c"]]
    assert lanes_for(spans) == [["c", "b"], ["a", "d"]]
    assert lanes_for(spans, {"mine": ["b"]}) == [["b"], ["a", "d"], ["c"]]


def scene_over_buzz(toys, labels, seed):
    samples, events = toys.scene(labels, seed)
    buzz = Event(events[1].onset - 0.5, events[-2].offset + 0.4, "buzz")
    span = slice(round(buzz.onset * toys.rate), round(buzz.offset * toys.rate))
    samples[span] += np.resize(toys.sound("buzz", np.random.default_rng(seed)), span.stop - span.start) / 2
    return samples, sorted([*events, buzz], key=lambda event: event.onset)


@pytest.mark.parametrize("acoustic", ["mlp", "gmm"])
def test_sounds_that_overlap_in_the_labels_are_found_together_except_by_mixtures(toys, tmp_path, acoustic):
    truth = {}
    for seed in range(4):
        samples, truth[f"{seed}.wav"] = scene_over_buzz(toys, ["beep", "rise"] * 3, seed)
        write_audio(tmp_path / f"data/{seed}.wav", samples, toys.rate)
    kae.write_labels(tmp_path / "data/events.tsv", truth)
    trained = kae.train(
        tmp_path / "data", tmp_path / "model", acoustic=acoustic, settings=toys.quick, runner=Runner(jobs=1)
    )
    if acoustic == "gmm":
        assert len(trained.model.lanes) == 1
        return
    samples, true = scene_over_buzz(toys, ["rise", "beep", "rise", "beep"], 9)
    detector = kae.Detector(tmp_path / "model")
    found = detector.detect(samples, toys.rate)
    assert [event.label for event in found] == [event.label for event in true]
    assert np.allclose(*([(e.onset, e.offset) for e in own] for own in (found, true)), atol=0.15)
    assert trained.scores.macro.f1 > 0.9
    stream = detector.stream(toys.rate)
    live = [event for block in np.array_split(samples, 50) for event in stream.push(block)] + stream.finish()
    assert sorted(live, key=lambda event: event.onset) == found
