"""Finds which column of a table holds what: from the header, or from the shape of a row where there is none."""

import re
import unicodedata
from collections.abc import Sequence

from kae.labels.collector import Collector, parse_seconds

Columns = dict[str, int]

# Titles in lower case and without spaces, punctuation or the unit of seconds; the first that is present wins.
_TITLES = {
    "name": "filename file filepath path audiofilename audiofile recording recordingid segmentid ytid fname wav audio "
    "clip beginfile beginpath",
    "onset": "onset eventonset onsettime starttime start begintime begin tmin from",
    "offset": "offset eventoffset offsettime endtime end stoptime stop tmax to",
    "duration": "duration dur length deltatime",
    "label": "eventlabel label annotation class classname species soundtype calltype event sound effect category "
    "context labels tag text",
    "confidence": "confidence probability",
    "selection": "selection",
    "file_offset": "fileoffset",
}
_ROLES = {title: (role, rank) for role, titles in _TITLES.items() for rank, title in enumerate(titles.split())}
_SECONDS = re.compile(r"[ _(\[](s|secs?|seconds)[)\]]?$")
_NEVER_A_LABEL = re.compile(r"|view|channel|index|id|#|unnamed.*|.*\)|(begin|end) .*", re.IGNORECASE)


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", _SECONDS.sub("", unicodedata.normalize("NFKC", title).casefold()))


def is_header(cells: Sequence[str]) -> bool:
    roles = {_ROLES[title][0] for title in map(_plain, cells) if title in _ROLES}
    return len(roles) >= 2 and all(parse_seconds(cell) is None for cell in cells)


def header_columns(cells: Sequence[str], found: Collector) -> Columns:
    titles = [_plain(cell) for cell in cells]
    columns: Columns = {}
    for (role, _), index in sorted((_ROLES[title], index) for index, title in enumerate(titles) if title in _ROLES):
        chosen = columns.setdefault(role, index)
        if chosen != index and titles[chosen] == titles[index]:
            raise found.error(f"two columns are named {cells[index]!r}")
        if chosen != index and role == "label" and titles[chosen] != "eventlabel":
            found.warn(f"took the labels from {cells[chosen]!r}, not {cells[index]!r}; name one event_label to choose")
    if "onset" not in columns or not columns.keys() & {"offset", "duration"}:
        missing = "offset" if "onset" in columns else "onset"
        raise found.error(f"no column gives the {missing} in seconds; name it {missing!r}")
    unknown = [i for i, title in enumerate(titles) if title not in _ROLES and not _NEVER_A_LABEL.fullmatch(cells[i])]
    if unknown and "label" not in columns and found.labelled:
        if len(unknown) > 1 or "selection" not in columns:
            choices = ", ".join(repr(cells[index][:40]) for index in unknown[:8])
            raise found.error(f"no column is known to hold the labels; rename one of {choices} to 'event_label'")
        columns["label"] = unknown[0]  # Raven's users name their annotation column freely
    for index in unknown:
        if "name" not in columns and "selection" not in columns:
            found.warn(f"ignored the column {cells[index]!r}; if it names the recordings, call it 'filename'")
    return columns


def onset_position(cells: Sequence[str]) -> int | None:
    """Where a row's pair of times starts: first, after the recording, or after the recording and its scene."""
    is_time = [parse_seconds(cell) is not None for cell in cells[:4]]
    if is_time == [True, True, True, False] and cells[3]:
        return 1  # a recording named by a number
    return next((index for index in range(len(is_time) - 1) if is_time[index] and is_time[index + 1]), None)


def positional_columns(onset: int) -> Columns:
    columns = {"onset": onset, "offset": onset + 1, "label": onset + 2}
    return columns if onset == 0 else columns | {"name": 0}
