"""Muon (K. Jordan and others, 2024) for convolution kernels, which torch's own version does not take."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Momentum whose every direction takes a step of the same size, scaled to take AdamW's learning rates."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
                velocity = self.state[kernel]["velocity"].lerp_(kernel.grad, 1 - MOMENTUM)
                direction = orthogonalise(kernel.grad.lerp(velocity, MOMENTUM).flatten(1).to(self.precision))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(direction.reshape(kernel.shape), alpha=group["lr"] * 0.2 * max(direction.shape) ** 0.5)


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
