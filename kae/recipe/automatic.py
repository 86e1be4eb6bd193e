"""From a user's training data to a recipe's data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kae.audio import AudioOptions, read_audio, write_audio
from kae.augment.synthesis import Studio, backgrounds
from kae.augment.synthesis.voice import babble
from kae.data import DataDir, Utterance, make_ids
from kae.events import Event
from kae.recipe.conf import read_tables
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.training.choices import choose_settings, named_backgrounds
from kae.training.data import LabelledRecording, TrainingData, read_training_data

LEAST_SOURCES = 4  # with fewer recordings, stretches of them are held out
STRETCHES = 8
# How many clips of each stand in for a missing background, and the sound that each would be taken for.
STAND_INS = (
    (babble, 24, "speech"),
    (backgrounds.steady, 16, None),
    (backgrounds.weather, 6, None),
    (backgrounds.band, 4, "music"),
)


def prepare_training(run: Run, path: Path) -> DataSet:
    """For a recipe: read whatever `kae train` takes, and choose from it all that the recipe's settings leave open."""
    given = {name: table for name, (_, table) in read_tables(run.egs / "conf").items()}
    data = read_training_data(path, named_backgrounds(given), runner=run.runner)
    chosen = choose_settings(data, given)
    run.save_choices(chosen)
    return training_set(data, chosen["features"]["rate"], run.work / "audio" / "train")


def prepare_test(path: Path) -> DataSet:
    """Labelled recordings to report on. Each label is an utterance, whatever it overlaps."""
    data = read_training_data(path, keep_silent=True)
    return _data_set(data, {key: (recording, _audible(recording)) for key, recording in _by_id(data).items()})


def _audible(recording: LabelledRecording) -> list[Event]:
    """The given events as a `segments` file can hold them: inside the audio, and with a length."""
    events = (replace(event, offset=min(event.offset, recording.duration)) for event in recording.given)
    return [event for event in events if round(event.duration, 6) > 0]


def training_set(data: TrainingData, rate: int, audio: Path) -> DataSet:
    """Unlabelled time becomes a background. Audio that has to be made is written into the folder `audio`."""
    own = _data_set(data, {key: (recording, data.filled(recording)) for key, recording in _by_id(data).items()})
    recordings, utterances = dict(own.data.recordings), list(own.data.utterances)
    for key, source in own.data.recordings.items():
        if not isinstance(source, Path) or data.options != AudioOptions():
            recordings[key] = copy = audio / f"{key}.wav"
            write_audio(copy, read_audio(source, rate, options=data.options), rate)
    if not data.has_background:
        for key, path, seconds in _stand_ins(data, rate, audio):
            recordings[key] = path
            utterances.append(Utterance(key, key, 0.0, seconds, data.rest, key))
    return replace(own, data=DataDir(recordings, utterances), backgrounds=data.pool)


def _by_id(data: TrainingData) -> dict[str, LabelledRecording]:
    return dict(zip(make_ids(recording.name for recording in data.recordings), data.recordings, strict=True))


def _data_set(data: TrainingData, labelled: dict[str, tuple[LabelledRecording, Sequence[Event]]]) -> DataSet:
    source_ids: dict[str, str] = {}
    utterances = []
    few = len({recording.source for recording in data.recordings}) < LEAST_SOURCES
    for key, (recording, events) in labelled.items():
        source = source_ids.setdefault(recording.source, key)
        for number, event in enumerate(events):
            stretch = f"~{STRETCHES * number // len(events)}" if few and not recording.is_clip else ""
            utterances.append(
                Utterance(f"{key}-{number:07d}", key, event.onset, event.offset, event.label, source + stretch)
            )
    recordings = {key: recording for key, (recording, _) in labelled.items()}
    limited = any(recording.regions is not None for recording in data.recordings)
    contexts = {key: list(own.contexts) for key, own in recordings.items() if own.contexts is not None}
    return DataSet(
        DataDir({key: recording.audio for key, recording in recordings.items()}, utterances),
        {key: list(recording.labelled) for key, recording in recordings.items()} if limited else None,
        contexts if any(contexts.values()) else None,
        {key: recording.given for key, recording in recordings.items()},
    )


def _stand_ins(data: TrainingData, rate: int, audio: Path) -> Iterator[tuple[str, Path, float]]:
    studio, taken = Studio(rate, np.random.default_rng(0)), {label.casefold() for label in data.effects}
    for synthesise, count, sound in STAND_INS:
        for index in range(0 if sound in taken else count):
            samples, key = synthesise(studio), f"~{synthesise.__name__}{index:02d}"  # no id of a file has a tilde
            write_audio(audio / f"{key}.wav", 0.5 * samples / np.abs(samples).max(), rate)
            yield key, audio / f"{key}.wav", len(samples) / rate
