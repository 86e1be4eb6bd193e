"""Chooses what the network of stage 3 reports, and how readily. Writes that into `conf/reporting.toml`."""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from kae.arrays import Floats, affine
from kae.files import write_text
from kae.model import Model, load_model
from kae.scorers import NetScorer
from kae.training.blending import heads
from sounds.clips import key_effects
from sounds.evidence import CONF, Evidence, Opinions
from sounds.real_clips import JUDGED, real_clips
from sounds.thresholds import Chooser, Mix, Weights

# Of the head that learnt the labels, and of the one that learnt the teacher's opinion.
MIXES = (Mix((0.75, 0.25), 1.0), Mix((1.0, 0.0), 0.5), Mix((0.45, 0.55), 1.5), Mix((0.1, 0.9), 2.0))
ALWAYS_REPORTED = (*JUDGED, "dog")
REPORTING = CONF / "reporting.toml"


def network_of(work: Path, name: str) -> NetScorer:
    scorer = load_model(work / "net" / name).scorer
    assert isinstance(scorer, NetScorer)
    return scorer


def both_heads(scorer: NetScorer) -> Opinions:
    def opinions(samples: Floats) -> Floats:
        (inner,) = scorer.outputs(scorer.features(samples), "inner")
        return np.stack([affine(inner, layer) for layer in layers])

    layers = heads(scorer)
    return opinions


def unchosen(work: Path) -> Model:
    """The recipe's model, less what an earlier choice gave it."""
    model = load_model(work / "net/model")
    return replace(model, sounds=tuple(replace(sound, on_request=False) for sound in model.sounds))


def reporting_text(chooser: Chooser) -> str:
    always, choices = (*chooser.evidence.key, *ALWAYS_REPORTED), chooser.choices
    on_request = [name for name in choices if name not in always and not chooser.is_good_enough(name)]
    tables = {
        "calibration": asdict(chooser.calibrated().calibration),
        "teacher_shares": {name: choice.mix.shares[1] for name, choice in choices.items()},
        "biases": {name: choice.bias for name, choice in choices.items()},
        "penalties": {name: choice.penalty for name, choice in choices.items()},
    }
    lines = ["# Written by `python -m sounds.choose`.", "[reporting]", f"on_request = {json.dumps(on_request)}"]
    for title, table in tables.items():
        lines += ["", f"[reporting.{title}]", *(f"{name} = {value:.4g}" for name, value in table.items() if value)]
    return "\n".join(lines) + "\n"


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="the folder that holds sounds and wild")
    parser.add_argument("work", type=Path, help="the recipe's work folder")
    parser.add_argument("--wild", type=Path, required=True, help="the folder into which the real clips were gathered")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments(__doc__)
    model, opinions = unchosen(args.work), (both_heads(network_of(args.work, name)) for name in ("model", "heldout"))
    real, key = real_clips(args.corpus, args.wild), key_effects(args.corpus)
    chooser = Chooser(model, Evidence.of(args.work, real, model.names, key, *opinions), MIXES, Weights())
    chooser.choose()
    print(chooser.text())
    write_text(REPORTING, reporting_text(chooser))


if __name__ == "__main__":
    main()
