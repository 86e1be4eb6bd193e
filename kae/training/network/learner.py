"""The steps of training, with checkpoints."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    avg_pool1d,
    binary_cross_entropy_with_logits,
    cross_entropy,
    linear,
    max_pool1d,
    mse_loss,
)

from kae.encoders.yamnet.patches import OUTPUT_COLUMNS
from kae.files import replacing
from kae.training.network.architecture import ConvNet
from kae.training.network.hardware import device, precision
from kae.training.network.lessons import Lesson
from kae.training.network.optimiser import Muon
from kae.training.network.settings import NetSettings

LABEL_SMOOTHING = 0.02
TEMPERATURE = 2.0  # of the teacher's logits, since the small ones say much
# Of the losses for the sounds, their peaks and the kinds, and for the teacher's opinions, embeddings and logits.
LOSS_WEIGHTS = (1.0, 1.0, 1.5, 0.6, 10.0, 1.0)
STRETCH_ROWS, EDGE_ROWS, PEAK_ROWS = 32, 4, 3
USUAL_LOGIT = -4.0  # of the teacher, at that temperature


class Learner:
    def __init__(self, network: ConvNet, settings: NetSettings) -> None:
        self.device, self._precision = device(), precision()
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        kernels = {name: value for name, value in network.named_parameters() if name.endswith("conv.weight")}
        others = [value for name, value in network.named_parameters() if name not in kernels]
        self.optimisers = [
            Muon(kernels.values(), settings.weight_decay, self._precision),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]
        self._parts: list[Any] = [self.network, *self.optimisers]

    def step(self, lesson: Lesson, learning_rate: float) -> Tensor:
        """Gives the loss of the sounds."""
        network = self.network
        with torch.autocast(self.device.type, torch.bfloat16, self._precision == torch.bfloat16):
            inner = network(lesson.quick, lesson.sharp)
        rows = inner.permute(0, 2, 3, 1).flatten(1, 2).float()  # in this way the gradient keeps the fast layout
        kinds, true_kinds = _by_row(network.kinds, rows).flatten(0, 1), lesson.kinds.flatten()
        answers = _by_row(network.sounds, rows), lesson.targets, lesson.weights
        losses = [
            _summed_cross_entropy(*answers),
            _summed_cross_entropy(*peaks(*answers)),
            cross_entropy(kinds, true_kinds, label_smoothing=LABEL_SMOOTHING, reduction="none").mean(),
        ]
        if lesson.taught:
            losses += self._imitation(rows, *lesson.taught)
        network.zero_grad()
        torch.stack([weight * loss for weight, loss in zip(LOSS_WEIGHTS, losses, strict=False)]).sum().backward()
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()
        return losses[0].detach()

    def _imitation(self, rows: Tensor, opinions: Tensor, embeddings: Tensor, logits: Tensor) -> list[Tensor]:
        by_patch = rows.unflatten(1, (logits.shape[1], -1)).mean(2)
        own_embeddings, own_logits = self.network.imitator(by_patch).split(OUTPUT_COLUMNS, -1)
        return [
            _summed_cross_entropy(_by_row(self.network.opinions, rows), opinions),
            mse_loss(own_embeddings, embeddings.sqrt()),
            _summed_cross_entropy(own_logits + USUAL_LOGIT, torch.sigmoid(logits / TEMPERATURE)),
        ]

    def save(self, checkpoint: Path, steps_done: int) -> None:
        with replacing(checkpoint) as draft:
            torch.save((steps_done, [part.state_dict() for part in self._parts]), draft)

    def resume(self, checkpoint: Path) -> int:
        """Load the state if there is one, and give the number of steps that it has taken."""
        if not checkpoint.exists():
            return 0
        steps_done, states = torch.load(checkpoint, self.device, weights_only=True)
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
        return int(steps_done)


def peaks(logits: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    """From [example, row, sound] to the most in each stretch of rows.

    Row by row, a shot or a brief false alarm costs little beside a long sound, though each is a whole event to a user.
    A stretch counts for nothing if the sound only touches its edge.
    """
    logits, targets, weights = (each.expand_as(logits).mT for each in (logits, targets, weights))
    smoothed = avg_pool1d(logits, PEAK_ROWS, 1, PEAK_ROWS // 2, count_include_pad=False)
    within = max_pool1d(targets[..., EDGE_ROWS:], STRETCH_ROWS - 2 * EDGE_ROWS, STRETCH_ROWS)
    around = max_pool1d(targets, STRETCH_ROWS + 2 * EDGE_ROWS, STRETCH_ROWS, EDGE_ROWS)
    weights = max_pool1d(weights, STRETCH_ROWS) * (1 - around + within)
    return max_pool1d(smoothed, STRETCH_ROWS).mT, within.mT, weights.mT


def _by_row(head: nn.Conv2d, rows: Tensor) -> Tensor:
    return linear(rows, head.weight.flatten(1), head.bias)


def _summed_cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    """Over classes that each have a probability of their own."""
    return binary_cross_entropy_with_logits(logits, targets, weights) * logits.shape[-1]
