"""A learner's state on disk, as plain arrays."""

import logging
import zipfile
from pathlib import Path

import numpy as np
import torch

from kae.files import replacing
from kae.net.learner import Learner

logger = logging.getLogger(__name__)


class Checkpoint:
    """`fingerprint` stands for the data and settings: a checkpoint left by any others is not resumed."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.path = folder / "checkpoint.npz"
        self.fingerprint = fingerprint

    def save(self, learner: Learner, steps_done: int) -> None:
        tensors = {f"network/{name}": value for name, value in learner.network.state_dict().items()}
        for number, optimiser in enumerate(learner.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
        arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, fingerprint=self.fingerprint, steps_done=steps_done, **arrays)

    def resume(self, learner: Learner) -> int:
        """Load the state if there is one, and give the number of steps that it has taken."""
        if not self.path.exists():
            return 0
        try:
            with self.path.open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            logger.warning("%s: damaged checkpoint (%s); training starts afresh", self.path, error)
            return 0
        if str(arrays.pop("fingerprint", "")) != self.fingerprint:
            logger.warning("%s: left by other data or settings; training starts afresh", self.path)
            return 0

        def part(prefix: str) -> dict[str, torch.Tensor]:
            names = [name for name in arrays if name.startswith(prefix)]
            return {name.removeprefix(prefix): torch.from_numpy(arrays[name]) for name in names}

        learner.network.load_state_dict(part("network/"))
        for number, optimiser in enumerate(learner.optimisers):
            saved = optimiser.state_dict()
            for index, parameter in enumerate(optimiser.param_groups[0]["params"]):
                # A fused optimiser needs its moments in the memory layout of their parameter.
                saved["state"][index] = {
                    name: torch.empty_like(parameter).copy_(value) if value.ndim else value
                    for name, value in part(f"{number}/{index}/").items()
                }
            optimiser.load_state_dict(saved)
        return int(arrays["steps_done"])
