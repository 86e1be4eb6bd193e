"""Models that hold a network, as release 0.1.0 saved them, each beside the events that it gave then.

`sounds.flac` is synthesised: a whistle, a buzz and a warble over noise. Never save these models again.
"""

import json
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format1")
CALLS = {
    "net": ("detect", "--backgrounds"),  # kae train --acoustic net
    "net-added": ("detect", "--backgrounds"),  # kae add warble, on `net`
    "mlp-pretrained": ("detect", "--backgrounds"),  # kae train
    "net-svm": ("segment",),  # kae train --classifier net-svm
}


@pytest.mark.parametrize("name", CALLS)
def test_a_released_model_gives_the_events_that_it_gave(kae, name):
    status, out, _ = kae(*CALLS[name], "--model", STORED / name, STORED / "sounds.flac", "--format", "json")
    expected = json.loads((STORED / f"{name}.events.json").read_text())["events"]
    found = json.loads(out)["events"]

    assert status == 0
    assert [(e["onset"], e["offset"], e["event_label"]) for e in found] == [
        (e["onset"], e["offset"], e["event_label"]) for e in expected
    ]
    # Products of 8-bit numbers round differently from one processor to the next.
    assert [e["confidence"] for e in found] == pytest.approx([e["confidence"] for e in expected], abs=0.02)
