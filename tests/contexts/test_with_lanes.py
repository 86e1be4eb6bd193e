from dataclasses import dataclass, replace

import numpy as np
import pytest

from kae import ContextFinder, ContextSettings, Detector, Reviser, train_contexts
from kae.contexts.model import ContextModel
from kae.contexts.stretches import Stretch
from kae.scorers import Scorer
from kae.search.sounds import Topology, by_column

RATE = 16000


@dataclass(frozen=True)
class AgainstBackground(Scorer):
    """Turns the scores of the toy's effects into log odds, as further lanes take them."""

    base: Scorer
    is_effect: np.ndarray
    timing = property(lambda self: self.base.timing)
    columns = property(lambda self: self.base.columns)
    store = restore = None

    def features(self, samples):
        return self.base.features(samples)

    def scores(self, features):
        scores = self.base.scores(features)
        return scores - self.is_effect * scores[:, ~self.is_effect].max(1, keepdims=True)


@pytest.fixture(scope="module")
def model(scenes):
    """The toy detector with a lane for each effect."""
    sounds = tuple(replace(s, lane=0 if s.background else 1 + index) for index, s in enumerate(scenes.model.sounds))
    scorer = AgainstBackground(scenes.model.scorer, by_column(sounds, [not sound.background for sound in sounds]))
    return train_contexts(
        scenes.paths, scenes.labels, replace(scenes.model, scorer=scorer, sounds=sounds), scenes.settings
    )


def labels(events):
    return [event.label for event in events]


@pytest.mark.parametrize("options", [{}, {"nbest": 4}, {"engine": "bayes-complete"}])
def test_live_audio_gives_the_contexts_of_a_file_with_the_backgrounds_beneath(model, scenes, options):
    finder = ContextFinder(model, **options)
    found = finder.detect(scenes.samples, RATE)
    stretches = list(finder.stretches(np.array_split(scenes.samples, 100), live=True, threads=1))
    live = list(finder.of_stretches(stretches))

    assert labels(found) == ["leak", "alarm", "leak"]
    assert len(stretches) > 3
    assert [(c.label, c.onset, c.offset) for c in live] == [(c.label, c.onset, c.offset) for c in found]
    assert [c.confidence for c in live] == pytest.approx([c.confidence for c in found], abs=0.01)
    assert any("noise" in labels(stretch.during(found[0])) for stretch in stretches)


def test_revision_keeps_clear_effects(model, scenes):
    assert labels(Reviser(ContextFinder(model)).detect(scenes.samples, RATE)) == labels(scenes.events)


def test_only_the_effects_that_are_named_form_contexts(model, scenes):
    alarms = {name: [each for each in own if each.label == "alarm"] for name, own in scenes.labels.items()}
    trained = train_contexts(scenes.paths, alarms, model, ContextSettings(categories={"alarm": ["beep"]}, gaussians=2))
    assert ContextModel.of(trained).scheme.effects == ["beep"]
    found = ContextFinder(trained, gap=3, uncategorised=True).detect(scenes.samples, RATE)
    assert {label for context in found for label in labels(context.effects + context.other_effects)} == {"beep"}


def test_a_list_joins_the_best_sequences_of_every_lane(model):
    stay, hop = Topology.single_state(100), model.hop_seconds
    sounds = tuple(replace(sound, topology=stay, bias=0, min_duration=0) for sound in model.sounds)
    scorer = replace(model.scorer, base=type("Columns", (), {"timing": model.scorer.timing, "columns": len(sounds)}))
    simple = replace(model, scorer=scorer, sounds=sounds, decoding=replace(model.decoding, scale=1, durations=False))
    scores = np.tile([0.0 if sound.background else -20.0 for sound in sounds], (round(8 / hop), 1)).astype(np.float32)
    for name, onset, offset, total in (("beep", 2, 5, 25), ("hiss", 3, 4, 30)):
        span = slice(round(onset / hop), round(offset / hop))
        scores[span, simple.names.index(name)] = total / (span.stop - span.start)
    stretch = Stretch(Detector(simple).decoder.decode(scores), hop, 0, scores)

    (context,) = ContextFinder(simple, engine="rules", nbest=20, uncategorised=True).of_stretches([stretch])
    totals = {tuple(labels(each.effects)): each.log_score for each in context.alternatives}

    assert next(iter(totals)) == ("beep", "hiss")
    assert list(totals.values()) == sorted(totals.values(), reverse=True)
    assert totals["beep", "hiss"] + totals[()] == pytest.approx(totals["beep",] + totals["hiss",], abs=0.01)


def test_microphones_that_hear_different_effects_at_once_give_both(model):
    rng, span = np.random.default_rng(0), np.arange(3 * RATE, 5 * RATE)
    left, right = (np.convolve(rng.normal(0, 0.003, 8 * RATE), np.ones(20), "same") for _ in range(2))
    left[span] += 0.1 * np.sin(0.4 * span)
    right[span] += 0.1 * rng.normal(size=len(span))
    found = Detector(model).detect(np.stack([left, right], 1), RATE)
    assert {event.label for event in found if event.onset < 4 < event.offset} == {"beep", "hiss"}
