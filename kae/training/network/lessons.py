"""What the network is to say of a batch: its labels and, where there is a teacher, what that hears in it."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kae.training.network.bank import Bank
from kae.training.network.examples import make_batch
from kae.training.network.hardware import device, made_in_order, precision

TEACHER_LABEL_WEIGHT = 0.5
OVERLAP_WEIGHT = 2.5  # of missing an effect while another sounds; such rows are few, and hard
LESSONS_AHEAD, REPEAT_AFTER = 4, 6
TRANSPOSITION_CHANCE, WIDEST_TRANSPOSITION = 0.5, 1.2
UNKNOWN_KIND = -100  # which torch's cross entropy skips


class Lesson(NamedTuple):
    quick: Tensor  # [example, 2, time, band]
    sharp: Tensor
    kinds: Tensor  # [example, row]
    targets: Tensor  # [example, row, sound]: probabilities
    weights: Tensor
    # Of the teacher: probabilities like the targets, then its embeddings and its logits as [example, patch, column].
    taught: tuple[Tensor, ...] = ()


class Lessons:
    def __init__(self, bank: Bank) -> None:
        self.bank, settings, self._type = bank, bank.settings, precision()
        self._emphasis = torch.tensor([settings.emphasis.get(sound, 1.0) for sound in bank.sounds], device=device())
        self._incidental = torch.tensor([sound in settings.incidental for sound in bank.sounds], device=device())
        self._is_effect = torch.arange(len(bank.sounds), device=device()) < len(bank.effects)
        ratios = WIDEST_TRANSPOSITION ** np.linspace(-1, 1, 101)
        orders = zip(*map(bank.front_end.transposition, ratios), strict=True)
        self._band_orders = [torch.tensor(np.array(bands), device=device()) for bands in orders]

    def course(self, first: int) -> Generator[Lesson]:
        """From step `first` on. Each lesson is seeded by its step, so a resumed run equals an unbroken one."""
        settings, lessons = self.bank.settings, dict[int, Lesson]()
        spread = (settings.repeats - 1) * REPEAT_AFTER
        coming = self._ahead(range(first // settings.repeats, settings.steps // settings.repeats + spread + 1))
        for step in range(first, settings.steps):
            turn, repeat = divmod(step, settings.repeats)
            while turn + spread not in lessons:
                lessons.update([next(coming)])
            lessons.pop(turn - 1, None)
            rng = np.random.default_rng([settings.seed, 5, step])
            yield self.transposed(lessons[turn + spread - repeat * REPEAT_AFTER], rng)

    def _ahead(self, numbers: range) -> Iterator[tuple[int, Lesson]]:
        """A second thread makes them, while the network learns."""
        mixed = made_in_order(self.mixed, numbers, self.bank.settings.workers)
        with ThreadPoolExecutor(1) as thread:
            yield from thread.map(lambda number: (number, self.lesson(next(mixed))), numbers, buffersize=LESSONS_AHEAD)

    def mixed(self, number: int) -> dict[str, Tensor]:
        """The part of the work that needs no GPU."""
        settings, teacher = self.bank.settings, self.bank.teacher
        batch = make_batch(self.bank, settings.batch, np.random.default_rng([settings.seed, 1, number]))
        parts = {name: torch.from_numpy(part) for name, part in vars(batch).items() if name != "powers"}
        if teacher:
            parts["spectra"] = torch.from_numpy(np.concatenate([teacher.spectra(each) for each in batch.powers])).half()
        return parts | {name: parts[name].to(self._type) for name in ("quick", "sharp", "opinions")}

    def lesson(self, mixed: dict[str, Tensor]) -> Lesson:
        parts = {name: part.to(device(), non_blocking=True) for name, part in mixed.items()}
        inputs, sounds, teacher = (parts["quick"], parts["sharp"]), parts["sounds"], self.bank.teacher
        effects = sounds & self._is_effect
        emphasis = self._emphasis * torch.where(effects & (effects.sum(-1, keepdim=True) > 1), OVERLAP_WEIGHT, 1)
        if not teacher:
            return Lesson(*inputs, parts["kinds"], sounds.float(), emphasis)
        by_patch, *outputs = (each.unflatten(0, (len(sounds), -1)) for each in teacher.hear(parts["spectra"]))
        opinions = torch.maximum(by_patch.repeat_interleave(teacher.patch_rows, 1), parts["opinions"])
        recorded, warped = parts["recorded"][..., None], parts["warped"][:, None]
        unsaid = ~sounds & (parts["unlabelled"][..., None] | (self._incidental & recorded))
        weights = torch.where(unsaid, TEACHER_LABEL_WEIGHT, 1) * emphasis * ~warped[..., None]
        # To the teacher, plain noise is a waterfall.
        opinions *= sounds | recorded | ~self._incidental
        kinds, targets = parts["kinds"].masked_fill(warped, UNKNOWN_KIND), torch.where(unsaid, opinions, sounds)
        return Lesson(*inputs, kinds, targets, weights, (opinions, *outputs))

    def transposed(self, lesson: Lesson, rng: np.random.Generator) -> Lesson:
        """Some of the examples at another pitch. The teacher heard them unchanged, for it mishears doubled bands."""
        count, steps = len(lesson.quick), len(self._band_orders[0])
        shifts = np.where(rng.random(count) < TRANSPOSITION_CHANCE, rng.integers(steps, size=count), steps // 2)
        rows = torch.from_numpy(shifts).to(device(), non_blocking=True)
        quick, sharp = (
            planes.gather(3, bands[rows, None, None].expand_as(planes))
            for planes, bands in zip((lesson.quick, lesson.sharp), self._band_orders, strict=True)
        )
        return lesson._replace(quick=quick, sharp=sharp)
