"""Models with one sound more, or one less. No other sound changes."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from kae.arrays import Floats, as_float32, as_int32
from kae.audio import AudioOptions, find_recordings, open_audio
from kae.corpus.data_set import BACKGROUND_NAMES
from kae.detection.detector import Detector
from kae.errors import KaeError, UsageError, unknown_name
from kae.labels.names import respellings
from kae.messages import log
from kae.model import Model, Scorer, load_model
from kae.scorers import EncoderScorer, ExtendedScorer, GmmScorer
from kae.scorers.extended import Head
from kae.search.grammar import Grammar
from kae.search.sounds import FURTHER, Sound, Topology, by_column
from kae.spans.events import covered
from kae.spans.frames import frames_of
from kae.training.audibility import inaudible, lies_above_band
from kae.training.heads import Recordings, fit_head
from kae.training.hmm import HmmSettings, train_hmm
from kae.training.mixtures import seed_for
from kae.training.variants import varied_recordings

ADDED_HMM = HmmSettings(max_states=5, gaussians=16, frames_per_gaussian=200, iterations=3, variance_floor=0.05)
HEAD_STEP, HEAD_STEPS = 0.06, 8  # a head gives fresh evidence this often in seconds, or in a typical event
HEAD_PENALTY = 3.0  # for starting a sound that a head scores, in units of its log odds
HEAD_MARGIN = 1.0
LONGEST_MIN_DURATION = 0.15
RECORDINGS_TRIED, MISTAKEN_SHARE = 24, 0.3


def add_sound(
    model: Model | Path | str | None,
    label: str,
    clips: Iterable[Path | str] | Path | str,
    *,
    groups: Iterable[str] = (),
    background: bool = False,
    options: AudioOptions | None = None,
) -> Model:
    """Learn a sound from files or folders of its clips, or teach a known one further. None is the shipped model."""
    model, label, groups = load_model(model), " ".join(label.split()), list(groups)
    if not label:
        raise UsageError("the new sound needs a name")
    if background and groups:
        raise UsageError("a background may follow any sound, so it is in no Effect Group")
    known = _find(model, label)
    if known and known.counts_as:  # it was removed
        model, known = _without(model, known), None
    if known and known.background and not background:
        raise UsageError(f"{known.name!r} is a background of the model; to teach it further, give --background")
    label = known.name if known else label
    number = sum(sound.label == label for sound in model.sounds) + 1
    rng = np.random.default_rng(seed_for(label, number - 1))
    samples = _read_clips([clips] if isinstance(clips, str | os.PathLike) else clips, model.scorer.rate, options)
    recordings = list(varied_recordings(samples, model.scorer.rate, rng))
    match editable_scorer(model):
        case GmmScorer() as mixtures:
            scorer, sound = _mixture_sound(model, mixtures, recordings, label, background)
        case extended:
            scorer, sound = _head_sound(model, extended, recordings, label, background, rng)
    sound = replace(sound, min_duration=min(float(np.quantile(_durations(recordings), 0.1)) / 2, LONGEST_MIN_DURATION))
    sounds = model.sounds
    if known:
        sound = replace(sound, name=f"{label}{FURTHER}{number}", counts_as=label, background=known.background)
        least = min(known.min_duration, sound.min_duration)
        sounds = tuple(replace(own, on_request=False, min_duration=least) if own is known else own for own in sounds)
    grammar = model.grammar if known and not groups else _with_place(model, label, groups)
    added = replace(model, scorer=scorer, sounds=(*sounds, sound), grammar=grammar)
    added = remove_sound(added, label) if known and background and not known.background else added
    return replace(added, name=f"{model.name}+{label}")


def remove_sound(model: Model | Path | str | None, label: str) -> Model:
    """An effect is still recognised, so that it is not taken for another, but counts as background."""
    model = load_model(model)
    sound = _find(model, label)
    if not sound or sound.counts_as:
        raise UsageError(unknown_name("sound", label, model.effects + model.backgrounds))
    if [sound.name] in (model.effects, model.backgrounds):
        raise UsageError(f"{sound.name!r} is the model's only {'background' if sound.background else 'effect'}")
    model = replace(model, name=f"{model.name}-{sound.name}")
    if sound.background:
        return _without(model, sound)
    retired = partial(replace, background=True, counts_as=_general_background(model.backgrounds), repeats=False)
    sounds = tuple(retired(own) if own.label == sound.name else own for own in model.sounds)
    return replace(model, sounds=sounds, grammar=replace(model.grammar, groups=_groups_without(model, sound.name)))


def editable_scorer(model: Model) -> GmmScorer | ExtendedScorer:
    """The model's scorer in a form that can gain and lose columns, and leaves the others exactly as they are."""
    match model.scorer:
        case GmmScorer() | ExtendedScorer():
            return model.scorer
        case EncoderScorer(columns=columns):
            biases = by_column(model.sounds, [sound.bias for sound in model.sounds])
            lanes = by_column(model.sounds, [sound.lane for sound in model.sounds])
            return ExtendedScorer(model.scorer, as_int32(np.arange(columns)), as_float32(biases), as_int32(lanes))
    raise KaeError(f"sounds cannot be added to, or taken from, a model of the kind {model.scorer.kind!r}")


def _find(model: Model, label: str) -> Sound | None:
    spellings = respellings({label: 0, **dict.fromkeys(model.names, 1)})
    return next((sound for sound in model.sounds if sound.name == spellings.get(label, label)), None)


def _general_background(names: Sequence[str]) -> str | None:
    return max(names, key=lambda name: name.casefold() in BACKGROUND_NAMES, default=None)


def _read_clips(arguments: Iterable[Path | str], rate: int, options: AudioOptions | None) -> list[Floats]:
    clips, too_high = [], []
    for recording in find_recordings(arguments):
        with open_audio(recording.source, None, options or AudioOptions()) as audio:
            samples = np.concatenate(list(audio))
        if not np.ptp(samples):
            log.warning("%s: left out, since it is digital silence", recording.name)
        elif lies_above_band(samples, audio.rate, rate):
            too_high.append(inaudible(recording.name, rate))
        else:
            clips.append(soxr.resample(samples, audio.rate, rate) if audio.rate != rate else samples)
    if len(too_high) > len(clips):
        raise KaeError(f"{too_high[0]}; `kae train` makes a model at a rate that hears it")
    for complaint in too_high:
        log.warning("%s; left out", complaint)
    if not clips:
        raise KaeError("no clip has any sound in it")
    if len(clips) == 1:
        log.warning("one clip teaches little; 10 to 20, from different recordings, do much better")
    return clips


def _durations(recordings: Recordings) -> list[float]:
    return [event.duration for _, events in recordings for event in events]


def _mixture_sound(
    model: Model, scorer: GmmScorer, recordings: Recordings, label: str, background: bool
) -> tuple[Scorer, Sound]:
    sequences = []
    for samples, events in recordings:
        frames = scorer.standardise(scorer.features(samples))
        sequences += [frames[frames_of(event.onset, event.offset, model.hop_seconds)] for event in events]
    hmm = train_hmm(sequences, ADDED_HMM)
    peers = [sound.bias for sound in model.sounds if not sound.background]
    bias = max([*peers, 0.0]) if background else float(np.median(peers or 0))
    return scorer.with_mixtures(hmm.mixtures), Sound(label, background, hmm.topology, bias)


def _head_sound(
    model: Model, scorer: ExtendedScorer, recordings: Recordings, label: str, background: bool, rng: np.random.Generator
) -> tuple[Scorer, Sound]:
    same = [sound for sound in model.sounds if sound.label == label]
    lane = same[0].lane if same else 0 if background else _lane_for(model, recordings)
    # The head's threshold is to hold whatever the frames of its model are, and whatever the search was tuned to.
    step = min(HEAD_STEP, float(np.median(_durations(recordings))) / HEAD_STEPS)
    weight = min(1, model.hop_seconds / step) / model.decoding.scale
    is_unreported = by_column(model.sounds, [sound.background or sound.on_request for sound in model.sounds])
    is_same = by_column(model.sounds, [sound.label == label for sound in model.sounds])
    perceptron, sample = fit_head(scorer, recordings, is_unreported, is_same, rng)
    head = Head(scorer.base.encoder.digest, perceptron, HEAD_MARGIN, weight, sample, lane, vetoes=background)
    topology = Topology.single_state(2 / model.hop_seconds)
    sound = Sound(label, background, topology, penalty=HEAD_PENALTY - model.decoding.penalty, lane=lane)
    return replace(scorer, heads=(*scorer.heads, head)), sound


def _lane_for(model: Model, recordings: Recordings) -> int:
    """One of its own, unless the model mostly takes it for another effect, which it must then outscore."""
    detector, seconds, total = Detector(model), Counter[str](), 0.0
    for samples, events in recordings[:RECORDINGS_TRIED]:
        found = detector.detect(samples, detector.rate, threads=1)
        total += sum(event.duration for event in events)
        for event, shared in zip(found, covered(found, events), strict=True):
            seconds[event.label] += shared
    lanes = {sound.name: sound.lane for sound in model.sounds}
    mistaken = [lanes[name] for name, shared in seconds.most_common(1) if shared > MISTAKEN_SHARE * total]
    return mistaken[0] if mistaken else max(lanes.values()) + 1


def _with_place(model: Model, label: str, groups: Sequence[str]) -> Grammar:
    old, counts = model.grammar.groups, model.grammar.counts
    for group in sorted(set(groups) - old.keys()):
        log.info("Made the Effect Group %r, beside %s.", group, ", ".join(old) or "no other")
    if groups and not old:
        old = {"all": model.effects}  # with no groups, they could all follow each other
    if counts is not None:
        typical = round(np.median([count for row in counts.values() for count in row.values()] or 1))
        neighbours = [*model.backgrounds, *(name for group in groups for name in old.get(group, []))]
        counts = counts | {name: {**counts.get(name, {}), label: typical} for name in neighbours}
        counts[label] = dict.fromkeys(neighbours, typical)
    return Grammar(old | {group: list(dict.fromkeys([*old.get(group, []), label])) for group in groups}, counts)


def _groups_without(model: Model, name: str) -> dict[str, list[str]]:
    return {group: [own for own in members if own != name] for group, members in model.grammar.groups.items()}


def _without(model: Model, sound: Sound) -> Model:
    kept = by_column(model.sounds, [own.label != sound.name for own in model.sounds])
    heir = _general_background([name for name in model.backgrounds if name != sound.name])
    sounds = [replace(own, counts_as=heir) if own.counts_as == sound.name else own for own in model.sounds]
    counts = model.grammar.counts and {
        before: {after: count for after, count in row.items() if after != sound.name}
        for before, row in model.grammar.counts.items()
        if before != sound.name
    }
    return replace(
        model,
        scorer=editable_scorer(model).only(kept),
        sounds=tuple(own for own in sounds if own.label != sound.name),
        grammar=Grammar(_groups_without(model, sound.name), counts),
    )
