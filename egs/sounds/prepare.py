"""All the sounds of the vocabulary, and the test streams of the ten key effects. --corpus holds the three data sets."""

from collections import defaultdict

from kae.audio import media_files
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips, from_soundtracks
from sounds.clips import UNLABELLED, listed_clips, vocabulary


def prepare(run: Run) -> dict[str, DataSet]:
    for part in ("sounds/vocabulary.tsv", "effects/clips/manifest.tsv", "esc50/meta/esc50.csv"):
        run.in_corpus(part)
    families, classes = defaultdict(list), {"speech": ["Speech"], "music": ["Music"]}
    for row in vocabulary(run.in_corpus()):
        families[row["family"]].append(row["sound"])
        classes[row["sound"]] = row["audioset"].split("; ")
    teacher = {"teacher": str(run.in_corpus("../teacher/yamnet.tflite").resolve()), "teacher_classes": classes}
    run.save_choices({"net": teacher, "reporting": {"families": families}})
    clips, streams = listed_clips(run.in_corpus(), "train"), run.in_corpus("effects/streams/test")
    return {
        "train": from_clips([(path, label, source) for path, label, source in clips if label not in UNLABELLED]),
        "unlabelled": from_clips([(path, "noise", source) for path, label, source in clips if label in UNLABELLED]),
        "test": from_soundtracks(streams, media_files(streams)),
    }
