"""A recipe's data sets: Kaldi directories, with the regions and contexts that were labelled."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kae.audio import probe, read_audio
from kae.augment import Clip
from kae.data import DataDir, Utterance, make_ids, read_data_dir
from kae.data.directory import BACKGROUNDS, NO_LABEL, REFERENCE, read_backgrounds, seconds_of
from kae.errors import KaeError
from kae.events import Event
from kae.files import write_text
from kae.labels import SPAN_COLUMNS, Labels, read_labels, read_regions, write_labels
from kae.labels.base import percent_decoded, percent_encoded
from kae.labels.folders import CONTEXTS, EVENTS, REGIONS
from kae.training.layouts import Faults, side_table
from kae.training.timeline import flatten

LEAST_BACKGROUND = 0.05  # seconds; shorter gaps between effects are left out
_TIME_COLUMNS = (*SPAN_COLUMNS, "event_label")
# Between a speaker and the rest of an utterance's id. Every character of a speaker sorts after it, so utterances sort
# as their speakers do, which Kaldi requires. With a dash, "a-b-1" of "a-b" would come before "a-c" of "a".
_AFTER_SPEAKER = "!"


@dataclass(frozen=True)
class DataSet:
    """`regions`, `contexts` and `given` are keyed by recording id."""

    data: DataDir
    regions: Labels | None = None
    contexts: Labels | None = None
    given: Labels | None = None  # the labels before they were made into utterances
    backgrounds: Sequence[str] = ()

    @classmethod
    def read(cls, folder: Path, *, check_audio: bool = False) -> "DataSet":
        data = read_data_dir(folder, check_audio=check_audio)
        utterances = sorted(map(_without_speaker, data.utterances), key=lambda utterance: utterance.id)
        regions, contexts, given = folder / REGIONS, folder / CONTEXTS, folder / REFERENCE
        return cls(
            DataDir(data.recordings, utterances),
            read_regions(regions) if regions.is_file() else None,
            read_labels(contexts) if contexts.is_file() else None,
            read_labels(given) if given.is_file() else None,
            read_backgrounds(folder),
        )

    def write(self, folder: Path) -> None:
        recordings = self.data.recordings
        unlabelled = recordings.keys() - {utterance.recording for utterance in self.data.utterances}
        fillers = [Utterance(key, key, 0.0, seconds_of(recordings[key]), NO_LABEL, key) for key in unlabelled]
        DataDir(recordings, list(map(_with_speaker, [*self.data.utterances, *fillers]))).write(folder)
        if self.regions is not None:
            write_labels(folder / REGIONS, self.regions, columns=SPAN_COLUMNS)
        if self.contexts is not None:
            write_labels(folder / CONTEXTS, self.contexts, columns=_TIME_COLUMNS)
        if self.reference(self.backgrounds) != replace(self, given=None).reference(self.backgrounds):
            write_labels(folder / REFERENCE, self.reference(), columns=_TIME_COLUMNS)
        if self.backgrounds:
            write_text(folder / BACKGROUNDS, "".join(f"{label}\n" for label in self.backgrounds))

    def reference(self, backgrounds: Collection[str] = ()) -> dict[str, list[Event]]:
        """What detections are scored against: each recording's labels as they were given, less the backgrounds."""
        return self.data.reference(self.given, backgrounds)

    def events(self, without: Collection[str] = ()) -> dict[str, list[Event]]:
        """Each recording's utterances in order of time, less those labelled as in `without`."""
        events: dict[str, list[Event]] = {key: [] for key in self.data.recordings}
        for utterance in sorted(self.data.utterances, key=lambda utterance: utterance.start):
            if utterance.label not in without:
                events[utterance.recording].append(Event(utterance.start, utterance.end, utterance.label))
        return events

    def only(self, utterances: Sequence[Utterance]) -> "DataSet":
        """Some of the utterances; all other time counts as unlabelled."""
        regions = defaultdict(list)
        for utterance in utterances:
            regions[utterance.recording].append(Event(utterance.start, utterance.end, utterance.label))
        contexts = self.contexts and {key: self.contexts.get(key, []) for key in regions}
        data = DataDir({key: self.data.recordings[key] for key in regions}, utterances)
        return replace(self, data=data, regions=regions, contexts=contexts)

    def by_path(self, labels: Labels) -> Labels:
        """Rename recordings from their ids to their files, as tables for users do."""
        return {str(self.data.recordings[key]): events for key, events in labels.items()}

    def clips(self, rate: int) -> Iterator[Clip]:
        by_recording = defaultdict(list)
        for utterance in self.data.utterances:
            by_recording[utterance.recording].append(utterance)
        for key, utterances in by_recording.items():
            samples = read_audio(self.data.recordings[key], rate)
            for u in utterances:
                yield Clip(samples[round(u.start * rate) : round(u.end * rate)].copy(), u.label, u.speaker, key)


def _with_speaker(utterance: Utterance) -> Utterance:
    speaker = percent_encoded(utterance.speaker, rf"[\s\0-{_AFTER_SPEAKER}]")
    return replace(utterance, id=speaker + _AFTER_SPEAKER + utterance.id, speaker=speaker)


def _without_speaker(utterance: Utterance) -> Utterance:
    own_id = utterance.id.removeprefix(utterance.speaker + _AFTER_SPEAKER)
    return replace(utterance, id=own_id, speaker=percent_decoded(utterance.speaker))


def from_clips(clips: Sequence[tuple[Path, str, str]]) -> DataSet:
    """Files that hold one sound each, as (path, label, source)."""
    ids = make_ids(path for path, _, _ in clips)
    utterances = [
        Utterance(key, key, 0.0, probe(path).duration or 0.0, label, "_".join(source.split()))
        for key, (path, label, source) in zip(ids, clips, strict=True)
    ]
    return DataSet(DataDir({key: path for key, (path, _, _) in zip(ids, clips, strict=True)}, utterances))


def from_soundtracks(folder: Path, paths: Sequence[Path | str]) -> DataSet:
    """Recordings beside their `events.tsv`, and perhaps `backgrounds.tsv` and `contexts.tsv`."""
    recordings = dict(zip(make_ids(paths), map(Path, paths), strict=True))
    names, faults = [str(path) for path in recordings.values()], Faults()
    if not (folder / EVENTS).is_file():
        raise KaeError(f"{folder}: has no {EVENTS}")
    tables = [side_table(folder / name, names, faults) for name in (EVENTS, "backgrounds.tsv", CONTEXTS)]
    faults.report()
    effects, beds, contexts = ({key: list(t.get(str(path), ())) for key, path in recordings.items()} for t in tables)
    return labelled(recordings, effects, beds, contexts if any(contexts.values()) else None)


def labelled(recordings: Mapping[str, Path], effects: Labels, backgrounds: Labels, contexts: Labels | None) -> DataSet:
    """An utterance for each effect, and for each stretch of background that no effect covers."""
    utterances = []
    all_beds = {event.label for key in recordings for event in backgrounds[key]}
    for key in recordings:
        beds = {event.label for event in backgrounds[key]}
        uncovered = [span for span in flatten([*effects[key], *backgrounds[key]], beds) if span.label in beds]
        uncovered = [span for span in uncovered if span.duration >= LEAST_BACKGROUND]
        lasting = [event for event in effects[key] if event.duration > 0]
        events = sorted([*lasting, *uncovered], key=lambda event: event.onset)
        utterances += [Utterance(f"{key}-{n:05d}", key, e.onset, e.offset, e.label, key) for n, e in enumerate(events)]
    return DataSet(DataDir(recordings, utterances), contexts=contexts, given=effects, backgrounds=sorted(all_beds))
