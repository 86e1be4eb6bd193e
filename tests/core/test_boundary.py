"""The binding refuses every shape and index that would take a kernel outside its arrays."""

import numpy as np
import pytest

from kae import _core


def floats(*shape):
    return np.ones(shape, np.float32)


def ints(*values):
    return np.array(values, np.int32)


SIGNAL = {"samples": floats(100), "window": floats(32), "hop": 16, "filters": floats(3, 17)}
GOOD = {
    "band_powers": SIGNAL,
    "classic_features": SIGNAL
    | {"dct": floats(8, 3), "share_edges": ints(*range(9)), "flux_edges": ints(*range(10))}
    | {"lag_gain": floats(12), "min_lag": 2, "bin_hz": 1.0},
    "mixture_scores": {"rows": floats(2, 5), "members": ints(0, 1), "first": ints([0, 1, 2])}
    | {"frames": floats(3, 2), "cells": ints(0, 0, 0)},
    "network_planes": {"powers": floats(3, 8), "steps": 2, "quick_bands": 3, "memory": 2, "silent_power": 1}
    | {"floor": 1, "log_scale": 1, "log_offset": 0},
    "best_gaussians": {"rows": floats(2, 5), "frames": floats(3, 2)},
    "accumulate": {"rows": floats(2, 5), "frames": floats(3, 2), "weights": floats(3)},
    "forward_backward": {"scores": floats(3, 2), "starts": ints(0, 3), "initial": np.ones(2), "transitions": np.eye(2)},
    "Search": {"first_row": ints(0, 1, 1), "source": ints(16), "weight": floats(1, 16), "column": np.zeros(16, "i4")}
    | {"final": floats(32), "start": 16, "columns": 1, "scale": 1, "beam": 1, "max_delay": 1, "interval": 1},
    "Rivalry": {"first_columns": ints(0, 2), "owners": ints(0, 0), "biases": floats(1), "rivals": ints(0), "scale": 1},
    "Rivalry.runs": {"path": ints(0, 1), "scores": floats(2, 2), "judged": ints(1), "repeats": ints(1), "offset": 0},
    "Rivalry.add_posteriors": {"scores": floats(2, 2), "out": floats(2, 1)},
    "level_runs": {"values": np.ones(3)},
}
BAD = {
    "Rivalry": [("rivals", ints(1)), ("first_columns", ints(0, 3)), ("owners", ints(0, 1)), ("owners", ints(0))],
    "Rivalry.runs": [("path", ints(0, 2)), ("path", ints(0, 0, 0)), ("scores", floats(2, 3)), ("judged", ints())],
    "Rivalry.add_posteriors": [("scores", floats(2, 1)), ("out", floats(1, 1)), ("out", floats(2, 2))],
    "level_runs": [("values", floats(3)), ("values", np.ones((2, 2)))],
    "band_powers": [
        ("window", floats(33)),
        ("window", floats(0)),
        ("hop", 0),
        ("filters", floats(3, 18)),
        ("filters", floats(0, 17)),
    ],
    "classic_features": [
        ("dct", floats(8, 4)),
        ("share_edges", ints(*range(10, 19))),
        ("share_edges", ints(*range(8))),
        ("flux_edges", ints(*range(8, 18))),
        ("flux_edges", ints(*range(-1, 9))),
        ("lag_gain", floats(18)),
        ("min_lag", 0),
    ],
    "mixture_scores": [
        ("rows", floats(2, 7)),
        ("members", ints(0, 2)),
        ("members", ints(-1, 0)),
        ("first", ints([0, 1, 3])),
        ("first", ints([1, 1, 2])),
        ("cells", ints(0, 1, 0)),
        ("cells", ints(0, 0)),
    ],
    "network_planes": [("powers", floats(3, 6)), ("steps", 0), ("quick_bands", -1), ("memory", 0), ("memory", 3)],
    "best_gaussians": [("rows", floats(0, 5)), ("frames", floats(3, 3))],
    "accumulate": [("weights", floats(2)), ("frames", floats(3, 1))],
    "forward_backward": [
        ("starts", ints(0, 4)),
        ("starts", ints(0, 0, 3)),
        ("starts", ints()),
        ("initial", np.ones(3)),
    ],
    "Search": [
        ("first_row", ints(0, 2, 2)),
        ("first_row", ints(1, 0, 1)),
        ("source", ints(32)),
        ("weight", floats(1, 8)),
        ("column", np.ones(16, "i4")),
        ("column", np.zeros(15, "i4")),
        ("final", floats(16)),
        ("start", 32),
        ("beam", np.nan),
        ("max_delay", -1),
        ("interval", 0),
    ],
}


@pytest.mark.parametrize("name", GOOD)
def test_each_bad_argument_is_refused(name):
    kind, _, method = name.partition(".")
    call = getattr(getattr(_core, kind)(**GOOD[kind]), method) if method else getattr(_core, kind)
    call(**GOOD[name])
    for argument, value in BAD[name]:
        with pytest.raises(ValueError):
            call(**GOOD[name] | {argument: value})
    for argument in GOOD[name]:
        with pytest.raises(TypeError):
            call(**GOOD[name] | {argument: None})


def test_a_search_takes_only_its_own_columns_and_ends_once():
    search = _core.Search(**GOOD["Search"])
    with pytest.raises(ValueError, match="columns"):
        _core.advance([search], floats(1, 2))
    with pytest.raises(ValueError, match="columns"):
        search.guess(floats(1, 2))
    search.finish()
    with pytest.raises(ValueError, match="ended"):
        _core.advance([search], floats(1, 1))
    with pytest.raises(ValueError, match="ended"):
        search.guess(floats(1, 1))


def test_the_portable_build_is_always_there():
    assert _core.instruction_sets()[-1] == "portable"
    with pytest.raises(ValueError, match="portable"):
        _core.use_instruction_set("mmx")
