"""Reads one label file, of any format."""

import json
from pathlib import Path

from kae.errors import KaeError
from kae.labels.collector import NOT_UTF8, Collector
from kae.labels.formats import reader_for, split_name

MAX_LINES = 5_000_000
MAX_BYTES = 500_000_000


def read_file(path: Path, within: Path = Path(), *, labelled: bool = True) -> Collector:
    """A file that names no recording labels the one of its own name, in the folder `within`."""
    stem, format = split_name(path.name)
    found = Collector(path, (within / stem).as_posix(), labelled=labelled)
    text = read_text(path)
    reader_for(format, text)(text, found)
    return found


def read_text(path: Path) -> str:
    raw, lines = bytearray(), 0
    size = path.stat().st_size  # 0 for a pipe
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            raw += block
            lines += max(block.count(b"\n"), block.count(b"\r"))
            if lines > MAX_LINES or max(size, len(raw)) > MAX_BYTES:
                raise KaeError(f"{path}: over the limit of {MAX_LINES:,} lines or {MAX_BYTES // 10**6} MB; split it")
    try:
        # Praat and Excel save UTF-16. Other bytes are kept, as they are when a file's name is written.
        text = raw.decode(json.detect_encoding(raw), errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise KaeError(f"{path}: {NOT_UTF8}") from error
    if "\0" in text:
        raise KaeError(f"{path}: {NOT_UTF8}")
    return text.replace("\r\n", "\n").replace("\r", "\n")
