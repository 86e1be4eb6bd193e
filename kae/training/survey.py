"""One pass through each recording, for what its header does not say or may say wrongly."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from kae.audio import AudioOptions, open_audio
from kae.audio.sources import Source
from kae.errors import KaeError
from kae.jobs import Runner

FILES_PER_JOB = 16


@dataclass(frozen=True)
class Survey:
    rate: int = 0
    duration: float = 0.0
    silent: bool = True  # all its samples are equal
    digest: str = ""  # of the samples


def survey_all(sources: Sequence[Source], options: AudioOptions, runner: Runner) -> list[Survey | str]:
    """For a recording that cannot be read, the reason."""
    shards = [sources[start : start + FILES_PER_JOB] for start in range(0, len(sources), FILES_PER_JOB)]
    return [survey for shard in runner.map(partial(_survey_shard, options), shards, "checking") for survey in shard]


def _survey_shard(options: AudioOptions, sources: Sequence[Source]) -> list[Survey | str]:
    return [_survey(source, options) for source in sources]


def _survey(source: Source, options: AudioOptions) -> Survey | str:
    digest, extremes = hashlib.sha256(), set[float]()
    try:
        with open_audio(source, None, options) as audio:
            for block in audio:
                digest.update(block.tobytes())
                extremes |= {float(block.min()), float(block.max())}
            return Survey(audio.rate, audio.position, len(extremes) == 1, digest.hexdigest())
    except KaeError as error:
        return str(error)
