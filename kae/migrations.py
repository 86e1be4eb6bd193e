"""Brings a stored model of an earlier format up to today's, in memory. Its folder is never changed.

A step that changes what an encoder stores changes its digest, and so must set each `trained_on` to None.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

Table = dict[str, Any]

# The network of release 0.1.0, and the front end of every network of that release.
_FIRST_SHIPPED_NETWORK = "b3723ec80672f06804d0d24f058e874be57c5b6219486d01cecd237d7fbdbfa0"
_FIRST_FRONT_END = {
    "step": 0.01,
    "steps": 6,
    "quick": {"window": 0.032, "bands": 64, "low": 30.0, "high": 48000.0},
    "sharp": {"window": 0.128, "bands": 128, "low": 20.0, "high": 2400.0},
    "top_share": 0.47,
    "memory": 128,
    "silent_power": 1e-14,
    "floor": 1e-6,
    "log_scale": 0.25,
    "log_offset": 2.0,
}


def _from_1(header: Table, arrays: Table, files: Table) -> None:
    """Format 1 did not record a network's front end, the licence, lanes, or the encoder that a part was trained on."""
    header.setdefault("non_commercial", _FIRST_SHIPPED_NETWORK in header["checksums"].values())
    for table in list(_parts(header)):
        if "reach" in table:
            table |= {
                "encoder_kind": "network",
                "overlapping": False,
                "front_end": {"rate": table.pop("rate"), **_FIRST_FRONT_END},
            }
        if table.keys() & {"pretrained", "network", "margin"}:
            table["trained_on"] = None  # the encoder that is stored with it
        if "margin" in table:
            table |= {"lane": 0, "vetoes": False}
        if "effect_columns" in table:
            offsets = arrays["scorer.base.offsets" if "base" in header["scorer"] else "scorer.offsets"]
            table["lanes"] = [[table.pop("effect_columns"), len(offsets)]]
    if "scorer.own.biases" in arrays:
        arrays["scorer.own.lanes"] = np.zeros(len(arrays["scorer.own.biases"]), np.int32)


def _parts(table: Table) -> Iterator[Table]:
    yield table
    for name, part in table.items():
        if name in ("scorer", "base", "pretrained", "network") or name.removeprefix("head").isdecimal():
            yield from _parts(part)


_STEPS = (_from_1,)
FORMAT_VERSION = len(_STEPS) + 1


def migrate(header: Table, arrays: Table, files: Table) -> None:
    for step in _STEPS[header["format_version"] - 1 :]:
        step(header, arrays, files)
