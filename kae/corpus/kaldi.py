"""Stores a data set as a Kaldi data directory, with the regions and contexts that were labelled."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kae.corpus.data_set import DataSet
from kae.corpus.recording import LabelledRecording
from kae.data import DataDir, Utterance, read_data_dir
from kae.data.directory import BACKGROUNDS, NO_LABEL, REFERENCE, read_backgrounds, seconds_of
from kae.events import Event
from kae.files import write_text
from kae.labels import SPAN_COLUMNS, read_labels, read_regions, write_labels
from kae.labels.base import percent_decoded, percent_encoded
from kae.labels.folders import CONTEXTS, REGIONS

TIME_COLUMNS = (*SPAN_COLUMNS, "event_label")
# Between a speaker and the rest of an utterance's id. Every character of a speaker sorts after it, so utterances sort
# as their speakers do, which Kaldi requires. With a dash, "a-b-1" of "a-b" would come before "a-c" of "a".
_AFTER_SPEAKER = "!"


def recordings_of(data: DataDir) -> list[LabelledRecording]:
    """A recording's source is the speaker of its first utterance."""
    events, sources = defaultdict(list), dict[str, str]()
    for utterance in sorted(data.utterances, key=lambda utterance: utterance.start):
        events[utterance.recording].append(Event(utterance.start, utterance.end, utterance.label))
        sources.setdefault(utterance.recording, percent_decoded(utterance.speaker))
    return [LabelledRecording(key, audio, events[key], sources.get(key, key)) for key, audio in data.recordings.items()]


def read_data_set(folder: Path, *, check_audio: bool = False) -> DataSet:
    recordings = recordings_of(read_data_dir(folder, check_audio=check_audio))
    if (folder / REGIONS).is_file():
        regions = read_regions(folder / REGIONS)
        recordings = [replace(each, regions=regions.get(each.name, ())) for each in recordings]
    if (folder / CONTEXTS).is_file():
        contexts = read_labels(folder / CONTEXTS)
        recordings = [replace(each, contexts=contexts.get(each.name, ())) for each in recordings]
    return DataSet(recordings, read_backgrounds(folder), origin=str(folder))


def write_data_set(data_set: DataSet, folder: Path) -> None:
    """The recordings' names must be fit for keys, as those of `make_ids` are."""
    recordings = data_set.recordings
    utterances = [utterance for each in recordings for utterance in _utterances(each)]
    DataDir({each.name: each.audio for each in recordings}, utterances).write(folder)
    write_text(folder / BACKGROUNDS, "".join(f"{label}\n" for label in data_set.backgrounds))
    if data_set.regions is not None:
        write_labels(folder / REGIONS, data_set.regions, columns=SPAN_COLUMNS)
    if any(each.contexts for each in recordings):
        write_labels(folder / CONTEXTS, {each.name: each.contexts or () for each in recordings}, columns=TIME_COLUMNS)
    if any(_as_segments(each) != list(each.events) for each in recordings):
        write_labels(folder / REFERENCE, {each.name: each.events for each in recordings}, columns=TIME_COLUMNS)


def _as_segments(recording: LabelledRecording) -> list[Event]:
    """The events as a `segments` file can hold them: inside the audio, and with a length."""
    events = (replace(event, offset=min(event.offset, recording.duration)) for event in recording.events)
    return [event for event in events if round(event.duration, 6) > 0]


def _utterances(recording: LabelledRecording) -> Iterator[Utterance]:
    name, speaker = recording.name, percent_encoded(recording.source, rf"[\s\0-{_AFTER_SPEAKER}]")
    events = sorted(_as_segments(recording), key=lambda event: event.onset)
    for number, event in enumerate(events or [Event(0.0, seconds_of(recording.audio), NO_LABEL)]):
        key = f"{speaker}{_AFTER_SPEAKER}{name}-{number:07d}"
        yield Utterance(key, name, event.onset, event.offset, event.label, speaker)
