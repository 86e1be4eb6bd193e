"""The list of formats, and how a file's name or first line selects one."""

import re
from collections.abc import Callable

from kae.labels.base import Renderer
from kae.labels.collector import Collector
from kae.labels.document import Json, read_json
from kae.labels.edl import Edl, read_edl
from kae.labels.speech import Ctm, Segments, read_ctm, read_rttm, read_segments
from kae.labels.spreadsheets import Audacity, Csv, Raven, Tsv
from kae.labels.subtitles import Srt, Vtt, read_subtitles
from kae.labels.textgrid import TextGrid, read_textgrid

Reader = Callable[[str, Collector], None]

WRITERS: dict[str, type[Renderer]] = {
    "tsv": Tsv,
    "csv": Csv,
    "json": Json,
    "audacity": Audacity,
    "textgrid": TextGrid,
    "raven": Raven,
    "ctm": Ctm,
    "srt": Srt,
    "vtt": Vtt,
    "edl": Edl,
    "segments": Segments,
}
FORMATS = tuple(WRITERS)

_ENDING = re.compile(
    r"(?:\.table\.\d+)?\.(?P<raven>selections|birdnet\.selection\.table)\.txt$"
    r"|(?:\.audacity|\.birdnet\.results)?\.(?P<audacity>txt|lab)$|\.birdnet\.results(?:\.\w+)?\.(?P<csv>csv)$"
    r"|\.(tsv|csv|json|textgrid|ctm|rttm|srt|vtt|edl)$|(?:^|\.)(segments)$",
    re.IGNORECASE,
)

# Each reader, with the way its files begin, by which output that was saved under another name is still known.
_READERS: dict[str, tuple[Reader, str]] = {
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


def reader_for(format: str | None, text: str) -> Reader:
    from kae.labels.tables import read_table  # slow to import, and writing needs none of it

    if format in _READERS:
        return _READERS[format][0]
    return next((reader for reader, opening in _READERS.values() if re.match(opening, text)), read_table)
