"""What is done to one recording, in whichever process and on whichever machine."""

import json
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from kae.audio import AudioOptions, AudioStream, Recording, file_status, open_audio
from kae.errors import KaeError
from kae.events import Timeline
from kae.files import digest
from kae.messages import collected_warnings


@dataclass(frozen=True)
class Result[T]:
    """What came of one recording."""

    value: T
    timeline: Timeline
    warnings: list[str]


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class Work[T]:
    """For Slurm it must pickle."""

    analyse: Callable[[Recording, AudioStream, int], T]  # the number is of the threads that it may use
    value_type: type[T]  # any that msgspec can restore
    rate: int | None
    options: AudioOptions = field(default_factory=AudioOptions)
    scratch: Path | None = None  # a folder in which each result is kept for a rerun

    @contextmanager
    def open(self, recording: Recording) -> Iterator[AudioStream]:
        with _blaming(recording), open_audio(recording.source, self.rate, self.options) as audio:
            yield audio

    def run(
        self, recording: Recording, threads: int, watch: Callable[[AudioStream], None] | None = None
    ) -> Result[T] | Failure:
        """Only a failure to write is raised."""
        piece = self._piece(recording)  # first, in case the file is still growing
        try:
            with collected_warnings() as warnings, self.open(recording) as audio:
                if watch:
                    watch(audio)
                value = self.analyse(recording, audio, threads)
        except KaeError as error:
            return Failure(str(error))
        result = Result(value, audio.timeline, warnings)
        if piece:  # with no draft, which would cost a short file a tenth of its time; `recall` knows a cut one
            piece.write_text(json.dumps(msgspec.to_builtins(result, enc_hook=_plain)))
        return result

    def run_shard(self, recordings: Sequence[Recording]) -> dict[str, Result[T] | Failure]:
        """A cluster job. A retry goes on where it stopped. Gives the results that are not kept."""
        results = ((each, self.run(each, threads=1)) for each in recordings if not self.is_done(each))
        return {each.name: result for each, result in results if not self.is_done(each)}

    def is_done(self, recording: Recording) -> bool:
        piece = self._piece(recording)
        return bool(piece and piece.exists())

    def recall(self, recording: Recording) -> Result[T] | Failure:
        piece = self._piece(recording)
        if not (piece and piece.exists()):
            return Failure(f"{recording.name}: changed while the batch ran; run again")
        try:
            kept = json.loads(piece.read_bytes())
        except ValueError:  # after a kill or a full disk
            piece.unlink()
            return self.run(recording, threads=1)
        restore = partial(msgspec.convert, dec_hook=lambda kind, text: kind(text))
        return Result(restore(kept["value"], self.value_type), restore(kept["timeline"], Timeline), kept["warnings"])

    def _piece(self, recording: Recording) -> Path | None:
        """Its name covers the state of the file. A pipe or a command has none, since it may give other audio."""
        status = file_status(recording.source) if self.scratch else None
        if not (self.scratch and status and stat.S_ISREG(status.st_mode)):
            return None
        state = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return self.scratch / digest(recording.name, str(recording.source), state)


def _plain(value: Any) -> Any:
    """A frame rate as text, or a numpy value as a number or list."""
    return str(value) if isinstance(value, Fraction) else value.tolist()


@contextmanager
def _blaming(recording: Recording) -> Iterator[None]:
    """Make sure that an error names the recording, and that nothing unforeseen in one file stops a whole archive."""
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
