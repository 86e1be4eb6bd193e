"""The recordings on which a model's thresholds are chosen, with several opinions of each sound in each row."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from kae.arrays import Bools, Floats, Ints, as_float32, starts_of
from kae.audio import read_audio
from kae.augment.synthesis import Studio
from kae.augment.synthesis.backgrounds import steady
from kae.corpus.kaldi import read_data_set
from kae.events import Event
from kae.recipe.conf import read_conf
from kae.spans.frames import frames_of
from sounds.hard_cases import LASTING, RATE, looped, overlaps, under_speech
from sounds.real_clips import RealClip

CONF = Path(__file__).with_name("conf")
HOP = 0.06
PARTING_ROWS, PARTING_SCORE = 12, -30.0  # between two recordings, so that one search serves them all
MIXTURES, LOOPS, LOOP_SECONDS, STEADY_SIGNALS = 12, 4, 30, 40
HISS_SECONDS = (30, *[3] * 10)  # its start is the most like water

Kind = Literal["real", "clip", "steady", "hard", "loop", "stream"]
Opinions = Callable[[Floats], Floats]  # from samples to log odds as [opinion, row, sound]


class _Recording(NamedTuple):
    kind: Kind
    samples: Floats
    events: Sequence[Event]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Real clips come first, then held-out clips and steady signals, then what only the key effects are judged on."""

    sounds: Sequence[str]
    key: Sequence[str]
    real: Sequence[RealClip]
    opinions: Floats  # [opinion, sound, row]
    truth: Bools  # [sound, row]
    starts: Ints  # the first row of each recording, and the number of rows
    kinds: Sequence[Kind]
    streams: Sequence[Sequence[Event]]  # the events of each

    @classmethod
    def of(
        cls,
        work: Path,
        real: Sequence[RealClip],
        sounds: Sequence[str],
        key: Sequence[str],
        whole: Opinions,
        held_out: Opinions,
    ) -> Self:
        """`held_out` never heard the recipe's held-out sources. `whole` is what users get, and hears the real clips."""
        opinions, truths, kinds, streams = [], [], [], []
        for kind, samples, events in _recordings(work, real, key):
            own = (whole if kind == "real" else held_out)(samples).transpose(0, 2, 1)
            opinions.append(np.pad(own, ((0, 0), (0, 0), (0, PARTING_ROWS)), constant_values=PARTING_SCORE))
            truths.append(np.zeros_like(opinions[-1][0], bool))
            for event in events:
                truths[-1][sounds.index(event.label), frames_of(event.onset, event.offset, HOP)] = True
            kinds.append(kind)
            streams += [events] * (kind == "stream")
        starts = starts_of([truth.shape[1] for truth in truths])
        return cls(sounds, key, real, np.concatenate(opinions, -1), np.concatenate(truths, -1), starts, kinds, streams)

    def by_recording(self, rows: Bools) -> Ints:
        """How many are true in each recording that they reach."""
        return np.add.reduceat(rows, self.starts[self.starts < len(rows)], dtype=np.int32)


def _recordings(work: Path, real: Sequence[RealClip], key: Sequence[str]) -> Iterator[_Recording]:
    def whole(kind: Kind, samples: Floats, labels: Sequence[str]) -> _Recording:
        return _Recording(kind, samples, [Event(0, len(samples) / RATE, label) for label in labels])

    yield from (whole("real", read_audio(clip.path, RATE), sorted(clip.present)) for clip in real)
    fitted, clips = {each.name for each in read_data_set(work / "data/fit").recordings}, defaultdict(list)
    settings = read_conf(CONF).net
    for each in read_data_set(work / "data/train").recordings:
        if each.name not in fitted and not settings.doubts(each.name):
            clips[each.events[0].label].append(samples := read_audio(each.audio, RATE))
            yield whole("clip", samples, [each.events[0].label])
    studio = Studio(RATE, np.random.default_rng(0))
    signals = [*(studio.white(studio.clock(s)) for s in HISS_SECONDS), *(steady(studio) for _ in range(STEADY_SIGNALS))]
    yield from (whole("steady", as_float32(samples), ["noise"]) for samples in signals)
    yield from (_Recording("hard", *case) for case in (*overlaps(clips, MIXTURES), *under_speech(clips, key, MIXTURES)))
    for label in LASTING:
        some = clips[label][:: -(-len(clips[label]) // LOOPS)]
        yield from (_Recording("loop", *looped(clip, label, LOOP_SECONDS)) for clip in some)
    development = read_data_set(work / "data/dev")
    for each in development.recordings:
        yield _Recording("stream", read_audio(each.audio, RATE), list(filter(development.is_effect, each.events)))
