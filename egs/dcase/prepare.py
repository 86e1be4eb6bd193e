"""DESED's layout: the tables under `metadata/SPLIT` label the clips under `audio/SPLIT`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kae.audio import media_files
from kae.corpus import LabelledRecording
from kae.corpus.layouts import Faults
from kae.corpus.reading import checked_data
from kae.errors import KaeError
from kae.labels import match_recordings, read_labels
from kae.labels.delimited import find_table, plain_title
from kae.labels.file import read_text
from kae.messages import listed, log
from kae.recipe.automatic import with_chosen_settings
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.training.choices import named_backgrounds
from kae.training.sets import with_ids


def prepare(run: Run) -> dict[str, DataSet]:
    train, test = training_clips(run), clips_to_test(run)
    return {"train": with_chosen_settings(run, train), "test": with_ids(test)}


def training_clips(run: Run) -> DataSet:
    found, backgrounds = labelled_clips(run, "train", tables_of(run, "train")), named_backgrounds(run.given)
    data = checked_data(found, run.in_corpus("audio/train"), Faults(skip=True), backgrounds, runner=run.runner)
    # A sound that fills its ten seconds is still part of a scene, and is not to be mixed into new ones.
    return replace(data, recordings=[replace(each, is_clip=False) for each in data.recordings])


def clips_to_test(run: Run) -> DataSet:
    """The synthetic sets, which lie in subfolders, serve only where there is no real one."""
    has_eval = all((run.in_corpus() / part / "eval").is_dir() for part in ("metadata", "audio"))
    split = "eval" if has_eval else "validation"
    tables = tables_of(run, split)
    tables = [table for table in tables if table.parent == run.in_corpus(f"metadata/{split}")] or tables
    log.info("  testing on %s", ", ".join(map(str, tables)))
    found = labelled_clips(run, split, tables)
    return checked_data(found, run.in_corpus(f"audio/{split}"), Faults(), runner=run.runner, keep_silent=True)


def tables_of(run: Run, split: str) -> list[Path]:
    """Those with times. The others list weak labels, unlabelled clips or durations."""
    folder, tables = run.in_corpus(f"metadata/{split}"), []
    for path in sorted(folder.rglob("[!.]*.tsv")):
        if find_table(read_text(path), path, lambda cells: "onset" in map(plain_title, cells)):
            tables.append(path)
        else:
            log.info("  %s: passed over, since it has no column 'onset'", path)
    if not tables:
        raise KaeError(f"{folder}: has no .tsv table with the columns filename, onset, offset and event_label")
    return tables


def labelled_clips(run: Run, split: str, tables: Sequence[Path]) -> list[LabelledRecording]:
    """A clip that several tables label, as those of the validation set do, counts once."""
    clips: dict[str, LabelledRecording] = {}
    for table in tables:
        labels, folder = read_labels(table), audio_folder(run, split, table)
        files = match_recordings(labels, media_files(folder))
        if missing := [name for name in labels if name not in files]:
            cause = f"missing from {folder}, or not alone in their name"
            log.warning(
                "%s: left out %d of %d clips as %s: %s", table, len(missing), len(labels), cause, listed(missing, 3)
            )
        for name, file in files.items():
            clips.setdefault(file, LabelledRecording(file, Path(file), labels[name], file))
    if not clips:
        raise KaeError(f"{run.in_corpus(f'audio/{split}')}: has none of the clips that metadata/{split} labels")
    return [clips[file] for file in sorted(clips)]


def audio_folder(run: Run, split: str, table: Path) -> Path:
    """The deepest that goes by the table's own path, since every synthetic set numbers its clips from 0."""
    inner = table.relative_to(run.in_corpus(f"metadata/{split}")).with_suffix("")
    top = run.in_corpus(f"audio/{split}")
    return next(top / part for part in (inner, *inner.parents) if (top / part).is_dir())
