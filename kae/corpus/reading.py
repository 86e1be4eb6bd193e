"""Reads training data, however its owner keeps it, and holds the labels against the audio."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain
from pathlib import Path

from kae.audio import AudioOptions, open_audio
from kae.corpus.data_set import BACKGROUND_NAMES, DataSet
from kae.corpus.layouts import Faults, find_labelled
from kae.corpus.recording import LabelledRecording
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Event
from kae.jobs import Runner
from kae.labels.names import respellings
from kae.messages import log
from kae.spans.events import flatten, within

FILES_PER_JOB = 16
CLIP_SLACK = 0.02  # seconds; a recording that one event fills but for this much is a clip
MAX_OVERSHOOT = 0.5  # seconds by which a label may pass the end of its audio, as rounding and codecs cause


def read_training_data(
    path: Path | str,
    backgrounds: Collection[str] | None = None,
    *,
    options: AudioOptions | None = None,
    allow_pipes: bool = False,
    skip_bad: bool = False,
    runner: Runner | None = None,
    keep_silent: bool = False,
) -> DataSet:
    """Read class folders, recordings with label files, one label file or a Kaldi directory, and check all the audio."""
    path, faults = Path(path), Faults(skip_bad)
    found, origin = find_labelled(path, allow_pipes, faults), path if path.is_dir() else path.parent
    return checked_data(found, origin, faults, backgrounds, options=options, runner=runner, keep_silent=keep_silent)


def checked_data(
    found: Sequence[LabelledRecording],
    origin: Path,
    faults: Faults,
    backgrounds: Collection[str] | None = None,
    *,
    options: AudioOptions | None = None,
    runner: Runner | None = None,
    keep_silent: bool = False,
) -> DataSet:
    """Read the audio through, and report what does not fit its labels along with the `faults` so far."""
    found, options = _in_one_spelling(found), options or AudioOptions()
    labels = sorted({event.label for each in found for event in each.events})
    pool = _choose_backgrounds(labels, backgrounds)
    shards = batched(found, FILES_PER_JOB, strict=False)
    recordings, sources = [], dict[str, str]()
    for answer in chain(*(runner or Runner()).map(partial(_survey_all, options), shards, "checking")):
        if isinstance(answer, str):
            faults.add(answer)
            continue
        recording, is_silent = answer
        if is_silent and not keep_silent and any(event.label not in pool for event in recording.events):
            log.warning("%s: left out, since it is digital silence", recording.audio)
            continue
        # Copies of one file must not end up on both sides of the development split.
        source = sources.setdefault(recording.digest, recording.source)
        recordings.append(_fit_to_audio(replace(recording, source=source), pool, faults))
    faults.report()
    data = DataSet(recordings, pool, options, str(origin))
    for label in sorted(set(labels) - set(data.labels)):
        log.warning("%s: the sound %r is left out, since it has no usable audio", data.origin, label)
    if not data.labels:
        raise KaeError(f"{data.origin}: holds no labelled sound to train on")
    return replace(data, backgrounds=[label for label in pool if label in data.labels])


def _survey_all(
    options: AudioOptions, shard: Sequence[LabelledRecording]
) -> list[tuple[LabelledRecording, bool] | str]:
    """Read each through, since a header may lie. Gives it with whether it is silent, or why it cannot be read."""
    answers: list[tuple[LabelledRecording, bool] | str] = []
    for recording in shard:
        digest, extremes = hashlib.sha256(), set[float]()
        try:
            with open_audio(recording.audio, None, options) as audio:
                for block in audio:
                    digest.update(block.tobytes())
                    extremes |= {float(block.min()), float(block.max())}
        except KaeError as error:
            answers.append(str(error))
        else:
            surveyed = replace(recording, duration=audio.position, rate=audio.rate, digest=digest.hexdigest())
            answers.append((surveyed, len(extremes) == 1))
    return answers


def _in_one_spelling(recordings: Sequence[LabelledRecording]) -> list[LabelledRecording]:
    changes = respellings(Counter(event.label for each in recordings for event in each.events))
    for label, usual in changes.items():
        log.warning("read the sound %r as %r, its usual spelling here", label, usual)
    return [
        replace(each, events=[replace(e, label=changes.get(e.label, e.label)) for e in each.events])
        for each in recordings
    ]


def _choose_backgrounds(labels: Sequence[str], named: Collection[str] | None) -> list[str]:
    if named is None:
        return [label for label in labels if label.casefold() in BACKGROUND_NAMES]
    chosen = set()
    for name in named:
        matches = [name] if name in labels else [label for label in labels if label.casefold() == name.casefold()]
        if not matches:
            raise UsageError(f"--background: {unknown_name('sound', name, labels)}")
        chosen.update(matches)
    return sorted(chosen)


def _fit_to_audio(recording: LabelledRecording, backgrounds: Collection[str], faults: Faults) -> LabelledRecording:
    duration, events = recording.duration, []
    for event in recording.events:
        if recording.is_clip or (event.onset < duration and event.offset <= duration + MAX_OVERSHOOT):
            events.append(replace(event, offset=duration) if math.isinf(event.offset) else event)
        else:
            faults.add(
                f"{recording.audio}: ends at {duration:.3f} s, "
                f"but has the label {event.label!r} from {event.onset:g} to {event.offset:g} s"
            )
    regions = recording.regions and within(flatten(recording.regions), [Event(0.0, duration, "")])
    fitted = replace(recording, events=events, regions=regions, is_clip=False)
    inside = fitted.exclusive_events(backgrounds)
    if regions is not None and (outside := len(flatten(events, backgrounds)) - len(inside)) > 0:
        log.warning("%s: left out %d labels that lie outside its regions", recording.audio, outside)
    return replace(fitted, is_clip=len(inside) == 1 and inside[0].duration >= duration - CLIP_SLACK)
