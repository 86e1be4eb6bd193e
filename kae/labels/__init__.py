"""Label files: reading and writing every format, and matching the recordings that they name."""

from kae.events import Timeline
from kae.labels.base import CLIP_COLUMNS, EVENT_COLUMNS, SPAN_COLUMNS, UNLABELLED, Labels
from kae.labels.folders import is_label_file
from kae.labels.formats import WRITERS
from kae.labels.names import FileStem, match_recordings
from kae.labels.reading import read_labels, read_regions
from kae.labels.writing import LabelWriter, open_writer, write_labels

FORMATS = tuple(WRITERS)

__all__ = [
    "CLIP_COLUMNS",
    "EVENT_COLUMNS",
    "FORMATS",
    "SPAN_COLUMNS",
    "UNLABELLED",
    "FileStem",
    "LabelWriter",
    "Labels",
    "Timeline",
    "is_label_file",
    "match_recordings",
    "open_writer",
    "read_labels",
    "read_regions",
    "write_labels",
]
