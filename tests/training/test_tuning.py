from dataclasses import replace

import pytest

from kae import Detector
from kae.audio import read_audio
from kae.events import Event
from kae.training.tuning import ScoredSet


def test_false_alarms_cost_their_share_of_the_labelled_background(toy):
    detector = Detector(toy.model)
    scores = detector.score(read_audio(toy.wav, detector.rate))
    first, *later = found = detector.decoder.decode(scores)
    whole = ScoredSet({"toy": scores}, {"toy": [first]})

    def cost(development):
        return development.merit(toy.model) - development.merit(toy.model, false_alarm_cost=1)

    background = len(scores) * toy.model.hop_seconds - first.duration
    assert len(found) > 1
    assert cost(whole) == pytest.approx(sum(event.duration for event in later) / background)
    assert cost(replace(whole, regions={"toy": [Event(0, later[0].onset, "")]})) == pytest.approx(0)
