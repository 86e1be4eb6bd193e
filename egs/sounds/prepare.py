"""All the sounds of the vocabulary, and the test streams of the ten key effects. --corpus holds the three data sets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kae.audio import media_files
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips, from_soundtracks
from sounds.clips import UNLABELLED, audioset_classes, listed_clips, vocabulary


def prepare(run: Run) -> dict[str, DataSet]:
    sets = training_sets(run, listed_clips(checked_corpus(run), "train"))
    streams = run.in_corpus("effects/streams/test")
    return sets | {"test": from_soundtracks(streams, media_files(streams))}


def checked_corpus(run: Run) -> Path:
    for part in ("sounds/vocabulary.tsv", "effects/clips/manifest.tsv", "esc50/meta/esc50.csv"):
        run.in_corpus(part)
    return run.in_corpus()


def training_sets(run: Run, clips: Sequence[tuple[Path, str, str]]) -> dict[str, DataSet]:
    """It also notes the teacher, and the families and captions of the sounds."""
    families, labels = defaultdict[str, list[str]](list), {label for _, label, _ in clips}
    for row in vocabulary(run.in_corpus()):
        families[row["family"]] += labels & {row["sound"]}
    captions = {row["sound"]: row["caption"] for row in vocabulary(run.in_corpus()) if row["sound"] in labels}
    classes = {sound: names for sound, names in audioset_classes(run.in_corpus()).items() if sound in labels}
    teacher = {"teacher": str(run.in_corpus("../teacher/yamnet.tflite").resolve()), "teacher_classes": classes}
    run.save_choices({"net": teacher, "reporting": {"families": families, "captions": captions}})
    return {
        "train": from_clips([(path, label, source) for path, label, source in clips if label not in UNLABELLED]),
        "unlabelled": from_clips([(path, "noise", source) for path, label, source in clips if label in UNLABELLED]),
    }


def with_ambience(train: DataSet, unlabelled: DataSet) -> DataSet:
    """For clips of which none is labelled as plain noise."""
    ambience = [each for each in unlabelled.recordings if "/ambience/" in str(each.audio)]
    return replace(train, recordings=[*train.recordings, *ambience])
