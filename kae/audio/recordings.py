"""Finds the recordings that a command line names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kae.audio.sources import ArchiveEntry, ShellCommand, Source, file_status
from kae.errors import KaeError
from kae.keyed import Row, read_table

# Only a search of a folder goes by these. A file that is named is read by its content.
_AUDIO = "aac ac3 aif aifc aiff amr ape au bwf caf flac m4a m4b mka mp2 mp3 oga ogg opus rf64 sph w64 wav wave wma wv"
_VIDEO = "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_AUDIO} {_VIDEO}".split())


class Recording(NamedTuple):
    name: str  # the path as it was given, or the key in a wav.scp
    source: Source


def find_recordings(arguments: Iterable[str | Path], allow_pipes: bool = False) -> list[Recording]:
    """Expand folders and wav.scp files, in order and without repeats. A missing file fails only when it is opened."""
    found: dict[str, Recording] = {}
    for argument in map(str, arguments):
        for recording in _expand(argument, allow_pipes):
            if (earlier := found.setdefault(recording.name, recording)) != recording:
                raise KaeError(f"{argument}: the name {recording.name!r} already stands for {earlier.source}")
    return list(found.values())


def media_files(folder: str | Path) -> list[str]:
    """The audio and video files at any depth, sorted, without hidden ones. Links are followed, but not in circles.

    A broken link or a folder that cannot be listed is given too, so that it fails alone when it is opened.
    """
    return sorted(_walk(str(folder), frozenset()))


def source_of(row: Row, allow_pipes: bool) -> Path | ShellCommand | ArchiveEntry:
    """Read a value of a wav.scp. As in Kaldi, a relative path starts from the current folder."""
    entry = re.fullmatch(r"(.+):([0-9]{1,18})", row.value)
    if entry and not os.path.lexists(row.value):
        return ArchiveEntry(Path(entry[1]), int(entry[2]))
    if not row.value.endswith("|"):
        return Path(row.value)
    if not allow_pipes:
        raise KaeError(f"{row.where}: is a command, which kae runs only with --allow-pipes")
    return ShellCommand(row.value[:-1].strip())


def _expand(argument: str, allow_pipes: bool) -> list[Recording]:
    if argument.lower().endswith(".scp"):
        found = [Recording(key, source_of(row, allow_pipes)) for key, row in read_table(Path(argument)).items()]
    elif argument != "-" and os.path.isdir(argument):  # noqa: PTH112 - Path("") would be the current folder
        found = [Recording(path, path) for path in media_files(argument)]
    else:
        return [Recording(argument, argument)]
    if not found:
        raise KaeError(f"{argument}: has no audio or video files in it")
    return found


def _walk(folder: str, above: frozenset[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError:
        if not (above or os.path.isdir(folder)):  # noqa: PTH112
            raise
        yield folder
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        suffix = entry.name[entry.name.rfind(".") :].lower() if "." in entry.name else ""
        is_broken = entry.is_symlink() and file_status(entry.path) is None
        if not is_broken and entry.is_dir():
            yield from _walk(entry.path, above | {real})
        elif suffix in MEDIA_SUFFIXES or (is_broken and not suffix):  # the latter may have been a folder
            yield entry.path
