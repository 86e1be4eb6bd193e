"""Finds the recordings and their labels in each of the ways that people keep them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kae.corpus.kaldi import recordings_of
from kae.corpus.recording import LabelledRecording
from kae.corpus.reviews import reviewed_recordings
from kae.data.directory import is_data_dir, read_data_dir
from kae.errors import KaeError
from kae.events import Event
from kae.labels import FileStem, Labels, match_recordings, read_labels, read_regions
from kae.labels.folders import CONTEXTS, EVENTS, REGIONS, LabelFolder, is_model, looks_detected
from kae.labels.formats import split_name
from kae.labels.names import names_conflict
from kae.messages import listed, log

MOST_LISTED = 10


@dataclass
class Faults:
    """Gathers what is wrong with the data, so that the user hears of it all at once."""

    skip: bool = False
    found: list[str] = field(default_factory=list)

    def add(self, fault: str) -> None:
        self.found.append(fault)

    def report(self) -> None:
        if self.skip:
            for fault in self.found:
                log.warning("%s; left out", fault)
        elif self.found:
            *others, last = self.found[:MOST_LISTED]
            for fault in others:
                log.error("%s", fault)
            raise KaeError(f"{last} ({len(self.found)} faults in all)" if others else last)


def find_labelled(path: Path, allow_pipes: bool, faults: Faults) -> list[LabelledRecording]:
    if not path.exists():
        raise KaeError(f"{path}: no such file or folder")
    folder = LabelFolder(path if path.is_dir() else path.parent)
    if path.is_file() and split_name(path.name)[1] is None:
        raise KaeError(f"{path}: is neither a folder nor a label file; put each sound's clips in a folder of its own")
    tables: list[Path] = []
    if is_data_dir(path) or ((path / "wav.scp").exists() and not folder.media):
        are_clips = not (path / "segments").exists()
        recordings = [replace(each, is_clip=are_clips) for each in recordings_of(read_data_dir(path, allow_pipes))]
    elif path.is_file() and (review := folder.parse(path)).decisions is not None:
        return reviewed_recordings(review.finish())
    else:
        if not folder.media:
            raise KaeError(f"{folder.path}: has no audio or video files in it")
        tables = [path] if path.is_file() else _label_files(folder)
        if not tables:
            return _clips(folder)
        recordings = _soundtracks(folder, tables, faults, all_meant=path.is_dir())
    names = [each.name for each in recordings]
    regions_file, contexts_file = (_side_file(folder, name, tables) for name in (REGIONS, CONTEXTS))
    regions = side_table(regions_file, names, faults, read_regions) if regions_file else {}
    contexts = side_table(contexts_file, names, faults) if contexts_file else {}
    unnamed = () if regions_file else None
    return [replace(e, regions=regions.get(e.name, unnamed), contexts=contexts.get(e.name)) for e in recordings]


def side_table(
    table: Path, recordings: Sequence[str], faults: Faults, read: Callable[[Path], Labels] = read_labels
) -> dict[str, Sequence[Event]]:
    """The spans of each of the recordings that the table names, if there is such a table."""
    if not table.is_file():
        return {}
    spans = read(table)
    matches = _match(dict.fromkeys(spans, table), recordings, faults)
    return {recording: spans[name] for name, recording in matches.items()}


def _side_file(folder: LabelFolder, name: str, tables: Sequence[Path]) -> Path | None:
    """A `regions.tsv` that is among the label files belongs to a recording called `regions`."""
    file = folder.path / name
    return file if file.is_file() and file not in tables else None


def _label_files(folder: LabelFolder) -> list[Path]:
    """The files that label these recordings; none, if they are clips in class folders."""
    files = folder.label_files()
    sidecars = list(filter(folder.is_sidecar, files))
    class_folders = {name.partition("/")[0] for name in folder.media if "/" in name}
    if not class_folders or len(sidecars) >= (1 if len(class_folders) == 1 else len(folder.media) / 2):
        return files
    # One subfolder beside a table is far likelier to be its audio than a class, so a fault in that table is not passed.
    strict = len(class_folders) == 1
    tables = [file for file in files if _is_table(folder, file, strict and file.suffix != ".txt")]
    if len(class_folders) > 1 and all("/" in name for name in folder.media):
        _check_not_detections(folder, [table for table in tables if not folder.is_sidecar(table)])
    return sorted({*tables, *sidecars}) if tables else []


def _is_table(folder: LabelFolder, file: Path, strict: bool) -> bool:
    if file == folder.path / EVENTS:
        return True
    try:
        names = [name for name in folder.parse(file).recordings if not isinstance(name, FileStem)]
    except KaeError as error:
        if strict:
            raise
        log.warning("not taken for labels: %s", error)
        return False
    return bool(match_recordings(names, folder.media))


def _check_not_detections(folder: LabelFolder, tables: Sequence[Path]) -> None:
    """Detections saved among class folders must not replace the labels that the folders give."""
    if tables and all(looks_detected(folder.parse(table)) for table in tables):
        first = folder.path / folder.media[0].partition("/")[0]
        raise KaeError(
            f"{tables[0]}: looks like detections, and competes with folder names such as {first} as the labels; "
            "move it away, or give it in place of the folder to train on it"
        )


def _clips(found: LabelFolder) -> list[LabelledRecording]:
    folder, media = found.path, found.media
    clips = [name for name in media if "/" in name]
    if not clips:
        raise KaeError(f"{folder}: has audio but no labels; add label files, or put each sound's clips in a subfolder")
    used = {folder / name for name in clips}
    unused = [str(file.relative_to(folder)) for file in found.files if file not in used]
    _warn_of(folder, "no audio in a sound's folder", unused)
    labels = {name.partition("/")[0] for name in clips}
    for child in sorted(folder.iterdir()):
        if (
            child.is_dir()
            and not child.name.startswith((".", "__"))
            and child.name not in labels
            and not is_model(child)
        ):
            log.warning("%s: left out, since it has no audio files in it", child)
    for deeper in sorted({name.rpartition("/")[0] for name in clips if name.count("/") > 1})[:1]:
        log.warning(
            "%s: this and all other inner folders count as the sound that their top folder names", folder / deeper
        )
    sounds = {name: " ".join(name.partition("/")[0].split()) for name in clips}
    return [LabelledRecording.clip(name, folder / name, sound, name) for name, sound in sounds.items()]


def _soundtracks(
    folder: LabelFolder, tables: Sequence[Path], faults: Faults, *, all_meant: bool
) -> list[LabelledRecording]:
    files, media = folder.read(tables), folder.media
    if reviews := [found for found in files if found.decisions is not None]:
        raise KaeError(f"{reviews[0].path}: is a review, which is read alone; give it in place of the folder")
    events = {name: own for found in files for name, own in found.recordings.items()}
    matches = _match({name: found.path for found in files for name in found.recordings}, media, faults)
    if all_meant:
        regions_file = _side_file(folder, REGIONS, tables)
        regions = match_recordings(read_regions(regions_file), media) if regions_file else {}
        events |= {name: [] for name in set(regions.values()) - set(matches.values())}
        matches |= {name: name for name in set(regions.values()) - set(matches.values())}
        hint = "no labels mention them (an empty label file, or a row with only its name, says that one has no events)"
        _warn_of(folder.path, hint, sorted(set(media) - set(matches.values())))
    return [
        LabelledRecording(file, folder.path / file, events[name], file)
        for name, file in sorted(matches.items(), key=lambda m: m[1])
    ]


def _match(origins: Mapping[str, Path], recordings: Sequence[str], faults: Faults) -> dict[str, str]:
    matches = match_recordings(origins, recordings)
    for name, table in origins.items():
        if name not in matches:
            faults.add(f"{table}: labels the recording {name!r}, which is missing, or not the only one of that name")
    # Label files that name no recording may have a folder of their own.
    loose = [
        name for name in origins if not isinstance(name, FileStem) and names_conflict(name, matches.get(name, name))
    ]
    if loose:
        first, more = loose[0], f", and {len(loose) - 1} more likewise" if len(loose) > 1 else ""
        log.warning("%s: took %r for the missing %r%s", origins[first], matches[first], first, more)
    return matches


def _warn_of(folder: Path, cause: str, names: Sequence[str]) -> None:
    if names:
        log.warning("%s: left out %s: %s", folder, listed(names, MOST_LISTED), cause)
