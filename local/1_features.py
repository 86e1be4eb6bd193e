"""Stage 1: archive each recording's features, and each set's CMVN statistics."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kae.audio import probe
from kae.data.archives import read_archive, write_archive
from kae.recipe.derived import learnt_from
from kae.recipe.features import Extractor
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.shards import extract_features, join_tables, run_shards
from kae.recipe.stage import FEATURES, run_stage


def extract(run: Run, scratch: Path) -> Iterator[Path]:
    names = [run.evaluated, "dev"]
    if run.acoustic == "gmm":  # the others vary their training examples as they go
        names += [learnt_from(name, run.sets) for name in ("train", "fit")]
    for name in filter(run.has, dict.fromkeys(names)):
        recordings, folder = DataSet.read(run.data(name), check_audio=True).data.recordings, run.features(name)
        durations = {key: probe(source).duration or 0.0 for key, source in recordings.items()}
        job = partial(extract_features, Extractor.of(run.conf, run.acoustic), recordings)
        shards = run_shards(run, job, durations, folder / "shards", scratch, f"features of {name}")
        join_tables(shards, "scp", folder / "feats.scp")
        join_tables(shards, "dur", folder / "reco2dur")
        statistics = dict(entry for shard in shards for entry in read_archive(shard.file("cmvn")))
        total = np.sum([statistics[key] for key in recordings], axis=0)
        write_archive(folder / "cmvn.ark", folder / "cmvn.scp", [("global", total)])
        yield folder


if __name__ == "__main__":
    run_stage(FEATURES, extract)
