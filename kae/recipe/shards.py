"""Stages 1 and 4 give each job a shard of recordings, and a rerun does only the missing shards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kae.files import digest, remove
from kae.jobs import balance
from kae.keyed import read_table, write_table
from kae.recipe.run import Run

SHARD_SECONDS = 1800  # of audio; small enough that a killed run loses little


@dataclass(frozen=True)
class Shard:
    keys: list[str]
    stem: Path

    def file(self, suffix: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{suffix}")


def run_shards(
    run: Run, job: Callable[[Shard], None], durations: Mapping[str, float], folder: Path, scratch: Path, title: str
) -> list[Shard]:
    """Run `job` on shards of equal duration, which write into `folder`, and clear it of those of other runs."""
    count = max(run.jobs, int(sum(durations.values()) / SHARD_SECONDS))
    marks = scratch / digest(title)  # of the finished shards
    shards = [
        Shard(keys, folder / digest(scratch.name, keys))
        for keys in balance(list(durations), list(durations.values()), count)
    ]
    run.runner.map_once(partial(_run_shard, job), {marks / shard.stem.name: shard for shard in shards}, title)
    stems = {shard.stem.name for shard in shards}
    for path in (*marks.iterdir(), *folder.iterdir()):  # no mark may outlive its files
        if path.name.partition(".")[0] not in stems:
            remove(path)
    return shards


def _run_shard(job: Callable[[Shard], None], shard: Shard, mark: Path) -> None:
    job(shard)


def join_tables(shards: Sequence[Shard], suffix: str, target: Path) -> None:
    write_table(target, {key: row.value for shard in shards for key, row in read_table(shard.file(suffix)).items()})


def read_durations(features: Path) -> dict[str, float]:
    return {key: float(row.value) for key, row in read_table(features / "reco2dur").items()}
