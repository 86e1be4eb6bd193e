"""Spreads recordings over this machine's cores or over Slurm. Results come in the recordings' order."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress

from kae.audio import AudioStream, Recording, file_status, probe
from kae.batch.work import Failure, Result, Work
from kae.errors import KaeError
from kae.jobs import Runner, balance
from kae.jobs.job import Crash
from kae.messages import listed, log
from kae.progress import progress

MOST_LISTED = 20
# Short files go to a worker in groups, or waiting for the next one would take as long as the work.
_GROUP_FILES = 32
_GROUP_BYTES = 1 << 22
_GROUPS_PER_WORKER = 4
_SHARD_SECONDS = 500 * 3600  # of audio; well within a job's time limit even where the codec is slow

type Results[T] = Generator[Result[T] | Failure]


def run_batch[T](work: Work[T], recordings: Sequence[Recording], runner: Runner) -> Results[T]:
    """What `work.scratch` holds already is not done again. Closing this stops the rest."""
    is_resumed = work.scratch and any(work.scratch.glob("*"))
    done = {recording.name for recording in recordings if is_resumed and work.is_done(recording)}
    missing = [recording for recording in recordings if recording.name not in done]
    if done:
        log.info("Resuming: %d of %d files are done.", len(done), len(recordings))
    locally = _on_cores if len(missing) > 1 else _alone
    if not recordings:
        return
    spread = _on_slurm if runner.cmd == "slurm" and missing else locally
    with closing(spread(work, missing, runner)) as fresh:
        for recording in recordings:
            yield work.recall(recording) if recording.name in done else next(fresh)


def succeeded[T](results: Results[T], stops: bool) -> Iterator[Result[T] | None]:
    """Show each recording's messages. One that has failed gives None or, if a failure `stops` all, raises."""
    for result in results:
        if not isinstance(result, Failure):
            for warning in dict.fromkeys(result.warnings):
                log.warning("%s", warning)
        elif stops:
            raise KaeError(result.message)
        else:
            log.error("%s", result.message)
        yield None if isinstance(result, Failure) else result


def summary_of_failures(failed: Sequence[str], names: Sequence[str]) -> str:
    return f"{len(failed)} of {len(names)} files failed: {listed(failed, MOST_LISTED)}"


def _alone[T](work: Work[T], recordings: Sequence[Recording], runner: Runner) -> Results[T]:
    with ExitStack() as bar:

        def watch(audio: AudioStream) -> None:
            advance = bar.enter_context(progress(audio.name, audio.duration, "s"))
            audio.listeners.append(lambda block: advance(len(block) / audio.rate))

        result = work.run(recordings[0], runner.jobs, watch)
    yield result


def _on_cores[T](work: Work[T], recordings: Sequence[Recording], runner: Runner) -> Results[T]:
    sizes = [status.st_size if (status := file_status(r.source)) else _GROUP_BYTES for r in recordings]
    total, cores = sum(sizes) or 1, runner.jobs

    def run_groups(groups: list[list[int]]) -> Generator[tuple[int, Result[T] | Failure]]:
        def run_group(number: int) -> list[Result[T] | Failure]:
            # A file that is most of the work gets its share of the cores as threads.
            return [work.run(recordings[i], max(1, round(cores * sizes[i] / total))) for i in groups[number]]

        with closing(runner.pool(run_group, len(groups))) as answers:
            for number, answer in answers:
                group = groups[number]
                if not isinstance(answer, Crash):
                    yield from zip(group, answer, strict=True)
                elif len(group) > 1:
                    yield from run_groups([[index] for index in group])  # to find the file that did it
                else:
                    yield group[0], Failure(f"{recordings[group[0]].name}: {answer.cause}")

    early: dict[int, Result[T] | Failure] = {}
    due = 0
    with progress("files", len(sizes), "file") as advance, closing(run_groups(list(_group(sizes, cores)))) as finished:
        for index, result in finished:
            advance(1)
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def _on_slurm[T](work: Work[T], recordings: Sequence[Recording], runner: Runner) -> Results[T]:
    """The jobs go out before any result is recalled, since a type that msgspec has restored may not pickle."""
    durations = [_duration(recording, work) for recording in recordings]
    shards = balance(recordings, durations, max(runner.jobs, round(sum(durations) / _SHARD_SECONDS)))
    others = {name: result for answer in runner.map(work.run_shard, shards, "batch") for name, result in answer.items()}
    return (others.get(recording.name) or work.recall(recording) for recording in recordings)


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


def _duration[T](recording: Recording, work: Work[T]) -> float:
    """A second where it is unknown; a bad file is reported by the job that gets it."""
    if file_status(recording.source):
        with suppress(KaeError):
            return probe(recording.source, work.options).duration or 1.0
    return 1.0
