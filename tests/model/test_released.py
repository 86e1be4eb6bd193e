"""Models that hold a network, as release 0.1.0 saved them, each beside the events that it gave then.

`sounds.flac` is synthesised: a whistle, a buzz and a warble over noise. Never save these models again.
"""

import json
from pathlib import Path

import pytest

from kae import load_classifier, load_model, save_model
from kae.encoders.spectra import NetworkFrontEnd
from kae.migrations import FORMAT_VERSION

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


def load_and_save(name, folder):
    if name == "net-svm":
        load_classifier(STORED / name).save(folder)
    else:
        save_model(load_model(STORED / name), folder)


@pytest.mark.parametrize("name", CALLS)
def test_saved_in_todays_format_it_gives_the_same_events_whatever_new_networks_hear(kae, name, tmp_path, monkeypatch):
    def events(folder):
        return kae(*CALLS[name], "--model", folder, STORED / "sounds.flac")[:2]

    before = events(STORED / name)
    load_and_save(name, tmp_path / "model")
    defaults = [2 * value if value == 0.25 else value for value in NetworkFrontEnd.__init__.__defaults__]
    monkeypatch.setattr(NetworkFrontEnd.__init__, "__defaults__", tuple(defaults))

    assert NetworkFrontEnd(16000).log_scale == 0.5
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == FORMAT_VERSION
    assert events(tmp_path / "model") == events(STORED / name) == before


@pytest.mark.parametrize("name", ["net-added", "mlp-pretrained", "net-svm"])
def test_what_was_trained_on_an_encoder_refuses_another(kae, name, tmp_path):
    load_and_save(name, tmp_path / "model")
    header = tmp_path / "model/model.json"
    header.write_text(header.read_text().replace('"log_scale": 0.25', '"log_scale": 0.3'))
    status, _, message = kae(*CALLS[name], "--model", tmp_path / "model", STORED / "sounds.flac")
    assert status == 1
    assert "was trained on another encoder" in message
