"""Stage 1: archive each recording's features, and each set's CMVN statistics."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import probe
from kae.data.archives import read_archive, write_archive
from kae.features.front_end import FrontEnd
from kae.net import frontend
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.shards import Grid, extract_features, join_tables, run_shards
from kae.recipe.stage import FEATURES, run_stage


def extract(run: Run, scratch: Path) -> Iterator[Path]:
    compute: Callable[[Floats], Floats]
    names = [run.evaluated, "dev"]
    if run.acoustic == "gmm":
        classic = FrontEnd(run.conf.features.rate, run.conf.features.frame, run.conf.features.hop)
        compute, grid = classic.extract, Grid(classic.rate, classic.framing.hop, classic.context)
        names += [run.training_set("train"), run.training_set("fit")]
    else:  # the network mixes its training examples as it goes
        spectra = frontend.FrontEnd(run.conf.net.rate)
        compute, grid = spectra.powers, Grid(run.conf.net.rate, spectra.hop, (frontend.MEMORY, frontend.MEMORY))
    for name in filter(run.has, dict.fromkeys(names)):
        recordings, folder = DataSet.read(run.data(name), check_audio=True).data.recordings, run.features(name)
        durations = {key: probe(source).duration or 0.0 for key, source in recordings.items()}
        job = partial(extract_features, compute, grid, recordings)
        shards = run_shards(run, job, durations, folder / "shards", scratch, f"features of {name}")
        join_tables(shards, "scp", folder / "feats.scp")
        join_tables(shards, "dur", folder / "reco2dur")
        statistics = dict(entry for shard in shards for entry in read_archive(shard.file("cmvn")))
        total = np.sum([statistics[key] for key in recordings], axis=0)
        write_archive(folder / "cmvn.ark", folder / "cmvn.scp", [("global", total)])
        yield folder


if __name__ == "__main__":
    run_stage(FEATURES, extract)
