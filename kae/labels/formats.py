"""The list of formats, and how a file's name or first line selects one."""

import re
from collections.abc import Callable
from pathlib import Path

from kae.labels.base import Renderer
from kae.labels.collector import Collector
from kae.labels.document import Json, JsonLines, read_json
from kae.labels.editors import FinalCut, Otio, Premiere, Reaper
from kae.labels.edl import Edl, read_edl
from kae.labels.speech import Ctm, Segments, read_ctm, read_rttm, read_segments
from kae.labels.spreadsheets import Audacity, Csv, Excel, ExcelWithSemicolons, Raven, Tsv
from kae.labels.subtitles import Srt, Vtt, read_subtitles
from kae.labels.textgrid import TextGrid, read_textgrid

Reader = Callable[[str, Collector], None]

WRITERS: dict[str, type[Renderer]] = {
    "tsv": Tsv,
    "csv": Csv,
    "excel": Excel,
    "excel-semicolon": ExcelWithSemicolons,
    "json": Json,
    "jsonl": JsonLines,
    "audacity": Audacity,
    "textgrid": TextGrid,
    "raven": Raven,
    "ctm": Ctm,
    "srt": Srt,
    "vtt": Vtt,
    "edl": Edl,
    "otio": Otio,
    "fcpxml": FinalCut,
    "premiere": Premiere,
    "reaper": Reaper,
    "segments": Segments,
}
FORMATS = tuple(WRITERS)
# In a folder, other files with these endings are too common for them to be taken for labels.
_OUTPUT_ENDINGS = {WRITERS[name].suffix: name for name in ("jsonl", "otio", "fcpxml", "premiere")}

_ENDING = re.compile(
    r"(?:\.table\.\d+)?\.(?P<raven>selections|birdnet\.selection\.table)\.txt$"
    r"|(?:\.audacity|\.birdnet\.results)?\.(?P<audacity>txt|lab)$|\.birdnet\.results(?:\.\w+)?\.(?P<csv>csv)$"
    r"|\.(tsv|csv|json|textgrid|ctm|rttm|srt|vtt|edl)$|(?:^|\.)(segments)$",
    re.IGNORECASE,
)


def _refuse_timeline(text: str, found: Collector) -> None:
    raise found.error("is a timeline for an editing program, which kae writes but does not read; an EDL reads back")


# Each reader, with the way its files begin, by which output that was saved under another name is still known.
_READERS: dict[str, tuple[Reader, str]] = {
    "timeline": (_refuse_timeline, r'\{\s*"OTIO_SCHEMA"|<\?xml[^>]*>\s*<(!DOCTYPE )?(xmeml|fcpxml)'),
    "json": (read_json, r'\{\s*"'),
    "textgrid": (read_textgrid, r'File type = "ooTextFile'),
    "rttm": (read_rttm, r"SPEAKER \S+ \d+ \d"),
    "ctm": (read_ctm, r"\S+ [1A] \d+\.\d+ \d+\.\d+ \S"),
    "segments": (read_segments, r"\S+-\d{9}-\d{9} "),
    "srt": (read_subtitles, r"\d+\n[\d:,]+ -->"),
    "vtt": (read_subtitles, r"WEBVTT"),
    "edl": (read_edl, r"TITLE:.*\nFCM:"),
}


def split_name(filename: str) -> tuple[str, str | None]:
    """Give a label file's stem, and the format that its ending stands for."""
    ending = _ENDING.search(filename)
    if not ending:
        return filename, None
    return filename[: ending.start()] or filename, ending.lastgroup or ending[ending.lastindex or 0].lower()


def implied_format(output: Path) -> str | None:
    return split_name(output.name)[1] or _OUTPUT_ENDINGS.get(output.suffix.lower())


def reader_for(format: str | None, text: str) -> Reader:
    from kae.labels.tables import read_table  # slow to import, and writing needs none of it

    if format in _READERS:
        return _READERS[format][0]
    return next((reader for reader, opening in _READERS.values() if re.match(opening, text)), read_table)
