"""Trains a perceptron on the states of all the sounds, from labelled recordings and variants of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from kae.arrays import Bools, Floats, Ints, as_float32, as_int32, starts_of
from kae.audio import Source, read_audio
from kae.augment.augmenter import Augmenter
from kae.augment.transforms import change_speed
from kae.corpus import Clip, DataSet
from kae.encoders.perceptron import PerceptronEncoder
from kae.encoders.pooled import BANDS, LEAST_OCTAVES, MOST_OCTAVES, PooledFrontEnd
from kae.errors import KaeError
from kae.events import Event
from kae.jobs import Runner
from kae.jobs.job import one_thread
from kae.labels import Labels
from kae.model import Calibration, Decoding, Model
from kae.scorers import MlpScorer
from kae.scorers.sample import EmbeddingSample
from kae.search.sounds import Sound, Topology, column_owners
from kae.settings import NotNegative, Seed, Share
from kae.training.backpropagation import PerceptronSettings, fit_perceptron
from kae.training.mixtures import quiet_audio
from kae.training.speech_limits import speech_limits
from kae.training.tuning import with_bias

PIECE_FRAMES = 8000  # read and varied at a time
PHASE_FRAMES = 24  # the most for any state but the middle one, so that a long sound needs no clock
BACKGROUND_FRAMES = 50  # the expected stay in a background
REPEATING_SHARE = 0.15  # of an effect's events must follow another at once, for the search to tell such apart
BALANCE = 0.5  # states are drawn by this power of their frequency
SAMPLE_ROWS = 6000
UNTUNED = Decoding(scale=1.0, penalty=6.0, beam=80.0)


@dataclass(frozen=True)
class MlpSettings:
    seed: Seed = 0
    states: Annotated[int, Meta(ge=1, le=32)] = 5  # of each effect, passed in order
    octaves: Annotated[int, Meta(ge=LEAST_OCTAVES, le=MOST_OCTAVES)] = (
        7  # a frame is judged with 2 ** octaves frames on either side
    )
    variants: Annotated[int, Meta(ge=1, le=1000)] = 2  # of each recording, the first of which is the recording itself
    speed: Annotated[float, Meta(ge=1, le=2)] = 1.2  # the others play up to this much faster or slower,
    gain_db: NotNegative = 5.0  # and have a level and a tone colour with these standard deviations
    colour_db: NotNegative = 3.0
    estranged: Share = 0.0  # the share of frames whose farther surroundings are swapped for those of another
    trust: Annotated[float, Meta(gt=0, le=1)] = (
        0.3  # the weight of which effect a frame is, against that of whether it is any
    )
    bias: float = 0.5  # for the effects, before tuning: new examples score lower than those trained on
    pretrained: bool = True  # whether it also hears the encoder of a model of kae's, and then keeps a copy of that
    encoder: Literal["shipped", "wide", "yamnet"] = "shipped"
    reject_speech: bool = False  # whether that encoder may overrule an effect that it takes for speech
    frames: Annotated[int, Meta(ge=1000)] = 200_000  # kept for training, which bounds the memory
    perceptron: PerceptronSettings = field(default_factory=PerceptronSettings)


def train_perceptron(
    data: DataSet,
    clips: Iterable[Clip],
    front_end: PooledFrontEnd,
    settings: MlpSettings,
    runner: Runner,
    hidden: Sequence[Floats] = (),
) -> Model:
    """Time without a label is not learnt from. The `clips` show how much like speech each effect is on its own.

    It goes on from the `hidden` layers of an earlier perceptron, if they are given.
    """
    hop, events = front_end.timing.hop_seconds, data.exclusive_events
    sounds, frames = _plan_sounds(events, hop, settings.states, data.backgrounds)
    priors = frames**BALANCE / (frames**BALANCE).sum()
    first_columns = starts_of([sound.states for sound in sounds])
    sampler = _FrameSampler(
        front_end,
        settings,
        {sound.name: (int(first), sound.states) for sound, first in zip(sounds, first_columns, strict=False)},
        settings.frames * priors / (frames * settings.variants),
    )
    pieces = [(each.audio, *piece) for each in data.recordings for piece in _pieces(events[each.name], hop)]
    parts = runner.map(sampler.of_piece, enumerate(pieces), "varying the recordings")
    rng = np.random.default_rng(settings.seed)
    quiet = front_end.expand(front_end.extract(quiet_audio(front_end.framing)))
    # The last sound is a background.
    parts.append((quiet.astype(np.float16), np.full(len(quiet), len(priors) - 1)))
    inputs, targets = map(np.concatenate, zip(*parts, strict=True))
    del parts
    with one_thread:  # the same seed must give the same model
        perceptron = fit_perceptron(inputs, targets, priors, settings.perceptron, rng, hidden)
        rows = rng.permutation(len(targets))[:SAMPLE_ROWS]
        embeddings = np.sqrt(perceptron.run(as_float32(inputs[rows]))[0])
    effect_columns = sum(sound.states for sound in sounds if not sound.background)
    kinds = np.searchsorted(first_columns, targets[rows], "right") * (targets[rows] < effect_columns)
    scorer = MlpScorer(
        PerceptronEncoder(front_end, perceptron),
        _offsets(sounds, frames, priors),
        EmbeddingSample.of(embeddings, targets[rows], kinds),
        as_int32([(effect_columns, len(priors))]),
        settings.trust,
        speech_limits(front_end, sounds, clips) if front_end.pretrained and settings.reject_speech else None,
    )
    # Until it is calibrated: little trust leaves each rival a share of the posterior, however sure the perceptron is.
    intercept = (1 - settings.trust) * float(np.log(len(sounds)))
    model = Model(scorer, tuple(sounds), decoding=UNTUNED, calibration=Calibration(intercept))
    return with_bias(model, model.effects, settings.bias)


def _plan_sounds(events: Labels, hop: float, states: int, backgrounds: Collection[str]) -> tuple[list[Sound], Floats]:
    """The sounds, with the backgrounds last, and how many frames each of their states has."""
    lengths: dict[str, list[float]] = {}
    repeats = Counter[str]()
    for spans in events.values():
        last_ends: dict[str, float] = {}
        for span in spans:
            lengths.setdefault(span.label, []).append(span.duration / hop)
            if span.onset - last_ends.get(span.label, -np.inf) < 2 * hop:
                repeats[span.label] += 1
            last_ends[span.label] = span.offset
    if not lengths.keys() & set(backgrounds):
        raise KaeError("a perceptron needs a background to train against")
    sounds, frames = [], []
    for name in sorted(lengths, key=lambda name: (name in backgrounds, name)):
        own = np.array(lengths[name])
        count = 1 if name in backgrounds else int(np.clip(np.median(own) // 2, 1, states))
        stays = np.diff(_state_edges(own, count))
        topology = Topology.single_state(BACKGROUND_FRAMES) if name in backgrounds else Topology.chain(stays.mean(0))
        sounds.append(
            Sound(name, name in backgrounds, topology, repeats=count > 1 and repeats[name] > REPEATING_SHARE * len(own))
        )
        frames.append(np.maximum(stays.sum(0), 1))
    return sounds, np.concatenate(frames)


def _offsets(sounds: Sequence[Sound], frames: Floats, priors: Floats) -> Floats:
    """Undo half of the balancing, and make the effects equally likely: their shares of the data are mostly chance."""
    wanted, owners = np.sqrt(priors * frames / frames.sum()), column_owners(sounds)
    shares, is_effect = np.bincount(owners, wanted), np.array([not sound.background for sound in sounds])
    wanted *= np.where(is_effect, shares[is_effect].mean() / shares, 1)[owners]
    return as_float32(np.log(wanted / priors))


def _state_edges(lengths: Floats, states: int) -> Floats:
    """Where the states of events of these lengths begin and end, as [event, state + 1]."""
    phase, edges = np.minimum(lengths / states, PHASE_FRAMES)[:, None], np.arange(states + 1)
    return np.where(edges <= states // 2, edges * phase, lengths[:, None] - (states - edges) * phase)


def _pieces(spans: Sequence[Event], hop: float) -> Iterator[tuple[float, list[Event]]]:
    """The start of each piece that has labels, and those labels."""
    seconds, pieces = PIECE_FRAMES * hop, dict[int, list[Event]]()
    for span in spans:
        for index in range(int(span.onset / seconds), int(span.offset / seconds) + 1):
            pieces.setdefault(index, []).append(span)
    return ((index * seconds, own) for index, own in pieces.items())


@dataclass(frozen=True)
class _FrameSampler:
    """Draws the rows to train on from a piece of a recording, and from variants of it."""

    front_end: PooledFrontEnd
    settings: MlpSettings
    columns: Mapping[str, tuple[int, int]]  # each sound's first, and their number
    chances: Floats  # of keeping a frame of each column

    def of_piece(self, task: tuple[int, tuple[Source, float, list[Event]]]) -> tuple[Floats, Ints]:
        number, (source, start, spans) = task
        framing, settings = self.front_end.framing, self.settings
        rng, hop = np.random.default_rng([settings.seed, number]), framing.hop / framing.rate
        margin, end = self.front_end.timing.context[0] * hop * settings.speed, start + PIECE_FRAMES * hop
        first = max(0.0, max(start, spans[0].onset) - margin)
        samples = read_audio(source, framing.rate, first, min(end, spans[-1].offset) + margin)
        inputs, targets, plain = [], [], self.front_end.extract(samples)
        for variant in range(settings.variants):
            speed = settings.speed ** rng.uniform(-1, 1) if variant else 1
            features = plain.copy() if speed == 1 else self.front_end.extract(change_speed(samples, speed))
            if variant:
                features[:, :BANDS] *= self._colour(Augmenter(framing.rate, rng))
            times = first + (np.arange(len(features)) + 0.5) * hop * speed
            columns = self._columns(times / hop, spans, hop)
            kept = (columns >= 0) & (times >= start) & (times < end) & (rng.random(len(times)) < self.chances[columns])
            if kept.any():
                inputs.append(self._in_other_surroundings(self.front_end.expand(features), kept, rng))
                targets.append(columns[kept])
        width = len(self.front_end.distances)
        return np.vstack([np.zeros((0, width), np.float16), *inputs]), np.hstack([np.zeros(0, int), *targets])

    def _columns(self, frames: Floats, spans: Sequence[Event], hop: float) -> Ints:
        """The column at each time, which is counted in frames; -1 where there is no label."""
        columns = np.full(len(frames), -1)
        for span in spans:
            first, states = self.columns[span.label]
            edges = frames.searchsorted(span.onset / hop + _state_edges(np.array([span.duration / hop]), states)[0])
            columns[edges[0] : edges[-1]] = first + np.repeat(np.arange(states), np.diff(edges))
        return columns

    def _in_other_surroundings(self, inputs: Floats, kept: Bools, rng: np.random.Generator) -> Floats:
        """The kept rows. A few clips show a sound at few lengths and beside few others, which must not be learnt."""
        rows, distances = inputs[kept], self.front_end.distances
        swapped = np.flatnonzero(rng.random(len(rows)) < self.settings.estranged)
        before, after = 2 ** rng.uniform(2, self.front_end.octaves - 1, (2, len(swapped), 1))
        sides = slice(int(np.flatnonzero(distances)[0]), None)
        is_far = (distances[sides] < -before) | (distances[sides] > after)
        strangers = inputs[rng.integers(len(inputs), size=len(swapped)), sides]
        rows[swapped, sides] = np.where(is_far, strangers, rows[swapped, sides])
        return rows.astype(np.float16)

    def _colour(self, augmenter: Augmenter) -> Floats:
        """The power gains of a random level and a random smooth equaliser."""
        levels = augmenter.equaliser_db(np.linspace(0, 1, BANDS), 1, 12, self.settings.colour_db)
        return as_float32(10 ** ((levels + augmenter.rng.normal(0, self.settings.gain_db)) / 10))
