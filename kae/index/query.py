"""From examples of a sound to what an index is searched with."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kae.arrays import Floats, as_float32, as_int32, starts_of
from kae.audio import AudioOptions, read_audio
from kae.audio.stream import DEFAULT_OPTIONS
from kae.augment.synthesis import Studio
from kae.augment.transforms import change_speed
from kae.errors import KaeError, UsageError
from kae.index.vectors import Vectoriser
from kae.labels.collector import parse_seconds
from kae.spans.frames import frames_of

LONGEST_EXAMPLE = 600.0
LEAD_IN, LEAD_OUT = 8.0, 1.0  # seconds around an excerpt that the encoder hears too, as it did in the index
LOUD_SHARE = 0.3  # of the loudest step's amplitude
VARIANTS, LONGEST_VARIANT, VARIANT_LEAD_IN, SPEED, NOISE_DB = 12, 6.0, 3.0, 1.15, (-30, -10)
MOST_STEPS = 100  # of one variant
SHRINKAGE, TRUSTED_STEPS = 6.0, 500
NEIGHBOURS, UNLIKE_MARGIN = 5, 0.05
LEADERS, ECHO = 4, 0.3  # how many of the best candidates count as examples, and their share


@dataclass(frozen=True)
class Excerpt:
    path: Path | str
    start: float = 0.0
    end: float | None = None
    options: AudioOptions = DEFAULT_OPTIONS

    @classmethod
    def parse(cls, text: str) -> Self:
        """`FILE` or `FILE@START-END`. A file that has the whole as its name wins."""
        found = re.fullmatch(r"(.+)@([^@/]*)", text, re.DOTALL)
        if not found or os.path.lexists(text) or not os.path.lexists(found[1]):
            return cls(text)
        times = [parse_seconds(part.strip()) for part in re.split("[-\u2013]", found[2])]
        if len(times) != 2 or times[0] is None or times[1] is None or times[0] >= times[1]:
            raise UsageError(f"{text}: expected a start and a later end after the @, as in @83.5-86 or @1:23.5-1:26")
        return cls(found[1], times[0], times[1])


def excerpts(given: Excerpt | Path | str | Iterable[Excerpt | Path | str]) -> list[Excerpt]:
    items = [given] if isinstance(given, Excerpt | str | os.PathLike) else given
    return [item if isinstance(item, Excerpt) else Excerpt.parse(os.fspath(item)) for item in items]


@dataclass(frozen=True, eq=False)
class Query:
    """A scan finds candidates by `weights`, and they are ranked by their likeness to single steps of the examples."""

    weights: Floats
    like: Floats  # [step, column]
    unlike: Floats

    @classmethod
    def of(cls, like: Sequence[Excerpt], unlike: Sequence[Excerpt], vectoriser: Vectoriser, usual: Floats) -> Self:
        """The weights are a linear discriminant against the `usual` vectors of the index, and the unwanted ones."""
        studio = Studio(vectoriser.encoder.timing.rate, np.random.default_rng(0))
        wanted, unwanted = (
            [_directions(each, -(-VARIANTS // len(side)), vectoriser, studio) for each in side]
            for side in (like, unlike)
        )
        # A small index may consist of little but the sound itself.
        trust = len(usual) / (len(usual) + TRUSTED_STEPS)
        others = usual.sum(0) / (len(usual) + TRUSTED_STEPS)
        others = (others + np.mean([each.mean(0) for each in unwanted], 0)) / 2 if unwanted else others
        spread = trust * usual.T @ usual / max(1, len(usual)) + np.eye(vectoriser.width) * SHRINKAGE / vectoriser.width
        weights = np.linalg.solve(spread, np.mean([each.mean(0) for each in wanted], 0) - others)
        return cls(weights / (np.linalg.norm(weights) + 1e-12), np.vstack(wanted), np.vstack([usual[:0], *unwanted]))

    def ranking(self, candidates: Sequence[Floats]) -> Floats:
        """The likeness of each, from 0 to 1, by the best of its steps. The best few then count as examples too."""
        steps, starts = np.vstack(candidates), starts_of(list(map(len, candidates)))[:-1]
        likeness = _nearness(steps, self.like)
        if len(self.unlike):
            likeness -= 2 * np.maximum(_nearness(steps, self.unlike) - likeness + UNLIKE_MARGIN, 0)
        peaks = as_int32(starts + [own.argmax() for own in np.split(likeness, starts[1:])])
        leaders = peaks[np.argsort(-likeness[peaks])[:LEADERS]]
        echo = steps @ steps[leaders].mean(0)
        return np.clip(np.maximum.reduceat((1 - ECHO) * likeness + ECHO * echo, starts), 0, 1)


def _nearness(steps: Floats, examples: Floats) -> Floats:
    return np.sort(steps @ examples.T, 1)[:, -NEIGHBOURS:].mean(1)


def _directions(excerpt: Excerpt, variants: int, vectoriser: Vectoriser, studio: Studio) -> Floats:
    """Of the excerpt as it is, and a little faster or slower over noise, since a bare clip is unlike any recording."""
    samples, span = _read(excerpt, studio.rate)
    found = [_loud_directions(samples, span, vectoriser)]
    for _ in range(variants):
        sound = change_speed(studio.excerpt(samples[span], LONGEST_VARIANT), studio.speed(SPEED))
        lead, time = (
            round(VARIANT_LEAD_IN * studio.rate),
            studio.clock(VARIANT_LEAD_IN + LEAD_OUT + len(sound) / studio.rate),
        )
        mixed = studio.noise(time, 20, studio.between(100, 3000), studio.rng.uniform(0.5, 1.5))
        mixed = as_float32(mixed / mixed.std() * sound.std() * studio.gain(*NOISE_DB))
        mixed[own := slice(lead, lead + len(sound))] += sound
        found.append(_loud_directions(mixed, own, vectoriser))
    return np.vstack([each[:: -(-len(each) // MOST_STEPS)] for each in found])


def _read(excerpt: Excerpt, rate: int) -> tuple[Floats, slice]:
    """With what surrounds it, and its place in that."""
    first, end = max(0.0, excerpt.start - LEAD_IN), min(excerpt.end or np.inf, excerpt.start + LONGEST_EXAMPLE + 1)
    samples = read_audio(excerpt.path, rate, first, end + LEAD_OUT, excerpt.options)
    span = slice(round((excerpt.start - first) * rate), min(len(samples), round((end - first) * rate)))
    if span.stop <= span.start:
        raise KaeError(f"{excerpt.path}: ends before the example starts, at {excerpt.start:g} s")
    if span.stop - span.start > LONGEST_EXAMPLE * rate:
        raise KaeError(f"{excerpt.path}: an example lasts at most {LONGEST_EXAMPLE:g} s; choose a part with @START-END")
    if not np.ptp(samples[span]):
        raise KaeError(f"{excerpt.path}: the example is digital silence")
    return samples, span


def _loud_directions(samples: Floats, span: slice, vectoriser: Vectoriser) -> Floats:
    """Those of the span's louder steps, wherever a step may begin."""
    rows = np.hstack(vectoriser.rows(vectoriser.encoder.encode(samples)))
    frames = frames_of(span.start, span.stop, vectoriser.encoder.timing.hop)
    rows = rows[min(frames.start, len(rows) - 1) : frames.stop]
    rows = np.pad(rows, ((0, max(0, vectoriser.step - len(rows))), (0, 0)))
    steps = sliding_window_view(rows, vectoriser.step, 0).transpose(0, 2, 1)
    amplitudes = steps[..., -1].mean(1)
    return vectoriser.directions(steps[amplitudes >= LOUD_SHARE * amplitudes.max()])
