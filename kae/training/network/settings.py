"""The `[net]` section of a recipe."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

from kae.augment.soundtrack import require_pattern
from kae.encoders.spectra import HIGHEST_RATE, LOWEST_RATE
from kae.settings import Count, NotNegative, Positive, Seed, Share, ShareUnderOne, require


@dataclass(frozen=True)
class NetSettings:
    rate: Annotated[int, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)] = 16000
    seed: Seed = 0
    channels: Annotated[int, Meta(ge=2)] = 32  # of the convolutions over the spectra
    width: Count = 128  # of the convolutions over time, and so of the embeddings
    steps: Count = 4000
    further_steps: Count = 1000  # on all the sources, after those without the held-out ones
    start_from: str = ""  # the folder of a model whose network's weights the training begins with
    batch: Count = 16  # examples of 11.5 s
    learning_rate: Positive = 0.004
    weight_decay: NotNegative = 0.1
    dropout: ShareUnderOne = 0.1
    threads: Count = 1  # fixed, since the result depends on it
    workers: Annotated[int, Meta(ge=0, le=256)] = 0  # processes that mix the examples; a GPU needs a dozen
    repeats: Count = 1  # steps that learn from each batch, at other pitches
    checkpoint_steps: Count = 500
    sample_rows: Count = 12000  # of embeddings, kept in the model for adding sounds
    variants: Count = 400  # copies at other speeds and in other rooms, per sound
    snr_db: tuple[float, float] = (0.0, 18.0)
    speed: Annotated[float, Meta(ge=1)] = 1.25  # effects play up to this much faster or slower
    reverberation: Share = 0.3  # share of examples in a room
    distractors: str = ""  # pattern for the names of background clips that are short sounds; its group is their kind
    # For a sound, how many variants each synthesiser of kae.augment.synthesis adds, relative to the real ones.
    synthesised: dict[str, dict[str, Annotated[float, Meta(ge=0, le=100)]]] = field(default_factory=dict)
    # Effects that tend to follow each other.
    groups: tuple[tuple[str, ...], ...] = ()
    steady: tuple[str, ...] = ()  # effects that often last, with others over them
    sudden: tuple[str, ...] = ()  # effects that often lie over those
    doubtful: str = ""  # pattern for the names of clips whose labels are set aside, so that the teacher judges them
    emphasis: dict[str, Positive] = field(default_factory=dict)  # the weight of a sound's errors, if it is not 1
    teacher: str = ""  # YAMNet's tflite file, whose outputs the network also learns
    teacher_classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those that mean each sound
    incidental: tuple[str, ...] = ()  # sounds that any clip may hold unlabelled, so that the teacher judges them

    def __post_init__(self) -> None:
        require(self.snr_db[0] <= self.snr_db[1], "snr_db must run from low to high")
        require_pattern("distractors", self.distractors)
        require_pattern("doubtful", self.doubtful)
        require(all(self.groups), "a group cannot be empty")

    def doubts(self, clip_name: str) -> bool:
        return bool(self.doubtful and re.search(self.doubtful, clip_name))
