"""The file of a review. It is the only record of the decisions, so tabs, restarts and editors cannot disagree."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kae.corpus.reviews import located
from kae.errors import UsageError
from kae.files import hidden_beside, locked, replacing
from kae.index.results import short_name
from kae.labels.decisions import Decision, review_rows
from kae.labels.file import read_file
from kae.outputs import check_writable


class ReviewTable:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 - links stay as they were given
        if path.suffix.lower() not in (".tsv", ".csv") or path.is_dir():
            raise UsageError(f"{path}: a review is a table; give a name that ends in .tsv or .csv")
        check_writable(self.path.parent, path)
        self.read()

    def read(self) -> dict[str, list[Decision]]:
        """By the recordings' absolute paths."""
        if not self.path.exists() or not self.path.stat().st_size:
            return {}
        found = read_file(self.path)
        if found.decisions is None:
            raise UsageError(f"{self.path}: is not a review, and would be lost; choose another -o")
        if found.would_lose_text:
            raise UsageError(
                f"{self.path}: has columns or rows of your own, which a review would lose; keep them in a copy"
            )
        return located(self.path, found.decisions)

    def change(self, recording: str, old: Decision | None, new: Decision | None) -> None:
        """Each takes the place of any decision on the same proposal. It is on the disk when this returns."""
        with self._editing() as decisions:
            keys = {key_of(each) for each in (old, new) if each}
            kept = [each for each in decisions.get(recording, ()) if key_of(each) not in keys]
            decisions[recording] = [*kept, new] if new else kept

    def follow(self, moves: Mapping[str, str]) -> None:
        """Give the decisions on each old path to the new one."""
        with self._editing() as decisions:
            for old, new in moves.items():
                decisions[new] = decisions.get(new, []) + decisions.pop(old, [])

    @contextmanager
    def _editing(self) -> Iterator[dict[str, list[Decision]]]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with locked(hidden_beside(self.path, "deciding")):
            yield (decisions := self.read())
            named = {short_name(path, self.path.parent): own for path, own in decisions.items()}
            delimiter = "," if self.path.suffix.lower() == ".csv" else "\t"
            # It gets no seal, since it is the user's work, which no other command may replace.
            with replacing(self.path) as draft, draft.open("wb") as file:
                file.write("".join(review_rows(named, delimiter)).encode(errors="surrogateescape"))
                file.flush()
                os.fsync(file.fileno())
            folder = os.open(self.path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)


def key_of(decision: Decision) -> tuple[bool, str, float]:
    """To the hundredth of a second, as a spreadsheet may round it."""
    span = decision.proposed or decision.event
    return bool(decision.proposed), span.label.casefold(), round(span.onset, 2)
