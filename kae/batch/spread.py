"""Spreads recordings over this machine's cores or over Slurm. Results come in the recordings' order."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from kae.audio import Recording, file_status, probe
from kae.batch.journal import Result
from kae.batch.work import Work
from kae.errors import KaeError
from kae.jobs import Runner, balance

# Short files go to a worker in groups, or waiting for the next one would take as long as the work.
_GROUP_FILES = 32
_GROUP_BYTES = 1 << 22
_GROUPS_PER_WORKER = 4
_SHARD_SECONDS = 500 * 3600  # of audio; well within a job's time limit even where the codec is slow

Results = Generator[Result, None, None]


def on_cores(work: Work, recordings: Sequence[Recording], cores: int, advance: Callable[[float], object]) -> Results:
    from kae.jobs.pool import Crash, run_forked

    sizes = [status.st_size if (status := file_status(r.source)) else _GROUP_BYTES for r in recordings]
    total = sum(sizes) or 1

    def run_groups(groups: list[list[int]]) -> Generator[tuple[int, Result], None, None]:
        def run_group(number: int) -> list[Result] | OSError:
            try:
                # A file that is most of the work gets its share of the cores as threads.
                return [work.run(recordings[i], max(1, round(cores * sizes[i] / total))) for i in groups[number]]
            except OSError as error:
                return error

        with closing(run_forked(run_group, len(groups), cores)) as answers:
            for number, answer in answers:
                group = groups[number]
                if isinstance(answer, OSError):
                    raise answer
                if not isinstance(answer, Crash):
                    yield from zip(group, answer, strict=True)
                elif len(group) > 1:
                    yield from run_groups([[index] for index in group])  # to find the file that did it
                else:
                    yield group[0], Result.failure(f"{recordings[group[0]].name}: {answer.cause}")

    early: dict[int, Result] = {}
    due = 0
    with closing(run_groups(list(_group(sizes, cores)))) as finished:
        for index, result in finished:
            advance(1)
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def on_slurm(work: Work, recordings: Sequence[Recording], jobs: int, log_dir: Path) -> Results:
    assert work.journal
    durations = [_duration(recording, work) for recording in recordings]
    shards = balance(recordings, durations, max(jobs, round(sum(durations) / _SHARD_SECONDS)))
    answers = Runner("slurm", jobs, log_dir).map(work.run_shard, enumerate(shards), "batch")
    others = {name: result for answer in answers for name, result in answer.items()}
    work.journal.scan()
    for recording in recordings:
        yield others.get(recording.name) or recall(work, recording)


def recall(work: Work, recording: Recording) -> Result:
    result = work.journal.get(recording) if work.journal else None
    return result or Result.failure(f"{recording.name}: changed while the batch ran; run again")


def _group(sizes: list[int], cores: int) -> Iterator[list[int]]:
    """Groups shrink towards the end, so that the workers finish together."""
    group: list[int] = []
    load = 0
    for index, size in enumerate(sizes):
        group.append(index)
        load += size
        if load >= _GROUP_BYTES or len(group) >= min(_GROUP_FILES, (len(sizes) - index) / cores / _GROUPS_PER_WORKER):
            yield group
            group, load = [], 0


def _duration(recording: Recording, work: Work) -> float:
    """A second where it is unknown; a bad file is reported by the job that gets it."""
    if file_status(recording.source):
        with suppress(KaeError):
            return probe(recording.source, work.options).duration or 1.0
    return 1.0
