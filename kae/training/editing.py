"""Models with one sound more, or one less. No other sound changes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
from kae.events import Event
from kae.labels.names import respellings
from kae.messages import log
from kae.model import Model, Scorer, load_model
from kae.model.folder import COMMERCIAL, Foundation, foundation
from kae.scorers import EncoderScorer, ExtendedScorer, GmmScorer
from kae.scorers.extended import Head
from kae.search.grammar import Grammar
from kae.search.sounds import FURTHER, Sound, Topology, by_column
from kae.spans.events import covered
from kae.spans.frames import frames_of
from kae.training.audibility import inaudible, lies_above_band
from kae.training.gates import with_gate
from kae.training.heads import Recordings, Teaching, fit_head
from kae.training.hmm import HmmSettings, train_hmm
from kae.training.mixtures import seed_for
from kae.training.variants import varied_recordings

ADDED_HMM = HmmSettings(max_states=5, gaussians=16, frames_per_gaussian=200, iterations=3, variance_floor=0.05)
HEAD_STEP, HEAD_STEPS = 0.06, 8  # a head gives fresh evidence this often in seconds, or in a typical event
HEAD_PENALTY = 3.0  # for starting a sound that a head scores, in units of its log odds
HEAD_MARGIN, DECOY_MARGIN = 1.0, 1.0
EDGE = 0.05  # seconds
LONGEST_MIN_DURATION = 0.15
UNLEARNT = Topology.single_state(100)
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
    samples = _read_clips([clips] if isinstance(clips, str | os.PathLike) else clips, model.scorer.rate, options)
    return teach(model, label, samples, groups=groups, background=background)


def teach(
    model: Model,
    label: str,
    clips: Sequence[Floats],
    found: Recordings = (),
    mistaken: Recordings = (),
    *,
    groups: Sequence[str] = (),
    background: bool = False,
) -> Model:
    """From samples at the model's rate. See `Teaching` for `found` and `mistaken`."""
    known = find_sound(model, label)
    if known and known.counts_as:  # it was removed
        model, known = _without(model, known), None
    if known and known.background and not background:
        raise UsageError(f"{known.name!r} is a background of the model; to teach it further, give --background")
    label = known.name if known else label
    name, rng = _next_name(model, label)
    teaching = Teaching(list(varied_recordings(clips, model.scorer.rate, rng)), found, mistaken)
    lane = known.lane if known else 0 if background else None
    is_same = [bool(known and own.label == label and own.background == known.background) for own in model.sounds]
    scorer, sound = _learn_sound(model, Sound(name, background, UNLEARNT), lane, teaching, is_same, rng)
    shortest = float(np.quantile(_durations(teaching.varied), 0.1))
    sound, sounds = replace(sound, min_duration=min(shortest / 2, LONGEST_MIN_DURATION)), model.sounds
    if known:
        sound = replace(sound, counts_as=label, background=known.background)
        least = min(known.min_duration, sound.min_duration)
        sounds = tuple(replace(own, on_request=False, min_duration=least) if own is known else own for own in sounds)
    grammar = model.grammar if known and not groups else _with_place(model, label, groups)
    added = replace(model, scorer=scorer, sounds=(*sounds, sound), grammar=grammar)
    if not (sound.background or background or (_has_heard_much(scorer) and not model.gates)):
        added = with_gate(added, [(sound.name, teaching.examples)], _foundation_for(scorer), rng)
    if known and background and not known.background:
        added = remove_sound(added, label)
        log.warning("%r was an effect, and is no longer reported; to keep it, give the background another name", label)
    return replace(added, name=f"{model.name}+{label}")


def with_decoy(model: Model, effect: Sound, mistaken: Recordings, found: Recordings) -> Model:
    """A decoy is a background in the effect's lane, which takes its place wherever the audio is like the mistakes."""
    name, rng = _next_name(model, effect.name)
    decoy = Sound(name, True, UNLEARNT, counts_as=_general_background(model.backgrounds))
    is_same = [own.label == effect.name and own.background for own in model.sounds]
    if isinstance(model.scorer, GmmScorer):  # which would go on hearing the effect in a mistake's first and last frames
        mistaken = [(s, [Event(max(0, e.onset - EDGE), e.offset + EDGE, e.label) for e in own]) for s, own in mistaken]
    scorer, decoy = _learn_sound(model, decoy, effect.lane, Teaching((), mistaken, found), is_same, rng)
    if isinstance(scorer, GmmScorer):  # an HMM of a few frames may fit them less well than the effect's does
        scores = np.vstack([scorer.exact().scores(scorer.features(s))[frames] for s, frames in _spans(model, mistaken)])
        is_effect = by_column(model.sounds, [own.label == effect.name for own in model.sounds])
        lead = np.quantile(scores[:, : len(is_effect)][:, is_effect].max(1) - scores[:, len(is_effect) :].max(1), 0.9)
        decoy = replace(decoy, bias=max(decoy.bias, effect.bias + float(lead) + DECOY_MARGIN))
    return replace(model, scorer=scorer, sounds=(*model.sounds, decoy))


def _spans(model: Model, recordings: Recordings) -> Iterator[tuple[Floats, slice]]:
    for samples, events in recordings:
        yield from ((samples, frames_of(event.onset, event.offset, model.hop_seconds)) for event in events)


def _next_name(model: Model, label: str) -> tuple[str, np.random.Generator]:
    """For one more model of a sound, with the generator that it is trained with."""
    count = sum(sound.label == label for sound in model.sounds)
    return f"{label}{FURTHER}{count + 1}" if count else label, np.random.default_rng(seed_for(label, count))


def remove_sound(model: Model | Path | str | None, label: str) -> Model:
    """An effect is still recognised, so that it is not taken for another, but counts as background."""
    model = load_model(model)
    sound = find_sound(model, label)
    if sound and sound.counts_as and sound.name == sound.label:
        raise UsageError(f"{sound.name!r} is removed already; `kae add` brings it back")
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


def _has_heard_much(scorer: Scorer) -> bool:
    """Whether its own sample shows a head enough other sounds."""
    return isinstance(scorer, ExtendedScorer) and scorer.base.sample.is_broad


def _foundation_for(scorer: Scorer) -> Foundation:
    runs_shipped = scorer.pretrained and scorer.pretrained.encoder.digest == foundation().encoder.digest
    return foundation() if runs_shipped else foundation(COMMERCIAL)


def find_sound(model: Model, label: str) -> Sound | None:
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


def _learn_sound(
    model: Model, sound: Sound, lane: int | None, teaching: Teaching, is_same: Sequence[bool], rng: np.random.Generator
) -> tuple[Scorer, Sound]:
    """The scorer with further columns, and the sound completed. `is_same` marks the model's sounds that it teaches."""
    scorer = editable_scorer(model)
    if isinstance(scorer, GmmScorer):
        return _mixture_sound(model, scorer, teaching.examples, sound)
    lane = _lane_for(model, teaching.varied) if lane is None else lane
    # The head's threshold is to hold whatever the frames of its model are, and whatever the search was tuned to.
    step = min(HEAD_STEP, float(np.median(_durations(teaching.examples))) / HEAD_STEPS)
    weight = min(1, model.hop_seconds / step) / model.decoding.scale
    is_unreported = by_column(model.sounds, [own.background or own.on_request for own in model.sounds])
    perceptron, sample = fit_head(scorer, teaching, is_unreported, by_column(model.sounds, is_same), rng)
    vetoes = sound.background and not sound.counts_as
    head = Head(scorer.base.encoder.digest, perceptron, HEAD_MARGIN, weight, sample, lane, vetoes)
    topology = Topology.single_state(2 / model.hop_seconds)
    sound = replace(sound, topology=topology, penalty=HEAD_PENALTY - model.decoding.penalty, lane=lane)
    return replace(scorer, heads=(*scorer.heads, head)), sound


def _mixture_sound(model: Model, scorer: GmmScorer, recordings: Recordings, sound: Sound) -> tuple[Scorer, Sound]:
    sequences = []
    for samples, events in recordings:
        frames = scorer.standardise(scorer.features(samples))
        sequences += [frames[frames_of(event.onset, event.offset, model.hop_seconds)] for event in events]
    hmm = train_hmm(sequences, ADDED_HMM)
    peers = [own.bias for own in model.sounds if not own.background]
    bias = max([*peers, 0.0]) if sound.background else float(np.median(peers or 0))
    return scorer.with_mixtures(hmm.mixtures), replace(sound, topology=hmm.topology, bias=bias)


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
    names = {own.name for own in model.sounds if own.label != sound.name}
    gates = (replace(gate, sounds=tuple(filter(names.__contains__, gate.sounds))) for gate in model.gates)
    return replace(
        model,
        gates=tuple(gate for gate in gates if gate.sounds),
        scorer=editable_scorer(model).only(kept),
        sounds=tuple(own for own in sounds if own.label != sound.name),
        grammar=Grammar(_groups_without(model, sound.name), counts),
    )
