"""How the search and its tuning go with the number of lanes."""

import os
from dataclasses import replace
from functools import partial

import numpy as np

import kae
from benchmarks.inputs import RATE, Inputs
from benchmarks.timing import show, time_call
from kae.arrays import Floats
from kae.audio import read_audio
from kae.detection.decoder import Decoder, EventStream
from kae.detection.windows import score_audio
from kae.events import Event
from kae.model import SHIPPED, Decoding, Model, load_model
from kae.model.labels import further_classes, including
from kae.scorers import ExtendedScorer
from kae.scorers.base import EncoderScorer
from kae.search.sounds import Sound, Topology
from kae.training.tuning import ScoredSet, tune

MINUTES = 20
EVENTS_PER_SOUND, EVENT_FRAMES, RECORDINGS = 10, 30, 2  # events in each recording


def with_a_lane_each(model: Model) -> Model:
    sounds = (s if s.background else replace(s, lane=number) for number, s in enumerate(model.sounds, 1))
    return replace(model, sounds=tuple(sounds))


def search(inputs: Inputs) -> None:
    """The search is all that lies between scores and events."""
    os.environ["KAE_CACHE"] = str(inputs.work / "cache")
    kae.fetch(inputs.yamnet_file)
    shipped, yamnet = load_model(SHIPPED), load_model("yamnet")
    models = {
        "shipped": shipped,
        "shipped, a lane for each sound": with_a_lane_each(shipped),
        "yamnet, with all of AudioSet's classes": including(with_a_lane_each(yamnet), further_classes(yamnet)),
    }
    samples = read_audio(inputs.recording(60 * MINUTES), RATE)
    rows: list[list[object]] = [["One core, seconds an hour", "lanes", "scorer", "search", "share"]]
    for name, model in models.items():
        decoder, blocks = Decoder(model, labels=model.effects), list(score_audio(model.scorer, [samples]))
        scoring = time_call(lambda: list(score_audio(model.scorer, [samples])))  # noqa: B023
        searching = time_call(partial(_events, decoder, blocks))
        hourly = (f"{seconds * 60 / MINUTES:.3f}" for seconds in (scoring, searching))
        rows.append([name, len(decoder.lanes), *hourly, f"{searching / scoring:.1%}"])
    show(rows)


def _events(decoder: Decoder, blocks: list[Floats]) -> list[Event]:
    stream = EventStream(decoder)
    return [event for block in blocks for event in stream.push(block)] + stream.finish()


def tuning(_: Inputs) -> None:
    """On synthetic scores of the same length, in which every sound has equally many events."""
    rows: list[list[object]] = [["Tuning, one core", "ten sounds, s", "54 sounds, s", "ratio"]]
    for per_lane in (1, 4):
        few, many = (time_call(partial(tune, *_development(count, per_lane))) for count in (10, 54))
        rows.append([f"{per_lane} in a lane", f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}"])
    show(rows)


def _development(count: int, per_lane: int) -> tuple[Model, ScoredSet]:
    shipped, rng = load_model(SHIPPED), np.random.default_rng(0)
    topology, hop = Topology.single_state(EVENT_FRAMES), shipped.hop_seconds
    sounds = [Sound(f"sound{index}", False, topology, lane=1 + index // per_lane) for index in range(count)]
    sounds.append(Sound("noise", True, topology))
    assert isinstance(shipped.scorer, EncoderScorer)
    columns = shipped.scorer.columns  # tuning asks the scorer only for its columns and its hop
    scorer = ExtendedScorer(shipped.scorer, np.arange(len(sounds)), np.zeros(columns), np.zeros(columns, int))
    frames, scores, reference = round(60 * MINUTES / RECORDINGS / hop), {}, dict[str, list[Event]]()
    for name in map(str, range(RECORDINGS)):
        scores[name], reference[name] = rng.normal(-2, 2, (frames, len(sounds))).astype(np.float32), []
        for column, sound in enumerate(sounds[:-1]):
            for start in EVENT_FRAMES * rng.choice(frames // EVENT_FRAMES, EVENTS_PER_SOUND, replace=False):
                scores[name][start : start + EVENT_FRAMES, column] += rng.uniform(1, 5)
                reference[name].append(Event(start * hop, (start + EVENT_FRAMES) * hop, sound.name))
    return Model(scorer, tuple(sounds), decoding=Decoding(scale=1.0, penalty=2.0)), ScoredSet(scores, reference)
