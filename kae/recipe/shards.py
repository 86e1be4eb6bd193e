"""The jobs of stages 1 and 4. Each takes a shard of recordings, and a rerun does only the missing shards."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kae.arrays import Floats, Ints
from kae.audio import Source, open_audio
from kae.data.archives import read_scp, write_archive
from kae.detection.decoder import Decoder, EventStream
from kae.events import Event
from kae.features.cmvn import cmvn_statistics
from kae.files import digest, remove, write_text
from kae.jobs import balance
from kae.keyed import read_table, write_table
from kae.labels import write_labels
from kae.model import load_model
from kae.recipe.features import Extractor, score_blocks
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
    missing = [shard for shard in shards if not (marks / shard.stem.name).exists()]
    run.runner.map(partial(_do_and_mark, job, marks), missing, title)
    stems = {shard.stem.name for shard in shards}
    for path in (*marks.iterdir(), *folder.iterdir()):  # no mark may outlive its files
        if path.name.partition(".")[0] not in stems:
            remove(path)
    return shards


def _do_and_mark(job: Callable[[Shard], None], marks: Path, shard: Shard) -> None:
    job(shard)
    write_text(marks / shard.stem.name, "")


def join_tables(shards: Sequence[Shard], suffix: str, target: Path) -> None:
    write_table(target, {key: row.value for shard in shards for key, row in read_table(shard.file(suffix)).items()})


def extract_features(extract: Extractor, recordings: Mapping[str, Source], shard: Shard) -> None:
    durations, statistics = {}, []

    def items() -> Iterator[tuple[str, Floats]]:
        for key in shard.keys:
            with open_audio(recordings[key], extract.grid.rate) as audio:
                features = extract(audio)
            durations[key] = repr(audio.position)
            statistics.append(cmvn_statistics(features))
            yield key, features

    write_archive(shard.file("ark"), shard.file("scp"), items())
    write_archive(shard.file("cmvn"), None, zip(shard.keys, statistics, strict=True))
    write_table(shard.file("dur"), durations)


def read_durations(features: Path) -> dict[str, float]:
    return {key: float(row.value) for key, row in read_table(features / "reco2dur").items()}


def decode(model: Path, features: Path, write_scores: bool, shard: Shard) -> None:
    decoder = Decoder(load_model(model))
    archive, durations = read_scp(features / "feats.scp"), read_durations(features)
    events: dict[str, list[Event]] = {}

    def alignments() -> Iterator[tuple[str, Ints]]:
        for key in shard.keys:
            columns: list[Ints] = []
            stream = EventStream(decoder, columns)
            events[key] = [
                e for scores in score_blocks(decoder.model.scorer, archive[key]) for e in stream.push(scores)
            ]
            events[key] += stream.finish(durations[key])
            yield key, np.concatenate(columns) + 1  # the graph's input labels

    write_archive(shard.file("ali.ark"), shard.file("ali.scp"), alignments())
    write_labels(shard.file("events.json"), events, force=True)
    if write_scores:
        scores = ((key, np.concatenate(list(score_blocks(decoder.model.scorer, archive[key])))) for key in shard.keys)
        write_archive(shard.file("scores.ark"), shard.file("scores.scp"), scores)
