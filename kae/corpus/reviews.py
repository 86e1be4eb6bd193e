"""The decisions of a review, with the recordings that they are about."""

import os
from pathlib import Path

from kae.corpus.recording import LabelledRecording
from kae.labels.collector import Collector
from kae.labels.decisions import Decision, Decisions


def located(table: Path, decisions: Decisions) -> dict[str, list[Decision]]:
    """By absolute path. A relative name starts from the table's folder."""
    found: dict[str, list[Decision]] = {}
    for name, own in decisions.items():
        found.setdefault(os.path.abspath(table.parent / name), []).extend(own)  # noqa: PTH100 - links stay
    return found


def reviewed_recordings(review: Collector) -> list[LabelledRecording]:
    """Only what was decided on is labelled: the events, and as background the proposals that were rejected."""
    return [
        LabelledRecording(
            path, Path(path), [d.event for d in own if not d.is_rejection], path, regions=[d.event for d in own]
        )
        for path, own in located(review.path, review.decisions or {}).items()
    ]
