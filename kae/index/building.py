"""Makes an index, or brings it up to date."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from kae import __version__, storage
from kae.audio import STDIN, AudioOptions, Recording, file_status, find_recordings
from kae.audio.stream import DEFAULT_OPTIONS
from kae.batch.spread import run_batch
from kae.batch.work import Failure, Result, Work
from kae.errors import KaeError, UsageError
from kae.files import checksum, digest, locked, replacing
from kae.index.catalogue import Catalogue, Entry, FileState
from kae.index.folder import MODEL, VECTORISER, VECTORISER_KIND, Index, is_index
from kae.index.listening import Heard, Listener
from kae.index.vectors import Vectoriser
from kae.jobs import Runner
from kae.jobs.scratch import scratch_folder
from kae.messages import log
from kae.model import Model, load_model, save_model
from kae.model.folder import NAMED, model_folder
from kae.outputs import check_writable

COMMIT_SECONDS = 1.0  # waiting for the disk after each short file would take longer than hearing it
MOST_WAITING = 1000  # recordings; those of a cluster come all at once
PROBES, PROBE_BYTES = 64, 1 << 14  # of a file, by which it is known again after a move


@dataclass
class Changes:
    """The paths of the recordings, by what became of them."""

    heard: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def build_index(
    paths: Iterable[Path | str] | Path | str,
    folder: Path | str,
    model: Model | Path | str | None = None,
    *,
    options: AudioOptions = DEFAULT_OPTIONS,
    runner: Runner | None = None,
    only: bool = False,
) -> Changes:
    """Hear those of the files, and of the files in the folders, that the index does not hold as they are now.

    With no `model`, a new index takes the shipped one, and an existing one keeps its own, and its channel and
    track. With `only`, it drops
    all other recordings.
    """
    folder, given = Path(folder), list(map(str, [paths] if isinstance(paths, str | os.PathLike) else paths))
    files = list(dict.fromkeys(map(_file_of, find_recordings(given))))
    index = _index_at(folder, model)

    def refuse() -> None:
        raise KaeError(f"{folder}: another run is adding to this index")

    with locked(folder / ".writing", refuse), index.catalogue() as catalogue:
        catalogue.open_vectors()[0].close()  # lest new vectors hide that old ones are lost
        earlier = {entry.options for entry in catalogue.entries()}
        options = earlier.pop() if options == DEFAULT_OPTIONS and len(earlier) == 1 and not only else options
        changes, new = _reconcile(catalogue, files, [Path(_absolute(path)) for path in given], options)
        for path in {entry.path for entry in catalogue.entries()} - set(files) if only else ():
            catalogue.remove(path)
        if new:
            _hear(index, catalogue, new, options, runner or Runner(), changes)
        catalogue.compact()
    return changes


def _absolute(path: str) -> str:
    return os.path.abspath(path)  # noqa: PTH100 - links stay as they were given


def _file_of(recording: Recording) -> str:
    source = recording.source
    if not isinstance(source, str | Path) or source == STDIN or Path(source).is_fifo():
        raise UsageError(f"{recording.name}: is not a file, and an index must be able to play its recordings again")
    return _absolute(os.fspath(source))


def _index_at(folder: Path, model: Model | Path | str | None) -> Index:
    if not is_index(folder):
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise UsageError(f"{folder}: is neither an index nor an empty folder; choose another -o")
        check_writable(folder.resolve().parent, folder)
        model = load_model(model)
        with replacing(folder) as draft:
            save_model(model, draft / MODEL)
            storage.save(draft / VECTORISER, VECTORISER_KIND, Vectoriser.of(model).store())
            Catalogue.create(draft)
        return Index(folder)
    index = Index(folder)
    if model is not None and not _was_made_with(index, model):
        raise UsageError(f"{folder}: was made with another model; leave out --model to add to it, or choose another -o")
    return index


def _was_made_with(index: Index, model: Model | Path | str) -> bool:
    """A name such as `wide` also stands for that model of an earlier release, so that updates go on working."""
    asked, own = load_model(model), index.model
    if isinstance(model, Model) or model_folder(model) not in NAMED.values():
        return index.is_of(asked)
    return (asked.name, len(asked.sounds)) == (own.name, len(own.sounds))


def _reconcile(
    catalogue: Catalogue, files: Sequence[str], places: Sequence[Path], options: AudioOptions
) -> tuple[Changes, dict[str, FileState | None]]:
    """Follow moves and deletions, and give the files that have to be heard.

    A missing recording outside the `places` is kept, since its disk may only be unplugged.
    """
    changes, new = Changes(), dict[str, FileState | None]()
    entries = {entry.path: entry for entry in catalogue.entries()}
    missing: dict[tuple[str, AudioOptions], list[Entry]] = {}
    for gone in (each for each in entries.values() if _is_gone(each.path)):
        missing.setdefault((gone.state.fingerprint, gone.options), []).append(gone)
    for path in files:
        entry, status = entries.get(path), file_status(path)
        if entry and status and (*entry.state[:2], entry.options) == (status.st_size, status.st_mtime_ns, options):
            changes.unchanged.append(path)
        elif (state := _state_of(path)) and (same := missing.get((state.fingerprint, options))):
            catalogue.move(same.pop(), path, state)
            changes.moved.append(path)
        else:
            new[path] = state
            if entry and state and state.fingerprint != entry.state.fingerprint:
                catalogue.remove(path)  # even if it can no longer be heard
    for entry in (entry for same in missing.values() for entry in same):
        if not set(places).isdisjoint(Path(entry.path).parents):
            catalogue.remove(entry.path)
            changes.deleted.append(entry.path)
    catalogue.commit()
    return changes, new


def _is_gone(path: str) -> bool:
    """Not if it only lies behind a broken link or in a folder that cannot be read."""
    try:
        os.lstat(path)
    except OSError as error:
        is_behind_link = any(above.is_symlink() and not above.exists() for above in Path(path).parents)
        return isinstance(error, FileNotFoundError | NotADirectoryError) and not is_behind_link
    return False


def _state_of(path: str) -> FileState | None:
    """None if it cannot be read, which hearing it will report."""
    try:
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            starts = range(0, status.st_size, max(PROBE_BYTES, status.st_size // PROBES))
            probes = b"".join(os.pread(file.fileno(), PROBE_BYTES, start) for start in starts)
    except OSError:
        return None
    return FileState(status.st_size, status.st_mtime_ns, digest(status.st_size, checksum(probes)))


def _hear(
    index: Index,
    catalogue: Catalogue,
    new: dict[str, FileState | None],
    options: AudioOptions,
    runner: Runner,
    changes: Changes,
) -> None:
    listener, recordings = Listener(index.model, index.vectoriser, options), [Recording(path, path) for path in new]
    with ExitStack() as stack:
        scratch = None
        if runner.cmd == "slurm":  # whose jobs leave their results there; others' go straight into the catalogue
            scratch = stack.enter_context(scratch_folder(index.folder / ".resume", digest(__version__, options)))
        work = Work(listener, Heard, listener.rate, options, scratch)
        results, committed = stack.enter_context(closing(run_batch(work, recordings, runner))), time.monotonic()
        waiting: list[tuple[str, FileState, Result[Heard]]] = []

        def store() -> None:
            completed = listener.completed([result.value for *_, result in waiting])
            for (path, state, result), heard in zip(waiting, completed, strict=True):
                catalogue.add(path, state, options, heard, result.timeline)
                changes.heard.append(path)
            catalogue.commit()
            waiting.clear()

        for (path, state), result in zip(new.items(), results, strict=True):
            if isinstance(result, Failure) or state is None:
                log.error("%s", result.message if isinstance(result, Failure) else f"{path}: could not be read")
                changes.failed.append(path)
                continue
            for warning in dict.fromkeys(result.warnings):
                log.warning("%s", warning)
            waiting.append((path, state, result))
            if time.monotonic() - committed > COMMIT_SECONDS or len(waiting) >= MOST_WAITING:
                store()
                committed = time.monotonic()
        store()
