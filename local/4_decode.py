"""Stage 4: decode the test set with the model, and the development set with the one that never heard it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kae.labels import read_labels, write_labels
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.shards import decode, join_tables, read_durations, run_shards
from kae.recipe.stage import DECODE, run_stage


def decode_sets(run: Run, scratch: Path) -> Iterator[Path]:
    for name in filter(run.has, dict.fromkeys([run.evaluated, "dev"])):
        model, folder = run.folder / ("heldout" if name == "dev" else "model"), run.decoded(name)
        write_scores = run.conf.output.frame_scores and name == run.evaluated
        job = partial(decode, model, run.features(name), write_scores)
        durations = read_durations(run.features(name))
        shards = run_shards(run, job, durations, folder / "shards", scratch, f"decoding {name}")
        join_tables(shards, "ali.scp", folder / "ali.scp")
        (folder / "scores.scp").unlink(missing_ok=True)
        if write_scores:
            join_tables(shards, "scores.scp", folder / "scores.scp")
        found = {key: events for shard in shards for key, events in read_labels(shard.file("events.json")).items()}
        write_labels(
            folder / "events.tsv",
            DataSet.read(run.data(name)).by_path({key: found[key] for key in durations}),
            force=True,
        )
        yield folder


if __name__ == "__main__":
    run_stage(DECODE, decode_sets)
