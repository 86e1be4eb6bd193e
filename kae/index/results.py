"""Writes the hits of a search."""

from collections.abc import Sequence
from pathlib import Path

from kae.audio import Recording
from kae.batch.events import Destination
from kae.batch.spread import MOST_LISTED
from kae.errors import KaeError
from kae.events import in_time_order
from kae.index.folder import Hit
from kae.labels import open_writer
from kae.messages import listed, log


def write_hits(hits: Sequence[Hit], to: Destination) -> None:
    """Best first, but in order of time in a format that holds one recording."""
    by_name: dict[str, list[Hit]] = {}
    for hit in hits:
        by_name.setdefault(short_name(hit.filename), []).append(hit)
    with open_writer(to.path, list(by_name), to.format, to.style, to.force) as writer:
        if writer.holds_many:
            for hit in hits:
                writer.write(short_name(hit.filename), [hit.event], hit.timeline)
        else:
            for name, own in by_name.items():
                writer.write(name, in_time_order(hit.event for hit in own), own[0].timeline)
    _cut(by_name, to)


def short_name(path: str, folder: Path | None = None) -> str:
    """Relative to the folder, by default the current one, if it lies under that."""
    folder = folder or Path.cwd()
    return str(Path(path).relative_to(folder)) if Path(path).is_relative_to(folder) else path


def _cut(by_name: dict[str, list[Hit]], to: Destination) -> None:
    recordings, failed = [Recording(name, name) for name in by_name], []
    if not (clips := to.clips_of(recordings)):
        return
    for recording, own in zip(recordings, by_name.values(), strict=True):
        try:
            clips.cut(recording, own[0].options, [hit.event for hit in own])
        except KaeError as error:
            log.error("%s", error)
            failed.append(recording.name)
    if failed:
        raise KaeError(f"no clips were cut from {listed(failed, MOST_LISTED)}")
