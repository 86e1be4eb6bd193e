"""What is done to one recording, in whichever process and on whichever machine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from kae.audio import AudioOptions, AudioStream, Recording, open_audio
from kae.batch.clips import Clips
from kae.batch.journal import Journal, Result
from kae.errors import KaeError
from kae.events import Event
from kae.jobs.job import collected_warnings

# Takes the audio and the number of threads that it may use.
Analyse = Callable[[AudioStream, int], Iterable[Event]]


@dataclass(frozen=True)
class Work:
    analyse: Analyse
    rate: int | None
    options: AudioOptions
    clips: Clips | None
    journal: Journal | None

    @contextmanager
    def open(self, recording: Recording) -> Iterator[AudioStream]:
        with _blaming(recording), open_audio(recording.source, self.rate, self.options) as audio:
            yield audio

    def events(self, recording: Recording, audio: AudioStream, threads: int) -> Iterator[Event]:
        """Analyse as the audio comes, and cut the clips."""
        if self.clips and audio.live:
            yield from self.clips.cut_live(recording, audio, lambda: self.analyse(audio, threads))
            return
        events = []
        for event in self.analyse(audio, threads):
            if self.clips:
                events.append(event)
            yield event
        if self.clips and events:
            self.clips.cut(recording, self.options, events)

    def run(self, recording: Recording, threads: int, watch: Callable[[AudioStream], None] | None = None) -> Result:
        """A bad recording gives a result with an error. Only a failure to write is raised."""
        key = self.journal.key(recording) if self.journal else None  # first, in case the file is still growing
        with collected_warnings() as warnings:
            try:
                with self.open(recording) as audio:
                    if watch:
                        watch(audio)
                    events = list(self.events(recording, audio, threads))
            except KaeError as error:
                return Result.failure(str(error))
        result = Result(events, audio.timeline, warnings)
        if self.journal and key:
            self.journal.add(key, result)
        return result

    def run_shard(self, shard: tuple[int, Sequence[Recording]]) -> dict[str, Result]:
        """A cluster job. A retry goes on where it stopped. Gives the results that the journal does not have."""
        assert self.journal
        number, recordings = shard
        self.journal.continue_part(f"shard{number}")
        others = {}
        for recording in recordings:
            if not self.journal.has(recording):
                result = self.run(recording, threads=1)
                if result.error or not self.journal.key(recording):
                    others[recording.name] = result
        return others


@contextmanager
def _blaming(recording: Recording) -> Iterator[None]:
    """Make sure that an error names the recording, and that no surprise in one file stops a whole archive."""
    try:
        yield
    except KaeError as error:
        if str(error).startswith(recording.name + ":"):
            raise
        raise KaeError(f"{recording.name}: {error}") from error
    except OSError:
        raise  # a full disk or a closed pipe is not this recording's fault
    except Exception as error:
        raise KaeError(f"{recording.name}: unexpected {type(error).__name__}: {error}") from error
