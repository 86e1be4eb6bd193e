"""Chooses the settings of a training run from its data."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from kae.corpus import DataSet, Example
from kae.corpus.splits import by_label
from kae.encoders.pretrained import SPEECH
from kae.encoders.spectra import HIGHEST_RATE, LOWEST_RATE
from kae.errors import KaeError
from kae.features.classic import LEAST_WINDOW
from kae.messages import log
from kae.settings import overlay

RATES = (16000, 32000, 48000, 96000, 192000, 384000)
ENERGY_KEPT = 0.97  # of every effect, below the top of the band
EXAMPLES_SAMPLED = 12  # of each effect, to find its bandwidth
HOPS = (0.001, 0.002, 0.004, 0.008, 0.016)
HOPS_PER_EVENT, HOPS_PER_SHORTEST = 80, 16
LEAST_TO_HOLD_OUT = 8  # examples of a typical effect
LONGEST_EXCERPT = 8.0
MOST_MINUTES = 240.0
LEAST_STEPS, MOST_STEPS = 2500, 8000


def choose_settings(data: DataSet, given: Mapping[str, Any]) -> dict[str, Any]:
    """The sections of a recipe's settings, made to suit the framing that is `given`."""
    effects = by_label(example for example in data.examples if example.label not in data.backgrounds)
    if not effects:
        raise KaeError(f"{data.origin}: has only backgrounds ({', '.join(data.backgrounds)}), and no sound to detect")
    _warn_if_thin(data, effects)
    medians = [float(np.median([example.event.duration for example in own])) for own in effects.values()]
    typical, count = float(np.median(medians)), sum(map(len, effects.values()))
    features = given.get("features", {})
    rate = features["rate"] if "rate" in features else _choose_rate(data, effects)
    ideal_hop = min(typical / HOPS_PER_EVENT, min(medians) / HOPS_PER_SHORTEST)
    hop = min(HOPS, key=lambda hop: abs(np.log(hop / ideal_hop)))
    hop = features.get("hop", min(hop, features.get("frame", hop)))
    brief, is_gated = typical < 0.25, given.get("unknown", {}).get("reject", True)
    enough = np.median([len(own) for own in effects.values()]) >= LEAST_TO_HOLD_OUT
    # A few long examples do not show that a sound is never short.
    tuning = {"per_effect": 0.0, "least_gain": max(0.001, 2 / count), "longest_minimum": 0.2}
    chosen: dict[str, Any] = {
        "sounds": {"backgrounds": _backgrounds(data)},
        "development": {"share": 0.25 if enough else 0.0},
        "features": {
            "rate": rate,
            "frame": max(2 * hop, 0.004, LEAST_WINDOW / max(rate, 1)),
            "hop": hop,
            "delta_span": 4 * hop,
            "spread_span": 0.0 if brief else 12 * hop,
        },
        "mlp": {
            # A gate keeps speech out too, and does not lose an effect that comes just after it.
            "reject_speech": not (is_gated or data.has_background or SPEECH in map(str.casefold, effects)),
            "variants": int(np.clip(round(3000 / count), 2, 20)),
            "perceptron": {"steps": int(np.clip(2000 + 100 * len(effects) + count, LEAST_STEPS, MOST_STEPS))},
        },
        "gmm": {
            "effects": {"topology": "left_to_right", "states": 12, "gaussians": 4}
            if brief
            else {"max_states": 3, "gaussians": 16, "frames_per_gaussian": 60, "variance_floor": 0.1},
            "backgrounds": {"states": 6, "gaussians": 16},
        },
        "net": {"rate": int(np.clip(rate, LOWEST_RATE, HIGHEST_RATE))},
        "unknown": {"reject": True},
        "tuning": dict.fromkeys(("gmm", "mlp", "net"), tuning),
    }
    if brief:  # such sounds, like notes, may differ by little more than their pitch
        chosen["mlp"] |= {"speed": 1.03, "gain_db": 3.0, "colour_db": 1.5, "trust": 1.0, "bias": 0.0}
        chosen["mlp"]["pretrained"] = False  # its rows are longer than they are
        steps = max(LEAST_STEPS, chosen["mlp"]["perceptron"]["steps"] // 2)  # their many events are much alike
        chosen["mlp"]["perceptron"] |= {"input_noise": 0.1, "hidden": [256, 128], "steps": steps}
    return overlay(chosen, _mixing(effects, typical)) if needs_mixing(data) else chosen


def needs_mixing(data: DataSet) -> bool:
    """Whether the data does not show its effects starting and ending over a background."""
    has_clips = any(example.recording.is_clip for example in data.examples if data.is_effect(example.event))
    return has_clips or not data.has_background or not _effects_meet_backgrounds(data.filled)


def _effects_meet_backgrounds(data: DataSet) -> bool:
    """They do not where only the events themselves were labelled, as in a review."""
    pairs = (pair for events in data.exclusive_events.values() for pair in pairwise(events))
    meetings = sum(a.offset == b.onset and data.is_effect(a) != data.is_effect(b) for a, b in pairs)
    return data.regions is None or meetings > sum(data.is_effect(each.event) for each in data.examples) / 10


def _backgrounds(data: DataSet) -> list[str]:
    """Those of a model of the data. Where it has too little, synthesised stand-ins get the label of the rest."""
    return [name for name in data.filled.backgrounds if name in data.filled.labels or not data.has_background]


def named_backgrounds(given: Mapping[str, Any]) -> list[str] | None:
    named: list[str] | None = given.get("sounds", {}).get("backgrounds")
    return named


def with_given(chosen: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """What is given holds, but the chosen backgrounds are already the named ones, with that of unlabelled time."""
    return overlay(chosen, {name: table for name, table in given.items() if name != "sounds" or name not in chosen})


def _warn_if_thin(data: DataSet, effects: Mapping[str, list[Example]]) -> None:
    if len(effects) == 1:
        log.warning(
            "%s: has one sound alone, so unlike sounds that are not in a background may pass for it", data.origin
        )
    if lone := [label for label, own in effects.items() if len(own) == 1]:
        log.warning("%s: only one example of %s; more would make the model surer", data.origin, ", ".join(lone))


def _choose_rate(data: DataSet, effects: Mapping[str, list[Example]]) -> int:
    """The lowest that keeps nearly all of each effect.

    It is never above any sound's own, since a band that only some sounds' files have would give those away.
    """
    own_rates = ([example.recording.rate for example in own] for own in by_label(data.examples).values())
    most = min(int(np.quantile(rates, 0.25, method="lower")) for rates in own_rates)
    if most <= RATES[0]:
        return most
    needed = max(2 * _bandwidth(data, own, most) for own in effects.values())
    return min(most, next((rate for rate in RATES if 0.94 * rate >= needed), RATES[-1]))


def _bandwidth(data: DataSet, examples: list[Example], rate: int) -> float:
    tops = []
    for example in examples[:: -(-len(examples) // EXAMPLES_SAMPLED)]:
        samples = data.read(example, rate, LONGEST_EXCERPT)
        if len(samples) > 1:
            energy = np.cumsum(np.abs(np.fft.rfft(samples - samples.mean())) ** 2, dtype=float)
            tops.append(energy.searchsorted(ENERGY_KEPT * energy[-1]) * rate / len(samples))
    return float(np.median(tops)) if tops else 0.0


def _mixing(effects: Mapping[str, list[Example]], typical: float) -> dict[str, Any]:
    """Soundtracks in which every clip comes several times, at all levels above its background."""
    pause = min(1.0, 2 * typical)
    seconds = [[example.event.duration for example in own] for own in effects.values()]
    turns = np.clip(3 * np.mean([max(len(own), sum(own) / LONGEST_EXCERPT) for own in seconds]), 60, 300)
    round_seconds = sum(np.minimum(own, LONGEST_EXCERPT).mean() + 2 * pause for own in seconds)
    minutes = float(np.clip(turns * round_seconds / 60, 5 * pause, MOST_MINUTES))
    mix = {
        "snr_db": [5.0, 40.0],
        "background_db": [-70.0, -42.0],
        "longest_clip": LONGEST_EXCERPT,
        "background_seconds": [4 * pause + 0.1, 12 * pause + 0.1],
        "clip_gap": [0.0, 0.6 * pause],
        "scene_gap": [2 * pause, 6 * pause],
    }
    return {
        "augmentation": {"minutes": minutes, "mix": mix | {"speed": [0.85, 1.18] if pause == 1 else [0.97, 1.03]}},
        "development": {"minutes": minutes / 3, "mix": mix | {"speed": [1.0, 1.0]}},
        "mlp": {"variants": 2, "speed": 1.0, "estranged": 0.7},  # the mixing has varied the speed
    }
