"""Where training runs: on a GPU if there is one, fed by further processes."""

from collections.abc import Callable, Iterable, Iterator

import torch
from torch.utils.data import DataLoader, Dataset


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> torch.dtype:
    """bfloat16 where it is the faster."""
    is_fast = torch.cpu._is_avx512_bf16_supported() if device().type == "cpu" else torch.cuda.is_bf16_supported(False)
    return torch.bfloat16 if is_fast else torch.float32


class _Made[T](Dataset[T]):
    def __init__(self, make: Callable[[int], T]) -> None:
        self._make = make

    def __getitem__(self, number: int) -> T:
        return self._make(number)


def made_in_order[T](make: Callable[[int], T], numbers: Iterable[int], workers: int) -> Iterator[T]:
    """The workers are forked, so that they share the clips. With none, each is made when it is asked for."""
    if not workers:
        return map(make, numbers)
    return iter(
        DataLoader(
            _Made(make),
            batch_size=None,
            sampler=numbers,
            num_workers=workers,
            collate_fn=lambda made: made,
            pin_memory=device().type == "cuda",
            multiprocessing_context="fork",
            generator=torch.Generator(),
        )
    )
