"""Stage 4: decode the test set with the model, and the development set with the one that never heard it.

Leaves `events.tsv` and `ali.scp` in `ACOUSTIC/decode` and `ACOUSTIC/decode_dev`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kae.arrays import Ints
from kae.data.archives import read_scp, write_archive
from kae.detection.decoder import Decoder, EventStream
from kae.detection.windows import score_blocks
from kae.events import Event
from kae.labels import read_labels, write_labels
from kae.model import load_model
from kae.recipe.run import Run
from kae.recipe.shards import Shard, join_tables, read_durations, run_shards
from kae.recipe.stage import Inputs, run_stage


def inputs(run: Run) -> Inputs:
    return Inputs(settings=["conf.output"])


def decode(run: Run, scratch: Path) -> Iterator[Path]:
    for name in filter(run.has, dict.fromkeys([run.evaluated, "dev"])):
        model, folder = run.folder / ("heldout" if name == "dev" else "model"), run.decoded(name)
        write_scores = run.conf.output.frame_scores and name == run.evaluated
        job = partial(decode_shard, model, run.features(name), write_scores)
        shards = run_shards(
            run, job, read_durations(run.features(name)), folder / "shards", scratch, f"decoding {name}"
        )

        join_tables(shards, "ali.scp", folder / "ali.scp")
        (folder / "scores.scp").unlink(missing_ok=True)
        if write_scores:
            join_tables(shards, "scores.scp", folder / "scores.scp")
        found = {key: events for shard in shards for key, events in read_labels(shard.file("events.json")).items()}
        by_path = {str(each.audio): found[each.name] for each in run.sets[name]().recordings}
        write_labels(folder / "events.tsv", by_path, force=True)
        yield folder


def decode_shard(model: Path, features: Path, write_scores: bool, shard: Shard) -> None:
    decoder = Decoder(load_model(model))
    scorer, archive, durations = decoder.model.scorer, read_scp(features / "feats.scp"), read_durations(features)
    events: dict[str, list[Event]] = {}

    def alignments() -> Iterator[tuple[str, Ints]]:
        for key in shard.keys:
            columns: list[Ints] = []
            stream = EventStream(decoder, columns)
            events[key] = [event for scores in score_blocks(scorer, archive[key]) for event in stream.push(scores)]
            events[key] += stream.finish(durations[key])
            yield key, np.concatenate(columns) + 1  # the graph's input labels

    write_archive(shard.file("ali.ark"), shard.file("ali.scp"), alignments())
    write_labels(shard.file("events.json"), events, force=True)
    if write_scores:
        scores = ((key, np.concatenate(list(score_blocks(scorer, archive[key])))) for key in shard.keys)
        write_archive(shard.file("scores.ark"), shard.file("scores.scp"), scores)


if __name__ == "__main__":
    run_stage(4, "decode", [0, 1, 2, 3], inputs, decode)
