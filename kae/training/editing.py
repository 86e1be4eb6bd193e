"""Models with one sound more, or one less. No other sound changes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr

from kae.arrays import Floats, as_float32, as_int32
from kae.audio import AudioOptions, find_recordings, open_audio
from kae.corpus.data_set import BACKGROUND_NAMES
from kae.errors import KaeError, UsageError, unknown_name
from kae.labels.names import respellings
from kae.messages import log
from kae.model import Model, Scorer, load_model
from kae.scorers import EncoderScorer, ExtendedScorer, GmmScorer
from kae.search.grammar import Grammar
from kae.search.sounds import Sound, Topology, by_column
from kae.spans.frames import frames_of
from kae.training.audibility import inaudible, lies_above_band
from kae.training.heads import Recordings, fit_head
from kae.training.hmm import HmmSettings, train_hmm
from kae.training.mixtures import seed_for
from kae.training.variants import varied_recordings

ADDED_HMM = HmmSettings(max_states=5, gaussians=16, frames_per_gaussian=200, iterations=3, variance_floor=0.05)
HEAD_STEP, HEAD_STEPS = 0.06, 8  # a head gives fresh evidence this often in seconds, or in a typical event
HEAD_PENALTY = 3.0  # for starting a sound that a head scores, in units of its log odds
LONGEST_MIN_DURATION = 0.15


def add_sound(
    model: Model | Path | str | None,
    label: str,
    clips: Iterable[Path | str] | Path | str,
    *,
    groups: Iterable[str] = (),
    background: bool = False,
    options: AudioOptions | None = None,
) -> Model:
    """Learn a sound from files or folders of its clips. None is the model that ships with kae."""
    model, label, groups = load_model(model), " ".join(label.split()), list(groups)
    if not label:
        raise UsageError("the new sound needs a name")
    if background and groups:
        raise UsageError("a background may follow any sound, so it is in no Effect Group")
    if same := _find(model, label):
        if not same.counts_as:
            raise UsageError(f"the model already has the sound {same.name!r}; to replace it, remove it first")
        model = _without(model, same)
    rng = np.random.default_rng(seed_for(label, 0))
    samples = _read_clips([clips] if isinstance(clips, str | os.PathLike) else clips, model.scorer.rate, options)
    recordings = list(varied_recordings(samples, model.scorer.rate, rng))
    match editable_scorer(model):
        case GmmScorer() as mixtures:
            scorer, sound = _mixture_sound(model, mixtures, recordings, label, background)
        case extended:
            scorer, sound = _head_sound(model, extended, recordings, label, background, rng)
    sound = replace(sound, min_duration=min(float(np.quantile(_durations(recordings), 0.1)) / 2, LONGEST_MIN_DURATION))
    grammar = _with_place(model, label, groups)
    return replace(model, scorer=scorer, sounds=(*model.sounds, sound), grammar=grammar, name=f"{model.name}+{label}")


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
    retired = replace(sound, background=True, counts_as=_general_background(model.backgrounds), repeats=False)
    sounds = tuple(retired if own is sound else own for own in model.sounds)
    return replace(model, sounds=sounds, grammar=replace(model.grammar, groups=_groups_without(model, sound.name)))


def editable_scorer(model: Model) -> GmmScorer | ExtendedScorer:
    """The model's scorer in a form that can gain and lose columns, and leaves the others exactly as they are."""
    match model.scorer:
        case GmmScorer() | ExtendedScorer():
            return model.scorer
        case EncoderScorer(columns=columns):
            biases = by_column(model.sounds, [sound.bias for sound in model.sounds])
            return ExtendedScorer(model.scorer, as_int32(np.arange(columns)), as_float32(biases))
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
    is_background = by_column(model.sounds, [sound.background for sound in model.sounds])
    # The head's threshold is to hold whatever the frames of its model are, and whatever the search was tuned to.
    step = min(HEAD_STEP, float(np.median(_durations(recordings))) / HEAD_STEPS)
    head = fit_head(scorer, recordings, is_background, min(1, model.hop_seconds / step) / model.decoding.scale, rng)
    topology = Topology.single_state(2 / model.hop_seconds)
    sound = Sound(label, background, topology, penalty=HEAD_PENALTY - model.decoding.penalty)
    return replace(scorer, heads=(*scorer.heads, head)), sound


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
    return Grammar(old | {group: [*old.get(group, []), label] for group in groups}, counts)


def _groups_without(model: Model, name: str) -> dict[str, list[str]]:
    return {group: [own for own in members if own != name] for group, members in model.grammar.groups.items()}


def _without(model: Model, sound: Sound) -> Model:
    kept = by_column(model.sounds, [own is not sound for own in model.sounds])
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
        sounds=tuple(own for own in sounds if own.name != sound.name),
        grammar=Grammar(_groups_without(model, sound.name), counts),
    )
