"""Names for the array types in annotations, and the forms that the C core takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Numbers = NDArray[Any]  # of any of these, as in a stored file


def as_float32(values: ArrayLike) -> Floats:
    return np.ascontiguousarray(values, np.float32)


def as_int32(values: ArrayLike) -> Ints:
    return np.ascontiguousarray(values, np.int32)


def starts_of(lengths: ArrayLike) -> Ints:
    """Where each of consecutive pieces begins, and where the last ends."""
    return as_int32(np.concatenate([[0], np.cumsum(lengths)]))


def log_sum_exp(values: Floats) -> Floats:
    """Of each row, as a column."""
    top = values.max(1, keepdims=True)
    return top + np.log(np.exp(values - top).sum(1, keepdims=True))


def sigmoid(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2


def affine(inputs: Floats, layer: Floats) -> Floats:
    """`layer` is [inputs + 1, outputs], with its biases in the last row."""
    return inputs @ layer[:-1] + layer[-1]
