"""A gate tells a small model's own sounds from all others, which its few clips never showed it.

It stands on the shipped network, and takes the others from the sample that the network keeps of its training.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from kae.arrays import Floats
from kae.audio import read_audio
from kae.augment.transforms import change_speed
from kae.corpus import DataSet
from kae.corpus.splits import by_label
from kae.encoders.perceptron import Perceptron
from kae.encoders.pretrained import Pretrained
from kae.jobs.job import one_thread
from kae.model.folder import shipped_sample
from kae.spans.frames import frames_of
from kae.training.backpropagation import PerceptronSettings, fit_perceptron
from kae.training.heads import is_alike

PERCEPTRON = PerceptronSettings((128,), 1500, input_noise=0.4, label_smoothing=0.0)
PRIOR = 0.2  # the own sounds' share of each batch
LENIENCE = 2.0  # log odds in their favour, since new examples are less familiar than those trained on
MOST_ROWS = 1500  # of each sound
EVENTS_SAMPLED, LONGEST_EVENT, SPEED = 60, 5.0, 1.15
LEAD_IN, LEAD_OUT = (0.0, 8.0), 1.0  # seconds around an event


def fit_gate(sounds: Iterable[Floats], rng: np.random.Generator) -> Perceptron:
    """From the embeddings of each of the model's sounds."""
    own, sample = [rng.permutation(rows)[:MOST_ROWS] for rows in sounds if len(rows)], shipped_sample()
    with one_thread:  # the same seed must give the same model
        # To a model of coughs, the network's coughs are no other sound. So it is with speech and music, but not noise.
        is_named_bed = (sample.kinds == 0) & (sample.sounds < sample.sounds.max())
        sample = replace(sample, kinds=np.where(is_named_bed, sample.kinds.max() + 1 + sample.sounds, sample.kinds))
        others = sample.embeddings[~np.any([is_alike(sample, rows) for rows in own], 0)]
        rows = np.vstack([others, *own], dtype=np.float32)
        targets = (np.arange(len(rows)) >= len(others)).astype(int)
        gate = fit_perceptron(rows, targets, np.array([1 - PRIOR, PRIOR]), PERCEPTRON, rng)
    gate.layers[-1][-1, 1] += LENIENCE
    return gate


def effect_embeddings(data: DataSet, pretrained: Pretrained, rng: np.random.Generator) -> Iterator[Floats]:
    """Of some events of each effect, as the encoder hears them after what precedes them."""
    rate, hop, _, period = pretrained.timing
    for examples in by_label(example for example in data.examples if data.is_effect(example.event)).values():
        rows = []
        for index in np.resize(rng.permutation(len(examples)), EVENTS_SAMPLED):
            recording, event, _ = examples[index]
            start, end = max(0, event.onset - rng.uniform(*LEAD_IN)), min(event.offset, event.onset + LONGEST_EVENT)
            speed = SPEED ** rng.uniform(-1, 1)
            samples = change_speed(read_audio(recording.audio, rate, start, end + LEAD_OUT, data.options), speed)
            frames = frames_of(event.onset - start, end - start, hop / rate * speed)
            rows.append(pretrained.extract(samples)[frames][::period, :-1])
        yield np.concatenate(rows)
