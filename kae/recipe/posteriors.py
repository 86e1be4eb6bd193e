"""The posteriors that stage 4 leaves for stage 5 and for other programs: a table for each recording, and archives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kae.data.archives import write_archive
from kae.files import remove, write_text
from kae.labels.base import one_line, percent_decoded, percent_encoded
from kae.labels.posteriors import read_posteriors, write_posteriors
from kae.recipe.shards import Shard, join_tables
from kae.spans.posteriors import Posteriors

_TABLES, _INDEX, _COLUMNS = "posteriors", "posteriors.scp", "columns.txt"


@dataclass(frozen=True)
class PosteriorFiles:
    folder: Path

    def write(self, shard: Shard, posteriors: Mapping[str, Posteriors]) -> None:
        for key, table in posteriors.items():
            write_posteriors(self._table(key), table)
        matrices = ((key, table.values) for key, table in posteriors.items())
        write_archive(shard.file("posteriors.ark"), shard.file(_INDEX), matrices)

    def join(self, shards: Sequence[Shard], labels: Sequence[str]) -> None:
        join_tables(shards, _INDEX, self.folder / _INDEX)
        write_text(self.folder / _COLUMNS, "".join(f"{one_line(label)}\n" for label in labels))
        current = {self._table(key) for shard in shards for key in shard.keys}
        for stale in set((self.folder / _TABLES).iterdir()) - current:
            remove(stale)

    def remove(self) -> None:
        for name in (_TABLES, _INDEX, _COLUMNS):
            remove(self.folder / name)

    def read(self) -> dict[str, Posteriors]:
        """By the recordings' keys. There are none if the events came from another decoder."""
        tables = read_posteriors(self.folder / _TABLES) if (self.folder / _TABLES).is_dir() else {}
        return {percent_decoded(name): table for name, table in tables.items()}

    def _table(self, key: str) -> Path:
        return self.folder / _TABLES / f"{percent_encoded(key, r'/|^[.]')}.tsv"  # keys may have been edited by hand
