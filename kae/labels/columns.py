"""Finds from a table's header which column holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from kae.labels.base import EVENT_COLUMNS
from kae.labels.cells import MILLISECONDS, NO_VALUE, SECONDS, are_measurements, is_time, is_words
from kae.labels.collector import Collector, parse_seconds
from kae.labels.delimited import Row, cell_at, plain_title

Columns = dict[str, int]

# Plain titles; the first that is present wins.
_TITLES = {
    "name": "filename file filepath path audiofilename audiofile recording recordingid segmentid ytid fname wav audio "
    "clip beginfile beginpath infile",
    "onset": "onset eventonset onsettime starttime start begintime begin tmin from",
    "offset": "offset eventoffset offsettime endtime end stoptime stop tmax to",
    "duration": "duration dur length deltatime",
    "label": "eventlabel label annotation class classname commonname species soundtype calltype event sound effect "
    "category context labels tag text scientificname",
    "confidence": "confidence probability",
    "selection": "selection",
    "file_offset": "fileoffset",
    "proposed_label": "proposedlabel",
    "proposed_onset": "proposedonset",
    "proposed_offset": "proposedoffset",
}
_ROLES = {title: (role, rank) for role, titles in _TITLES.items() for rank, title in enumerate(titles.split())}
_SURELY_LABELS = {"eventlabel", "annotation"}  # kae's own titles, below which even 1.5 is a class
_REMARKS = {"remark", "note", "comment"}
_NEVER_A_LABEL = re.compile(r"|view|channel|index|id|#|unnamed.*|.*\)|(beg|begin|end) .*", re.IGNORECASE)

# ELAN's time formats, the most exact first. It adds them to a title, as in "Begin Time - ss.msec".
_ELAN_FORMATS = {
    "ssmsec": SECONDS,
    "hhmmssms": SECONDS,
    "msec": MILLISECONDS,
    "pal50": "50 fps",
    "pal": "25 fps",
    "ntsc": "29.97 fps drop",
}
_ELAN_TIMES = {"onset": "begintime", "offset": "endtime", "duration": "duration"}
_NOT_TIERS = {"", "file", "filepath", "filename", "tier", "tiername", "participant", "annotator"}


@dataclass
class Layout:
    """How to read the rows of one table."""

    columns: Columns
    width: int
    time_format: str = SECONDS
    tiers: list[int] = field(default_factory=list)  # columns that each hold labels
    quotes: bool = True
    by_program: bool = False  # which adds no totals, so `Total` is a class
    has_scientific_names: bool = False  # before the common ones


def is_header(cells: Row) -> bool:
    titles = list(map(plain_title, cells))
    roles = {_ROLES[title][0] for title in titles if title in _ROLES}
    return (len(roles) >= 2 or _elan_format(titles) is not None) and all(parse_seconds(cell) is None for cell in cells)


def header_layout(header: Row, sample: Sequence[Row], found: Collector) -> Layout:
    """`sample` holds the first rows, which show whether a column holds labels or measurements."""
    titles = list(map(plain_title, header))
    if elan_format := _elan_format(titles):
        return _elan_layout(titles, elan_format, sample, found)
    columns = _titled_columns(header, titles, found)
    is_markers = "name" in titles and ("timeformat" in titles or "#" in header)  # of Audition, or of Reaper
    if "infile" in titles and "onset" not in columns and "offset" in columns:  # Kaleidoscope's is from the file's start
        columns["onset"] = columns.pop("offset")
        columns |= _present(titles, parent="indir", folder="folder")
    columns |= _present(titles, time_format="timeformat", species_code="speciescode")
    _check_times(columns, found)
    sample = [cells for cells in sample if is_time(cell_at(cells, columns["onset"]))]
    if is_markers and "#" in header:
        columns["marker"] = header.index("#")
        _check_reaper_times(columns, sample, found)

    unknown = [i for i, title in enumerate(titles) if title not in _ROLES and not _NEVER_A_LABEL.fullmatch(header[i])]
    if is_markers and "label" not in columns:
        columns["label"] = titles.index("name")
    elif found.labelled:
        _choose_labels(columns, header, unknown, sample, found)
    if not is_markers and not columns.keys() & {"name", "selection"}:
        for index in unknown:
            found.warn(f"ignored the column {header[index]!r}; if it names the recordings, call it 'filename'")
    is_raven = "selection" in columns
    is_own = tuple(header[:4]) == EVENT_COLUMNS[:4]
    return Layout(columns, len(header), quotes=not is_raven, by_program=is_raven or is_markers or is_own)


def _present(titles: Row, **wanted: str) -> Columns:
    return {role: titles.index(title) for role, title in wanted.items() if title in titles}


def _titled_columns(header: Row, titles: Row, found: Collector) -> Columns:
    columns: Columns = {}
    for (role, _), index in sorted((_ROLES[title], index) for index, title in enumerate(titles) if title in _ROLES):
        chosen = columns.setdefault(role, index)
        if chosen != index and titles[chosen] == titles[index]:
            raise found.error(f"two columns are named {header[index]!r}")
    return columns


def _check_times(columns: Columns, found: Collector) -> None:
    if "onset" not in columns or not columns.keys() & {"offset", "duration"}:
        missing = "offset" if "onset" in columns else "onset"
        raise found.error(f"no column gives the {missing} in seconds; name it {missing!r}")


def _check_reaper_times(columns: Columns, sample: Sequence[Row], found: Collector) -> None:
    """Reaper writes the ruler's unit without naming it, and gives seconds their decimals."""
    rows = [cells for cells in sample if re.fullmatch(r"[RM]\d+", cell_at(cells, columns["marker"]))]
    times = [cell_at(cells, columns[role]) for cells in rows for role in columns.keys() & {"onset", "offset"}]
    if "".join(times).isdigit():
        raise found.error("Reaper's whole numbers may be samples or frames; export with the ruler set to seconds")


def _choose_labels(columns: Columns, header: Row, unknown: list[int], sample: Sequence[Row], found: Collector) -> None:
    def values(index: int) -> list[str]:
        return [cell for cells in sample if (cell := cell_at(cells, index)) not in NO_VALUE]

    def with_words(indices: list[int]) -> list[int]:
        return [index for index in indices if any(map(is_words, values(index)))]

    titles = list(map(plain_title, header))
    titled = [index for index, title in enumerate(titles) if title in _ROLES and _ROLES[title][0] == "label"]
    titled.sort(key=lambda index: _ROLES[titles[index]])
    usable = [index for index in titled if titles[index] in _SURELY_LABELS or not are_measurements(values(index))]
    if usable:
        is_sure = titles[usable[0]] == "eventlabel" or (titles[usable[0]] in ("label", "class") and values(usable[0]))
        chosen = columns["label"] = usable[0] if is_sure else (with_words(usable) or usable)[0]
        for index in usable if titles[chosen] != "eventlabel" else ():
            if index != chosen and titles[index] != "scientificname":
                cause = f"took the labels from {header[chosen]!r}, not {header[index]!r}"
                found.warn(f"{cause}; name one event_label to choose")
        return
    columns.pop("label", None)
    guesses = _without_remarks(with_words(unknown) or [index for index in unknown if not values(index)], titles)
    if "selection" in columns and len(guesses) == 1:
        columns["label"] = guesses[0]  # Raven's users name their annotation column freely
    elif guesses:
        choices = ", ".join(repr(header[index][:40]) for index in guesses[:8])
        raise found.error(f"no column is known to hold the labels; rename one of {choices} to 'event_label'")
    elif numbers := titled + unknown:
        raise found.error(
            f"no column holds labels: {header[numbers[0]][:40]!r} has only numbers; "
            "if they are classes, rename it to 'event_label'"
        )


def _without_remarks(indices: list[int], titles: Row) -> list[int]:
    """A column of remarks holds the labels only if no other can."""
    return [index for index in indices if titles[index].removesuffix("s") not in _REMARKS] or indices


def _elan_format(titles: Row) -> str | None:
    return next((name for name in _ELAN_FORMATS if _ELAN_TIMES["onset"] + name in titles), None)


def _elan_layout(titles: Row, elan_format: str, sample: Sequence[Row], found: Collector) -> Layout:
    """Each tier has a column of its own, unless one column names the tier and another holds the annotation."""
    columns = _present(titles, **{role: title + elan_format for role, title in _ELAN_TIMES.items()})
    _check_times(columns, found)
    columns |= _present(titles, name="filename") | _present(titles, name="file") | _present(titles, name="filepath")
    others = _NOT_TIERS | {title + name for title in _ELAN_TIMES.values() for name in _ELAN_FORMATS}
    tiers = _without_remarks([index for index, title in enumerate(titles) if title not in others], titles)
    if "annotation" in titles and {"tier", "tiername"} & set(titles):
        tiers = [titles.index("annotation")]
    sample = [cells for cells in sample if is_time(cell_at(cells, columns["onset"]))]
    tiers = [index for index in tiers if not are_measurements(cell_at(cells, index) for cells in sample)]
    if tiers:
        columns["label"] = tiers[0]
    return Layout(columns, len(titles), _ELAN_FORMATS[elan_format], tiers, quotes=False, by_program=True)
