"""Revision: searching again, with the effects that a context's category makes unlikely held back."""

from collections.abc import Iterable, Iterator

import numpy as np

from kae.arrays import Floats
from kae.audio.downmix import Block
from kae.contexts.context import Context
from kae.contexts.finder import ContextFinder
from kae.contexts.grouping import Span
from kae.contexts.model import ContextModel
from kae.contexts.stretches import Stretch
from kae.detection.analyser import Analyser
from kae.detection.decoder import Decoder, EventStream
from kae.detection.refining import Refiner
from kae.events import Event, Vocabulary

MARGIN = 2.0  # seconds around a context in which its category still counts


class Reviser(Analyser[Event]):
    """Gives the events of the finder's detector, revised. Each comes only once its context has ended."""

    def __init__(self, finder: ContextFinder | None = None) -> None:
        self.finder = finder or ContextFinder()
        self.rate = self.finder.rate

    @property
    def vocabulary(self) -> Vocabulary:
        return self.finder.detector.vocabulary

    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Event]:
        return self.of_stretches(self.finder.stretches(blocks, live, threads))

    def of_stretches(self, stretches: Iterable[Stretch]) -> Iterator[Event]:
        decoder = self.finder.detector.decoder
        stream, refiner, duration = EventStream(decoder), Refiner[Event](self.finder.detector.refinement), None
        for stretch in stretches:
            contexts = self.finder.of_stretches([stretch])
            events = stream.push(revised_scores(stretch, contexts, self.finder.model, decoder))
            yield from refiner.push(events, stream.horizons)
            duration = stretch.end
        yield from refiner.finish(stream.finish(duration), duration)


def revised_scores(stretch: Stretch, contexts: Iterable[Context], model: ContextModel, decoder: Decoder) -> Floats:
    """Inside each context, add the categories' priors for the effects, weighted by the categories' posteriors."""
    assert stretch.scores is not None
    scores, scheme = stretch.scores.copy(), model.scheme
    margin = min(MARGIN, scheme.settings.grouping.gap / 2)
    for context in contexts:
        chances = np.array([context.posteriors[name] for name in scheme.categories])
        priors = dict(zip(scheme.effects, chances / max(chances.sum(), 1) @ model.revision, strict=True))
        by_sound = np.array([priors.get(sound.name, 0) for sound in decoder.sounds]) / decoder.model.decoding.scale
        scores[stretch.rows(Span(context.onset, context.offset), margin)] += by_sound[decoder.owners[: scores.shape[1]]]
    return scores
