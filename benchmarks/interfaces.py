"""Each feature through the command, the Python API and the recipe, on small and large inputs."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kae
from benchmarks.inputs import CLIP_SECONDS, RATE, Inputs
from benchmarks.timing import KAE, ROOT, all_cores, run, show, time_call, time_command
from kae.audio import media_files, read_audio, write_audio
from kae.files import remove


def analysing(inputs: Inputs) -> None:
    """The command has every core and starts anew each time; the API is called on a file at a time, once loaded."""
    classifier = inputs.work / "classifier"
    if not classifier.exists():
        run([KAE, "train", inputs.corpus / "office/clips/train", "-o", classifier, "--classifier", "ebw-svm"])
    sources = {"5 s": inputs.recording(CLIP_SECONDS), "an hour": inputs.hour, "2,000 files": inputs.clips}
    features: dict[str, tuple[list[str | Path], Callable[[str], object]]] = {
        "detect": (["detect"], kae.Detector().detect),
        "detect, mixtures": (["detect", "--model", inputs.paper_folder], kae.Detector(inputs.paper_folder).detect),
        "contexts": (["contexts"], kae.ContextFinder().detect),
        "segment": (["segment"], kae.Segmenter().segment),
        "classify": (["classify", "--model", classifier], kae.load_classifier(classifier).classify),
    }
    rows = [["All cores", *(f"{interface}: {name}" for interface in ("command", "API") for name in sources)]]
    for name, (words, function) in features.items():
        commands = [str(time_command([KAE, *words, source], all_cores())) for source in sources.values()]
        calls = [f"{time_call(partial(_call_on_each, function, source)):.3f} s" for source in sources.values()]
        rows.append([name, *commands, *calls])
    show(rows)
    starts = {"python": [sys.executable, "-c", ""], "kae --help": [KAE, "--help"]}
    starts["kae detect on 10 s"] = [KAE, "detect", str(inputs.recording(10))]
    show([["Starting", ""], *([name, time_command(command, all_cores())] for name, command in starts.items())])


def many_files(inputs: Inputs) -> None:
    """Each side is a whole process, with its imports."""
    script = [sys.executable, "-c", "import sys, kae; kae.detect_files(sys.argv[1])", str(inputs.clips)]
    command, api = (time_command(words, all_cores()) for words in ([KAE, "detect", str(inputs.clips)], script))
    ratio = api.over(command)
    show([["All cores", "kae detect", "kae.detect_files", "ratio"], ["2,000 files of 5 s", command, api, ratio]])


def short_clip(inputs: Inputs) -> None:
    """The clip has effects in it, so that there is a context to infer."""
    clip = inputs.work / "scene.wav"
    start = max(0, kae.ContextFinder().detect(inputs.recording(600))[0].onset - 2)
    write_audio(clip, read_audio(inputs.recording(600), RATE, start, start + 20), RATE)
    detect, contexts = (time_command([KAE, word, clip]) for word in ("detect", "contexts"))
    ratio = contexts.over(detect)
    show([["One core", "kae detect", "kae contexts", "ratio"], ["20 s", detect, contexts, ratio]])


def _call_on_each(function: Callable[[str], object], source: Path) -> None:
    for path in media_files(source) if source.is_dir() else [source]:
        function(str(path))


def learning(inputs: Inputs) -> None:
    corpus, output = inputs.corpus, inputs.work / "learnt"
    dogs = sorted((corpus / "esc50/audio").glob("[123]-*-0.ogg"))[:20]
    commands: dict[str, list[str | Path]] = {
        "kae train, 20 short clips": ["train", corpus / "household/clips"],
        "kae train, 10 minutes of recordings": ["train", corpus / "office/streams/train"],
        "kae train --classifier, 132 clips": ["train", corpus / "office/clips/train", "--classifier"],
        "kae add, 20 clips": ["add", "dog", *dogs],
        "kae remove": ["remove", "siren"],
    }
    rows = [["All cores", "command"]]
    show(
        rows
        + [[name, str(time_command([KAE, *words, "-o", output], all_cores(), 1))] for name, words in commands.items()]
    )


def recipes(inputs: Inputs) -> None:
    rows = [["run.sh, all cores", *(f"stage {number}" for number in range(7)), "whole"]]
    for name, corpus in (("demo", ""), ("effects", str(inputs.corpus / "effects"))):
        work = inputs.work / f"recipe-{name}"
        remove(work)
        cost = time_command([ROOT / "run.sh", "--egs", name, "--corpus", corpus, "--work", work], all_cores(), 1)
        logs = "".join(path.read_text(encoding="utf-8") for path in sorted(work.glob("log/stage*.log")))
        rows.append([name, *re.findall(r"Stage \d took (.+ s)", logs), str(cost)])
    show(rows)
