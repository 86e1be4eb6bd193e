from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import Detector, KaeError, write_labels
from kae.detection.decoder import Decoder, EventStream
from kae.events import in_time_order
from kae.labels import FORMATS, read_labels
from kae.model import Decoding, Model
from kae.model.description import describe
from kae.scorers import Scorer
from kae.search.grammar import Grammar
from kae.search.sounds import Sound, Topology
from kae.spans.frames import Timing

HOP = 0.1
STAY = Topology.single_state(2 / HOP)
LANES = {"speech": 0, "noise": 0, "siren": 1, "alarm": 1, "shot": 2}


@dataclass(frozen=True)
class Given(Scorer):
    """For scores that the test makes itself."""

    columns: int = 0
    timing = Timing(1000, 100, (0, 0))
    kind = property(lambda self: "given")
    features = scores = store = restore = None


def model_of(lanes, **changes):
    sounds = (Sound(name, name in ("speech", "noise"), STAY, lane=lane) for name, lane in lanes.items())
    sounds = tuple(replace(sound, **changes.get(sound.name, {})) for sound in sounds)
    return Model(Given(len(sounds)), sounds, Grammar({"loud": ["siren"] * ("siren" in lanes)}), Decoding(penalty=2))


def scores_of(**spans):
    scores = np.full((200, len(LANES)), -5, np.float32)
    scores[:, 1] = 0
    for name, (onset, offset) in spans.items():
        scores[round(onset / HOP) : round(offset / HOP), list(LANES).index(name)] = 5
    return scores


def spans(events):
    return [(event.label, event.onset, event.offset) for event in events]


@given(st.integers(0, 1000), st.lists(st.integers(0, 120), max_size=8))
def test_each_lane_finds_what_it_would_alone_against_a_background_of_zeros(seed, cuts):
    scores = np.repeat(np.random.default_rng(seed).normal(0, 2, (30, 5)), 4, 0).astype(np.float32)
    stream = EventStream(Decoder(model_of(LANES), backgrounds=True))
    found = [event for block in np.split(scores, sorted(cuts)) for event in stream.push(block)] + stream.finish()
    zeros = np.zeros((len(scores), 1), np.float32)
    alone = Decoder(model_of({"speech": 0, "noise": 0}), backgrounds=True).decode(scores[:, :2])
    alone += Decoder(model_of({"siren": 0, "alarm": 0, "noise": 0})).decode(np.hstack([scores[:, 2:4], zeros]))
    alone += Decoder(model_of({"shot": 0, "noise": 0})).decode(np.hstack([scores[:, 4:], zeros]))
    assert in_time_order(found) == in_time_order(alone)


def test_a_shot_does_not_wait_for_the_siren_beneath_it_and_speech_goes_on_beneath_both():
    scores, decoder = scores_of(speech=(0, 20), siren=(1, 19), shot=(5, 6)), Decoder(model_of(LANES), backgrounds=True)
    assert spans(EventStream(decoder).push(scores[:100])) == [("shot", 5, 6)]
    assert spans(decoder.decode(scores)) == [("speech", 0, 20), ("siren", 1, 19), ("shot", 5, 6)]


def test_sounds_of_one_lane_exclude_each_other_even_if_one_is_not_reported():
    scores = scores_of(siren=(1, 10), alarm=(4, 8))
    scores[:, 3] *= 1.5
    model = model_of(LANES, alarm={"on_request": True})
    assert spans(Decoder(model).decode(scores)) == [("siren", 1, 3.9), ("siren", 8.1, 10)]
    assert spans(Decoder(model, labels=["alarm"]).decode(scores)) == [("alarm", 4, 8)]
    assert (describe(model)["effects"], describe(model)["on_request"]) == (["siren", "shot"], ["alarm"])


def test_labels_take_a_family_but_a_sound_of_that_name_wins():
    scores = scores_of(siren=(1, 3), alarm=(5, 7), shot=(5, 6))
    model = model_of(LANES, siren={"family": "key"}, shot={"family": "key"}, alarm={"family": "shot"})
    assert [event.label for event in Decoder(model, labels=["Key"]).decode(scores)] == ["siren", "shot"]
    assert [event.label for event in Decoder(model, labels=["shot"]).decode(scores)] == ["shot"]
    with pytest.raises(KaeError, match="the nearest is 'key'"):
        Detector(model, labels=["kay"])


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"segments", "otio", "fcpxml", "premiere"}))
def test_every_format_keeps_overlapping_events(format, tmp_path):
    events = Decoder(model_of(LANES)).decode(scores_of(siren=(1, 19), shot=(5, 6)))
    write_labels(tmp_path / f"take.{format}", events, format)
    (read,) = read_labels(tmp_path / f"take.{format}").values()
    assert sorted(spans(read)) == [("shot", 5, 6), ("siren", 1, 19)]


@pytest.mark.parametrize("changes", [{"noise": {"lane": 1}}, {"alarm": {"counts_as": "shot"}}, {"shot": {"lane": -1}}])
def test_a_sound_in_the_wrong_lane_is_refused(changes):
    with pytest.raises(ValueError, match="wrong lane"):
        model_of(LANES, **changes)
