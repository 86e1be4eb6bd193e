"""Stage 4: decode the test set with the model, and the development set with the one that never heard it.

Leaves `events.tsv` and `ali.scp` in `ACOUSTIC/decode` and `ACOUSTIC/decode_dev`, and the posteriors in the former.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from kae.arrays import Floats, Ints
from kae.audio import Source, open_audio
from kae.data.archives import read_scp, write_archive
from kae.detection.decoder import Decoder, EventStream
from kae.detection.windows import score_audio, score_blocks
from kae.events import Event, in_time_order
from kae.labels import read_labels, write_labels
from kae.model import load_model
from kae.model.kaldi import lane_file
from kae.recipe.posteriors import PosteriorFiles
from kae.recipe.run import Run
from kae.recipe.shards import Shard, join_tables, read_durations, run_shards
from kae.recipe.stage import Inputs, run_stage
from kae.spans.posteriors import Posteriors


def inputs(run: Run) -> Inputs:
    return Inputs(settings=["conf.output"])


def decode(run: Run, scratch: Path) -> Iterator[Path]:
    for name in filter(run.has, dict.fromkeys([run.evaluated, "dev"])):
        model, folder = run.folder / ("heldout" if name == "dev" else "model"), run.decoded(name)
        write_scores = run.conf.output.frame_scores and name == run.evaluated
        write_posteriors = name == run.evaluated or run.conf.output.dev_posteriors
        job = partial(
            decode_shard,
            model,
            run.features(name),
            {e.name: e.audio for e in run.sets[name]().recordings},
            write_scores,
            PosteriorFiles(folder) if write_posteriors else None,
            run.conf.output.median_filter,
        )
        shards = run_shards(
            run, job, read_durations(run.features(name)), folder / "shards", scratch, f"decoding {name}"
        )

        for stale in folder.glob("*.scp"):
            stale.unlink()
        for lane in load_model(model).lanes:
            join_tables(shards, table := f"{lane_file('ali', lane)}.scp", folder / table)
        if write_scores:
            join_tables(shards, "scores.scp", folder / "scores.scp")
        if write_posteriors:
            PosteriorFiles(folder).join(shards, load_model(model).reported)
        else:
            PosteriorFiles(folder).remove()
        found = {key: events for shard in shards for key, events in read_labels(shard.file("events.json")).items()}
        by_path = {str(each.audio): found[each.name] for each in run.sets[name]().recordings}
        write_labels(folder / "events.tsv", by_path, force=True)
        yield folder


def decode_shard(
    folder: Path,
    features: Path,
    audio: Mapping[str, Source],
    write_scores: bool,
    files: PosteriorFiles | None,
    median_filter: float,
    shard: Shard,
) -> None:
    def scored(key: str) -> Iterator[Floats]:
        if not model.gates:
            yield from score_blocks(scorer, archive[key])
            return
        with open_audio(audio[key], scorer.rate) as blocks:  # the archive lacks what gates hear
            yield from score_audio(scorer, blocks)

    model = load_model(folder)
    scorer, archive, durations = model.gated_scorer, read_scp(features / "feats.scp"), read_durations(features)
    decoder = Decoder(model, labels=model.effects, backgrounds=True)  # so that every lane is aligned
    events, reported, alignments = dict[str, list[Event]](), set(model.reported), defaultdict(list)
    columns = [decoder.labels.index(label) for label in model.reported]
    posteriors = dict[str, Posteriors]()
    for key in shard.keys:
        paths: dict[int, list[Ints]] = {}
        stream, found = EventStream(decoder, paths), []
        blocks: list[Floats] = [np.zeros((0, len(columns)), np.float32)]
        for block in scored(key):
            found += stream.push(block)
            if files:
                blocks.append(decoder.posteriors(block)[:, columns])
        frames = Posteriors.of_frames(model.reported, np.concatenate(blocks), model.hop_seconds, durations[key])
        posteriors[key] = frames.smoothed(median_filter)
        events[key] = in_time_order(event for event in found + stream.finish(durations[key]) if event.label in reported)
        for index, path in paths.items():
            alignments[index].append((key, np.concatenate(path) + 1))  # the graph's input labels
    for index, lane in enumerate(model.lanes):
        stem = lane_file("ali", lane)
        write_archive(shard.file(f"{stem}.ark"), shard.file(f"{stem}.scp"), alignments[index])
    write_labels(shard.file("events.json"), events, force=True)
    if files:
        files.write(shard, posteriors)
    if write_scores:
        scores = ((key, decoder.padded(np.concatenate(list(scored(key))))) for key in shard.keys)
        write_archive(shard.file("scores.ark"), shard.file("scores.scp"), scores)


if __name__ == "__main__":
    run_stage(4, "decode", [0, 1, 2, 3], inputs, decode)
