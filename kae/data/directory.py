"""Kaldi data directories: wav.scp, segments, utt2label, utt2spk and spk2utt."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kae.audio import ShellCommand, Source, file_status, open_audio
from kae.audio.recordings import source_of
from kae.audio.sources import ArchiveEntry
from kae.errors import KaeError
from kae.events import Event
from kae.keyed import Row, read_table, write_table

MAX_OVERSHOOT_SECONDS = 0.5  # how far a segment may pass the end of its recording, as in Kaldi
TO_THE_END = -1  # as the end of a segment
NO_LABEL = "<none>"  # Kaldi wants an utterance in every recording; one with this label only holds the place

# What a recipe keeps beside Kaldi's tables.
BACKGROUNDS = "backgrounds.txt"  # the labels that are not scored, one a line
REFERENCE = "reference.tsv"  # the labels as they were given, where the utterances differ from them


@dataclass(frozen=True, slots=True)
class Utterance:
    """A labelled stretch of a recording. Its `speaker` is the source that it was taken from."""

    id: str
    recording: str
    start: float
    end: float
    label: str
    speaker: str


@dataclass(frozen=True)
class DataDir:
    recordings: Mapping[str, Source]
    utterances: Sequence[Utterance]

    def write(self, folder: Path) -> None:
        """Write the five tables, with absolute paths so that they work from any folder."""
        utterances = sorted(self.utterances, key=lambda utterance: utterance.id)
        by_speaker = defaultdict(list)
        for utterance in utterances:
            by_speaker[utterance.speaker].append(utterance.id)
        for key, count in Counter(utterance.id for utterance in utterances).most_common(1):
            if count > 1:
                raise KaeError(f"{folder}: {count} utterances have the id {key!r}")
        tables = {
            "wav.scp": {key: _spell_source(source) for key, source in self.recordings.items()},
            "segments": {u.id: f"{u.recording} {_spell_time(u.start)} {_spell_time(u.end)}" for u in utterances},
            "utt2label": {u.id: u.label for u in utterances},
            "utt2spk": {u.id: u.speaker for u in utterances},
            "spk2utt": {speaker: " ".join(keys) for speaker, keys in by_speaker.items()},
        }
        for name, table in tables.items():
            write_table(folder / name, table)

    def reference(
        self, given: Mapping[str, Sequence[Event]] | None, backgrounds: Collection[str]
    ) -> dict[str, list[Event]]:
        """Each recording's events, less the backgrounds: those `given`, or else its utterances."""
        spoken = defaultdict(list)
        for utterance in self.utterances:
            spoken[utterance.recording].append(Event(utterance.start, utterance.end, utterance.label))
        events, unscored = spoken if given is None else given, {label.casefold() for label in backgrounds}
        return {
            key: [Event(e.onset, e.offset, e.label) for e in events.get(key, ()) if e.label.casefold() not in unscored]
            for key in self.recordings
        }


def is_data_dir(folder: Path) -> bool:
    """A wav.scp alone may be a mere list of the recordings in a folder of label files."""
    return (folder / "utt2label").exists() or all((folder / name).exists() for name in ("wav.scp", "segments"))


def read_data_dir(
    folder: Path, allow_pipes: bool = False, *, check_audio: bool = False, labels_only: bool = False
) -> DataDir:
    """Read and validate. Without `segments` each recording is one utterance; without `utt2spk`, its own speaker.

    With `check_audio`, every recording is opened too, and must be as long as its segments say. With `labels_only`,
    a recording may be missing or a command, unless its length is needed.
    """
    tables = {
        name: read_table(folder / name, require_sorted=True)
        for name in ("wav.scp", "segments", "utt2label", "utt2spk", "spk2utt")
        if (folder / name).exists()
    }
    for name in sorted({"wav.scp", "utt2label"} - tables.keys()):
        raise KaeError(f"{folder}: not a Kaldi data directory with labels, since it has no {name}")
    recordings = WavScp(tables["wav.scp"], allow_pipes)
    if not labels_only:
        recordings.check_available()
    if check_audio:
        for key in recordings.sources:
            recordings.duration(key)
    index = "segments" if "segments" in tables else "wav.scp"
    for name in ("utt2label", "utt2spk"):
        if name in tables:
            _check_covers(tables[name], tables[index], name)
            _check_covers(tables[index], tables[name], index)
    speakers = {key: _fields(row, "speaker")[0] for key, row in tables.get("utt2spk", {}).items()}
    if "spk2utt" in tables and "utt2spk" in tables:
        _check_inverse(tables["spk2utt"], tables["utt2spk"])
    utterances = []
    for key, row in tables[index].items():
        span = _read_span(row, recordings, check_audio) if index == "segments" else (key, 0.0, recordings.duration(key))
        utterances.append(Utterance(key, *span, _label(tables["utt2label"][key]), speakers.get(key, key)))
    return DataDir(recordings.sources, [utterance for utterance in utterances if utterance.label != NO_LABEL])


def read_backgrounds(folder: Path) -> list[str]:
    path = folder / BACKGROUNDS
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape") if path.is_file() else ""
    return [line.strip() for line in text.splitlines() if line.strip()]


def seconds_of(source: Source) -> float:
    with open_audio(source, None) as audio:
        return audio.duration or sum(map(len, audio)) / audio.rate


class WavScp:
    """The recordings of a wav.scp, which are opened only to learn their lengths."""

    def __init__(self, rows: dict[str, Row], allow_pipes: bool = False) -> None:
        self.sources = {key: source_of(row, allow_pipes=True) for key, row in rows.items()}
        self._rows = rows
        self._allow_pipes = allow_pipes
        self._durations: dict[str, float] = {}

    def check_available(self) -> None:
        for row in self._rows.values():
            source = source_of(row, self._allow_pipes)
            if not isinstance(source, ShellCommand) and not file_status(source):
                raise KaeError(f"{row.where}: there is no file {source}")

    def duration(self, key: str) -> float:
        if key not in self._durations:
            where, source = self._rows[key].where, self.sources[key]
            if isinstance(source, ShellCommand) and not self._allow_pipes:
                raise KaeError(f"{where}: is a command, so its length is unknown; give the end times in segments")
            try:
                self._durations[key] = seconds_of(source)
            except KaeError as error:
                raise KaeError(f"{where}: {error}") from error
        return self._durations[key]


def _read_span(row: Row, recordings: WavScp, check_audio: bool) -> tuple[str, float, float]:
    recording, *times = _fields(row, "recording", "start", "end")
    if recording not in recordings.sources:
        raise KaeError(f"{row.where}: the recording {recording!r} is not in wav.scp")
    try:
        start, end = map(float, times)
    except ValueError:
        raise KaeError(f"{row.where}: expected two times in seconds, such as 1.5, found {' '.join(times)!r}") from None
    if end == TO_THE_END:
        end = recordings.duration(recording)
    if not 0 <= start < end < math.inf:
        raise KaeError(f"{row.where}: a segment must start at 0 or later and end after that, not run {start} to {end}")
    if check_audio and (start >= (length := recordings.duration(recording)) or end > length + MAX_OVERSHOOT_SECONDS):
        raise KaeError(f"{row.where}: the segment {start} to {end} passes the end of {recording!r} at {length:.2f} s")
    return recording, start, end


def _label(row: Row) -> str:
    """A path may be any bytes, but a label goes into models and pages."""
    try:
        row.value.encode()
    except UnicodeEncodeError:
        raise KaeError(f"{row.where}: the label is not text in UTF-8; save the table as UTF-8") from None
    return row.value


def _fields(row: Row, *names: str) -> list[str]:
    fields = row.value.split()
    if len(fields) != len(names):
        raise KaeError(f"{row.where}: expected {', '.join(names)} after the key, found {row.value!r}")
    return fields


def _check_covers(table: Mapping[str, object], wanted: dict[str, Row], name: str) -> None:
    for key, row in wanted.items():
        if key not in table:
            raise KaeError(f"{row.where}: {key!r} is missing from {name}")


def _check_inverse(spk2utt: dict[str, Row], utt2spk: dict[str, Row]) -> None:
    listed = {}
    for speaker, row in spk2utt.items():
        for key in row.value.split():
            if key not in utt2spk or utt2spk[key].value != speaker:
                raise KaeError(f"{row.where}: utt2spk does not give {key!r} to the speaker {speaker!r}")
            listed[key] = speaker
    _check_covers(listed, utt2spk, "spk2utt")


def _spell_source(source: Source) -> str:
    if isinstance(source, ArchiveEntry):
        source = replace(source, path=source.path.absolute())
    if not isinstance(source, str | Path):
        return str(source)
    if str(source).endswith("|"):
        raise KaeError(f"{source}: in a wav.scp, a name that ends in | would be taken for a command; rename the file")
    return str(Path(source).absolute())


def _spell_time(seconds: float) -> str:
    """Exact to the sample at any rate."""
    return f"{seconds:.7f}".rstrip("0").rstrip(".")
