"""Stage 1: archive each recording's features, and each set's CMVN statistics.

Leaves `feats.scp`, `cmvn.scp` and `reco2dur` in `feats/ACOUSTIC/SET`.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from kae import _core
from kae.arrays import Floats
from kae.audio import Source, open_audio, probe
from kae.corpus.kaldi import read_data_set
from kae.data.archives import read_archive, write_archive
from kae.detection.windows import extract_all
from kae.features.cmvn import cmvn_statistics
from kae.features.front_end import FrontEnd
from kae.keyed import read_table, write_table
from kae.recipe.run import CHOSEN, Run
from kae.recipe.shards import Shard, join_tables, run_shards
from kae.recipe.stage import Inputs, content_digest, run_stage, state_digest
from kae.training.sets import learnt_from


def inputs(run: Run) -> Inputs:
    """The tables count too, since they may be edited by hand after stage 0."""
    return Inputs(
        settings=["parents", *(f"conf.{name}" for name in ("features.framing", *run.trainer.front_end_settings))],
        files=[run.work / "data", run.work / CHOSEN, *audio_files(run)],
        code=["audio", "features", "encoders", _core.__file__],
    )


def audio_files(run: Run) -> list[Path]:
    return sorted({Path(row.value) for name in run.sets for row in read_table(run.data(name) / "wav.scp").values()})


def fingerprint(run: Run) -> tuple[str, str]:
    """The statistics stand for the features, and stage 0 answers for the audio that it made."""
    statistics = sorted(run.work.glob(f"feats/{run.acoustic}/*/cmvn.ark"))
    given = (file for file in audio_files(run) if not file.is_relative_to(run.work))
    return content_digest([run.work / "data", run.work / CHOSEN, *statistics]), state_digest(given)


def extract(run: Run, scratch: Path) -> Iterator[Path]:
    names = [run.evaluated, "dev"]
    if run.trainer.learns_from_features:
        names += [learnt_from(name, run.sets) for name in ("train", "fit")]
    for name in filter(run.has, dict.fromkeys(names)):
        audio = {each.name: each.audio for each in read_data_set(run.data(name), check_audio=True).recordings}
        durations, folder = {key: probe(source).duration or 0.0 for key, source in audio.items()}, run.features(name)
        job = partial(extract_shard, run.trainer.front_end(run.conf), audio)
        shards = run_shards(run, job, durations, folder / "shards", scratch, f"features of {name}")

        join_tables(shards, "scp", folder / "feats.scp")
        join_tables(shards, "dur", folder / "reco2dur")
        statistics = dict(entry for shard in shards for entry in read_archive(shard.file("cmvn")))
        total = np.sum([statistics[key] for key in audio], axis=0)
        write_archive(folder / "cmvn.ark", folder / "cmvn.scp", [("global", total)])
        yield folder


def extract_shard(front_end: FrontEnd, audio: Mapping[str, Source], shard: Shard) -> None:
    durations, statistics = {}, []

    def items() -> Iterator[tuple[str, Floats]]:
        for key in shard.keys:
            with open_audio(audio[key], front_end.timing.rate) as stream:
                features = extract_all(front_end, stream)
            durations[key] = repr(stream.position)
            statistics.append(cmvn_statistics(features))
            yield key, features

    write_archive(shard.file("ark"), shard.file("scp"), items())
    write_archive(shard.file("cmvn"), None, zip(shard.keys, statistics, strict=True))
    write_table(shard.file("dur"), durations)


if __name__ == "__main__":
    run_stage(1, "extract features", [0], inputs, extract, fingerprint=fingerprint)
