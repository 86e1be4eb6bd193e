"""What the network is to say of a batch: its labels and, where there is a teacher, what that hears in it."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats, as_float32, sigmoid
from kae.errors import check_known
from kae.training.network.bank import Bank
from kae.training.network.examples import Batch, make_batch, transposed

# The teacher's probabilities are low even for plain sounds, so its logits are raised and steepened to serve as labels.
TEACHER_SHIFT, TEACHER_STEEPNESS = 0.5, 1.5
TEACHER_LABEL_WEIGHT = 0.5
LESSONS_AHEAD, REPEAT_AFTER = 6, 6


class Taught(NamedTuple):
    opinions: Floats  # [example, row, sound]: probabilities
    embeddings: Floats  # [example, patch, column]
    logits: Floats


@dataclass(frozen=True, eq=False)
class Lesson:
    batch: Batch
    targets: Floats  # [example, row, sound]: probabilities
    weights: Floats
    taught: Taught | None = None


class Lessons:
    def __init__(self, bank: Bank) -> None:
        self.bank, self.teacher, settings = bank, None, bank.settings
        self._emphasis = as_float32([settings.emphasis.get(sound, 1) for sound in bank.sounds])
        if not settings.teacher:
            return
        from kae.training.network.teacher import Teacher

        self.teacher = Teacher(Path(settings.teacher), bank.front_end)
        classes = self.teacher.classes
        check_known(
            "the network's settings", "class of the teacher", chain(*settings.teacher_classes.values()), classes
        )
        self._columns = {
            bank.sounds.index(sound): list(map(classes.index, names))
            for sound, names in settings.teacher_classes.items()
        }
        self._incidental = np.isin(bank.sounds, settings.incidental)

    def course(self, first: int) -> Generator[Lesson, None, None]:
        """From step `first` on. Each lesson is seeded by its step, so a resumed run equals an unbroken one.

        A second thread makes them ahead, while the network learns.
        """
        settings = self.bank.settings

        @lru_cache(4 * REPEAT_AFTER)
        def numbered(number: int) -> Lesson:
            return self.make(np.random.default_rng([settings.seed, 1, number]))

        def of_step(step: int) -> Lesson:
            lesson, rng = numbered(self._number(step)), np.random.default_rng([settings.seed, 5, step])
            return replace(lesson, batch=transposed(lesson.batch, self.bank.front_end, rng))

        with ThreadPoolExecutor(1) as pool:
            ordered = (pool.submit(of_step, step) for step in range(first, settings.steps))
            waiting = deque(islice(ordered, LESSONS_AHEAD))
            while waiting:
                yield waiting.popleft().result()
                waiting.extend(islice(ordered, 1))

    def _number(self, step: int) -> int:
        """The teacher takes about as long as a step, so each of its lessons comes twice, at two pitches."""
        if not self.teacher:
            return step
        number, is_repeat = divmod(step, 2)
        return number + (0 if is_repeat else REPEAT_AFTER)

    def make(self, rng: np.random.Generator) -> Lesson:
        batch = make_batch(self.bank, self.bank.settings.batch, rng)
        labels = as_float32(batch.sounds)
        if not self.teacher:
            return Lesson(batch, labels, np.ones_like(labels) * self._emphasis)
        embeddings, logits = map(np.stack, zip(*map(self.teacher.hear, batch.powers), strict=True))
        heard = np.zeros((*logits.shape[:2], len(self.bank.sounds)), np.float32)
        for sound, columns in self._columns.items():
            heard[..., sound] = sigmoid(TEACHER_STEEPNESS * (logits[..., columns].max(-1) + TEACHER_SHIFT))
        unsaid = ~batch.sounds & (batch.unlabelled[..., None] | (self._incidental & batch.recorded[..., None]))
        opinions, weights = np.repeat(heard, self.teacher.patch_rows, 1), np.where(unsaid, TEACHER_LABEL_WEIGHT, 1)
        # To the teacher, plain noise is a waterfall.
        opinions *= batch.sounds | batch.recorded[..., None] | ~self._incidental
        return Lesson(
            batch,
            np.where(unsaid, opinions, labels),
            as_float32(weights) * self._emphasis,
            Taught(opinions, embeddings, logits),
        )
