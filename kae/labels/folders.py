"""Which files of a folder label its recordings. Scoring and training both go by these rules."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from kae.audio import media_files
from kae.errors import KaeError
from kae.files import visible_files
from kae.labels.base import UNLABELLED
from kae.labels.collector import Collector
from kae.labels.file import read_file
from kae.labels.formats import split_name
from kae.labels.names import FileStem, components, match_recordings, without_extension
from kae.messages import listed, log
from kae.storage import ARRAYS, HEADER

EVENTS, REGIONS, CONTEXTS = "events.tsv", "regions.tsv", "contexts.tsv"

# Files of these names hold no events, unless a recording has the name too.
_OTHER_STEMS = {"regions", "contexts", "backgrounds", "manifest", "readme", "license", "licenses", "licence"}


def is_label_file(path: Path) -> bool:
    """Whether a file found among recordings should hold their events, going by its name alone."""
    return _has_label_ending(path) and _stem(path).casefold() not in _OTHER_STEMS


def is_model(folder: Path) -> bool:
    """People save models beside their data."""
    return (folder / HEADER).is_file() and (folder / ARRAYS).is_file()


def looks_detected(found: Collector) -> bool:
    """Detectors give every event a confidence, and people give none."""
    return all(event.confidence is not None for events in found.recordings.values() for event in events)


class LabelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: dict[tuple[Path, bool], Collector] = {}

    @cached_property
    def media(self) -> list[str]:
        """The recordings, as paths from this folder."""
        return [Path(file).relative_to(self.path).as_posix() for file in media_files(self.path)]

    @cached_property
    def files(self) -> list[Path]:
        """All but hidden files and those of models."""
        return sorted(visible_files(self.path, is_model))

    def label_files(self, without: Iterable[Path | None] = ()) -> list[Path]:
        """The folder's `events.tsv` or else all its label files, less the files and inner folders `without`."""
        table, top = self.path / EVENTS, self.path.resolve()
        others = {self.path / o.resolve().relative_to(top) for o in without if o and top in o.resolve().parents}
        files = [file for file in self.files if is_label_file(file) or self._labels_its_namesake(file)]
        if files != [table]:  # which is a folder compared with its own table
            files = [file for file in files if others.isdisjoint([file, *file.parents])]
        if table in files and len(files) > 1 and not self._labels_its_namesake(table):
            self._check_unrivalled(table, [file for file in files if file != table])
            return [table]
        return files

    def is_sidecar(self, file: Path) -> bool:
        """Whether it has the name of a recording."""
        return _stem(file) in self._media_stems

    def parse(self, file: Path, *, labelled: bool = True) -> Collector:
        if (file, labelled) not in self._parsed:
            self._parsed[file, labelled] = read_file(file, file.parent.relative_to(self.path), labelled=labelled)
        return self._parsed[file, labelled]

    def read(self, files: Sequence[Path], *, labelled: bool = True) -> list[Collector]:
        """Read label files, of which no two may label the same recording."""
        parsed = [self.parse(file, labelled=labelled).finish() for file in files]
        sources: dict[str, Path] = {}
        for found in parsed:
            for name in found.recordings:
                if sources.setdefault(name, found.path) != found.path:
                    raise _labelled_twice(name, found.path, sources[name])
        alike = list(_alike_names(sources)) if len(files) > 1 else []
        located = match_recordings(sources, self.media) if alike else {}
        for name, other in alike:
            if name not in located or other not in located:  # else the folder has a recording for each
                raise _labelled_twice(name, sources[name], sources[other])
        return parsed

    @cached_property
    def _media_stems(self) -> set[str]:
        return _stems_of(self.media)

    def _peek(self, file: Path) -> Collector | None:
        try:
            return self.parse(file)
        except KaeError, OSError:
            return None

    def _labels_its_namesake(self, file: Path) -> bool:
        """Whether a file such as `README.txt` labels `README.wav`. Without audio, only its content can tell."""
        if not _has_label_ending(file) or (self.media and not self.is_sidecar(file)):
            return False
        if found := self._peek(file):
            return len(found.recordings) == 1 and _stem(file) in _stems_of(found.recordings)
        # A faulty file beside its recording must be heard of.
        beside = (name for name in self.media if (self.path / name).parent == file.parent)
        return _stem(file) in _stems_of(beside)

    def _check_unrivalled(self, table: Path, others: Sequence[Path]) -> None:
        """The table stands for the whole folder, so detections saved under its name would hide the true labels."""
        main = self.parse(table)
        stems, is_suspect = self._media_stems | _stems_of(main.recordings), looks_detected(main)
        passed_over = []
        for file in others:
            found, is_sidecar = self._peek(file), _stem(file) in stems
            if is_sidecar or (found and _could_be_reference(found, stems)):
                if is_suspect or (is_sidecar and found):
                    raise KaeError(
                        f"{table}: competes with {file} as the labels of this folder; "
                        "move one of them away, or give the file that you mean in place of the folder"
                    )
                passed_over.append(file)
        if passed_over:
            log.warning("%s: stands for its folder, so passed over %s", table, listed(passed_over))


def _has_label_ending(path: Path) -> bool:
    stem, format = split_name(path.name)
    return format is not None and not stem.startswith((".", "~$"))


def _stem(file: Path) -> str:
    return components(split_name(file.name)[0])[-1]


def _stems_of(recordings: Iterable[str]) -> set[str]:
    """What these recordings' own label files may be called: `a.wav` has `a.txt` or `a.wav.txt`."""
    names = {components(name)[-1] for name in recordings}
    return names | set(map(without_extension, names))


def _could_be_reference(found: Collector, stems: set[str]) -> bool:
    """Whether it gives labels, and not detections or mere spans, to recordings that may be those of `stems`."""
    if looks_detected(found) or found.first_use.keys() <= {UNLABELLED}:
        return False
    return found.stem in found.recordings or not stems.isdisjoint(_stems_of(found.recordings))


def _alike_names(sources: dict[str, Path]) -> Iterator[tuple[str, str]]:
    """Pairs of a name in a table and a name in another file that may well be the same recording."""
    in_sidecars = {name for name, file in sources.items() if isinstance(name, FileStem) or _is_named_after(file, name)}
    in_tables = [name for name in sources if name not in in_sidecars]
    yield from match_recordings(in_tables, in_sidecars).items()
    # Two tables may begin their paths from different folders.
    paths = {name: tuple(part for part in components(without_extension(name)) if part) for name in in_tables}
    by_path = {path: name for name, path in paths.items()}
    for name, path in paths.items():
        for other in (by_path.get(path[start:], name) for start in range(len(path))):
            if sources[other] != sources[name]:
                yield name, other


def _is_named_after(file: Path, recording: str) -> bool:
    return _stem(file) in _stems_of([recording])


def _labelled_twice(recording: str, file: Path, other: Path) -> KaeError:
    return KaeError(f"{file}: {other} labels the recording {recording!r} too; keep one of them")
