"""The steps of training, with checkpoints."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kae.arrays import Floats
from kae.files import replacing
from kae.training.network.architecture import ConvNet
from kae.training.network.examples import Batch
from kae.training.network.optimiser import Muon
from kae.training.network.settings import NetSettings

KIND_WEIGHT = 0.5
LABEL_SMOOTHING = 0.02


class Learner:
    def __init__(self, network: ConvNet, settings: NetSettings) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        on_cpu = self.device.type == "cpu"
        self.use_bfloat16 = torch.cpu._is_avx512_bf16_supported() if on_cpu else torch.cuda.is_bf16_supported(False)
        kernels = {name: value for name, value in network.named_parameters() if name.endswith("conv.weight")}
        others = [value for name, value in network.named_parameters() if name not in kernels]
        self.optimisers = [
            Muon(kernels.values(), settings.weight_decay, torch.bfloat16 if self.use_bfloat16 else torch.float32),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        ]
        self._parts: list[Any] = [self.network, *self.optimisers]

    def planes(self, inputs: Floats) -> Tensor:
        # Stacking the two planes is several times as fast as torch's own change of layout.
        planes = torch.from_numpy(inputs).to(self.device, torch.bfloat16 if self.use_bfloat16 else torch.float32)
        return torch.stack([plane.transpose(1, 2) for plane in planes.unbind(1)], -1).permute(0, 3, 1, 2)

    def step(self, batch: Batch, learning_rate: float) -> float:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.use_bfloat16):
            inner = self.network(self.planes(batch.quick), self.planes(batch.sharp))
            heads = self.network.sounds(inner), self.network.kinds(inner)
        sound_loss, kind_loss = (
            cross_entropy(
                logits.permute(0, 2, 3, 1).flatten(0, 2).float(),
                torch.from_numpy(np.ravel(targets)).to(self.device),
                label_smoothing=LABEL_SMOOTHING,
            )
            for logits, targets in zip(heads, (batch.sounds, batch.kinds), strict=True)
        )
        self.network.zero_grad()
        (sound_loss + KIND_WEIGHT * kind_loss).backward()
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()
        return sound_loss.item()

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
