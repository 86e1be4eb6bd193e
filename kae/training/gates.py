"""Fits gates. Each stands on a packaged network, and takes the other sounds from its sample of what it has heard."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from kae.arrays import Floats
from kae.audio import Source, read_audio
from kae.augment.transforms import change_speed
from kae.corpus import DataSet
from kae.corpus.splits import by_label
from kae.encoders.perceptron import Perceptron
from kae.encoders.pretrained import Pretrained
from kae.events import Event
from kae.jobs.job import one_thread
from kae.model import Model
from kae.model.folder import Foundation
from kae.scorers.gated import Gate
from kae.scorers.sample import EmbeddingSample
from kae.spans.frames import Timing
from kae.training.audibility import EXAMPLES_SAMPLED, lies_above_band
from kae.training.heads import Recordings, embeddings_at, fit_to_tell, is_alike

PRIOR = 0.2  # the own sounds' share of each batch
# Log odds in their favour, since new examples are less familiar than those trained on. Mixtures get none, for they are
# sure of whatever passes.
LENIENCE = 1.0
MOST_ROWS = 1500  # of each sound
EVENTS_SAMPLED, LONGEST_EVENT, SPEED = 60, 5.0, 1.15
LEAD_IN, LEAD_OUT = (0.0, 8.0), 1.0  # seconds around an event
MOST_HELD_SAMPLES = 40_000_000


def with_gate(
    model: Model, sounds: Iterable[tuple[str, Recordings]], foundation: Foundation, rng: np.random.Generator
) -> Model:
    """For each sound's name, recordings of it at the model's rate. One that the encoder cannot hear is left ungated."""
    encoder, rate, rows = foundation.encoder, model.scorer.rate, dict[str, Floats]()
    row = Pretrained.beside(encoder, model.scorer.timing).frames_per_row * model.scorer.timing.hop
    for name, recordings in sounds:
        tried = (samples for samples, _ in recordings[:EXAMPLES_SAMPLED])
        if np.mean([lies_above_band(samples, rate, encoder.timing.rate) for samples in tried]) < 0.5:
            rows[name] = embeddings_at(recordings, Timing(rate, row, (0, 0)), encoder)[0]
    if not rows:
        return model
    gate = Gate(
        encoder, fit_gate(rows.values(), foundation.sample, 0 if model.scorer.gaussians else LENIENCE, rng), tuple(rows)
    )
    return replace(model, gates=(*model.gates, gate), non_commercial=model.non_commercial or foundation.non_commercial)


def fit_gate(
    sounds: Iterable[Floats], sample: EmbeddingSample, lenience: float, rng: np.random.Generator
) -> Perceptron:
    """From the embeddings of each of the model's sounds."""
    own, known = [rng.permutation(rows)[:MOST_ROWS] for rows in sounds if len(rows)], sample.embeddings
    with one_thread:  # the same seed must give the same model
        # To a model of coughs, the network's coughs are no other sound. So it is with speech and music, but not noise.
        is_named_bed = (sample.kinds == 0) & (sample.sounds < sample.sounds.max())
        kinds = np.where(is_named_bed, sample.kinds.max() + 1 + sample.sounds, sample.kinds)
        others = known[~np.any([is_alike(known, kinds, rows) for rows in own], 0)]
        gate = fit_to_tell(np.vstack(own), others, PRIOR, rng)
    gate.layers[-1][-1, 1] += lenience
    return gate


def excerpts(data: DataSet, rate: int, rng: np.random.Generator) -> Iterator[tuple[str, Recordings]]:
    """Some events of each effect, a little faster or slower, after what precedes them."""
    fits = sum(each.duration for each in data.recordings) * rate <= MOST_HELD_SAMPLES

    @cache
    def whole(audio: Source) -> Floats:
        return read_audio(audio, rate, options=data.options)

    def read(audio: Source, start: float, end: float) -> Floats:
        if fits:  # the excerpts overlap, and decoding each anew takes longer than all else
            return whole(audio)[round(start * rate) : round(end * rate)]
        return read_audio(audio, rate, start, end, data.options)

    for label, examples in by_label(example for example in data.examples if data.is_effect(example.event)).items():
        recordings = []
        for index in np.resize(rng.permutation(len(examples)), EVENTS_SAMPLED):
            recording, event, _ = examples[index]
            start, end = max(0, event.onset - rng.uniform(*LEAD_IN)), min(event.offset, event.onset + LONGEST_EVENT)
            speed = SPEED ** rng.uniform(-1, 1)
            samples = change_speed(read(recording.audio, start, end + LEAD_OUT), speed)
            recordings.append((samples, [Event((event.onset - start) / speed, (end - start) / speed, label)]))
        yield label, recordings
