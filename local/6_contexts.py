"""Stage 6: learn contexts from what the held-out detector finds, put them into the model, and score every engine.

Leaves the scores in `ACOUSTIC/contexts`. The frame scores stay in `ACOUSTIC/context_frames` for the next run, since
only stage 2, the teacher's shares and the mixing change them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from kae.arrays import Floats
from kae.augment import mix_soundtrack
from kae.contexts.stretches import FrameScorer
from kae.corpus import Clip, LabelledRecording
from kae.corpus.splits import hold_out
from kae.detection.detector import Detector
from kae.events import Event
from kae.files import digest, remove, replacing, write_text
from kae.jobs.scratch import scratch_folder
from kae.labels import write_labels
from kae.messages import log
from kae.model import load_model, save_model
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, code_digest, result_of, run_stage
from kae.scoring import to_json
from kae.training.conf import Conf
from kae.training.contexts.evaluation import compare
from kae.training.contexts.examples import Decoded, check_labels
from kae.training.contexts.fitting import fit_contexts
from kae.training.sets import LONGEST_MINUTES


def inputs(run: Run) -> Inputs:
    return Inputs(settings=["conf.contexts", "conf.context_mixing"])


def infer(run: Run, scratch: Path) -> Iterator[Path]:
    folder, contexts = run.folder / "contexts", true_contexts(run, "dev")
    if not any(contexts):
        log.info("  There is nothing to do, since the development set has no labelled contexts.")
        remove(folder)
        return
    heldout = load_model(run.folder / "heldout")
    check_labels(heldout, run.conf.contexts, contexts)

    settings = run.conf.context_mixing, run.conf.reporting.teacher_shares
    key = digest(result_of(run, 2), settings, code_digest(["scorers", "detection", "contexts/engines"]))
    with scratch_folder(run.folder / "context_frames", key, keep=True) as kept, replacing(folder) as draft:
        decoded = [*decode_set(run, "dev", "heldout", kept), *decode_further_soundtracks(run, kept)]
        trained = fit_contexts(heldout, decoded, run.conf.contexts, run.jobs)
        model, text = replace(load_model(run.folder / "model"), contexts=trained.model.store()), trained.text()
        save_model(model, run.folder / "model", force=True)

        if any(true_contexts(run, "test")):
            comparison, found = compare(Detector(model), decode_set(run, "test", "model", kept), run.jobs)
            write_labels(draft / "contexts.tsv", found)
            write_text(draft / "score.json", to_json(comparison))
            text += f"\nThe test set\n\n{comparison.text()}"
        write_text(draft / "score.txt", text)
    yield from (run.folder / "model", folder)


def true_contexts(run: Run, name: str) -> list[Sequence[Event]]:
    return [each.contexts or () for each in run.sets[name]().recordings] if run.has(name) else []


class PlannedMix(NamedTuple):
    """A further soundtrack like the development set's, from the same held-out sources."""

    half: int  # of those sources, so that cross-validation does not reward an engine for knowing them
    quiet: bool  # whether it has backgrounds alone
    seconds: float
    number: int


class Annotations(NamedTuple):
    """What is kept beside a recording's frames. The labels are those of a soundtrack, whose audio is not kept."""

    duration: float
    events: Sequence[Event] = ()
    contexts: Sequence[Event] = ()


def decode_set(run: Run, name: str, model: str, kept: Path) -> list[Decoded]:
    pieces = {kept / name / each.name: each for each in run.sets[name]().recordings}
    run.runner.map_once(partial(score_recording, Detector(run.folder / model)), pieces, f"scoring {name}")
    scorer = FrameScorer(Detector(run.folder / model), with_frames=True)
    return [Decoded(each, scorer.whole(rows, annotations.duration)) for each, rows, annotations in restored(pieces)]


def decode_further_soundtracks(run: Run, kept: Path) -> list[Decoded]:
    further, pieces = run.conf.context_mixing, dict[Path, PlannedMix]()
    for quiet, minutes in ((False, further.minutes), (True, further.quiet_minutes)):
        count = 2 * math.ceil(minutes / LONGEST_MINUTES / 2) if run.conf.development.scenes else 0
        for number in range(count):
            pieces[kept / "mixed" / str(len(pieces))] = PlannedMix(number % 2, quiet, 60 * minutes / count, number)
    if not all(piece.exists() for piece in pieces):
        detector = Detector(run.folder / "heldout")
        halves = hold_out(held_out_clips(run, detector.rate), 0.5, run.conf.development.seed + 1)
        run.runner.map_once(partial(score_mix, detector, run.conf, halves), pieces, "scoring further soundtracks")
    scorer, decoded = FrameScorer(Detector(run.folder / "heldout"), with_frames=True), []
    for mix, rows, annotations in restored(pieces):
        truth = LabelledRecording("", "", annotations.events, "", contexts=annotations.contexts)
        decoded.append(Decoded(truth, scorer.whole(rows, annotations.duration), mix.half))
    return decoded


def held_out_clips(run: Run, rate: int) -> list[Clip]:
    train, fitted = run.sets["train"](), {(each.recording.name, each.event) for each in run.sets["fit"]().examples}
    return list(
        train.only(each for each in train.examples if (each.recording.name, each.event) not in fitted).clips(rate)
    )


def score_recording(detector: Detector, recording: LabelledRecording, piece: Path) -> None:
    rows, duration = FrameScorer(detector, with_frames=True).score(str(recording.audio))
    save_scores(piece, rows, Annotations(duration))


def score_mix(detector: Detector, conf: Conf, halves: Sequence[Sequence[Clip]], mix: PlannedMix, piece: Path) -> None:
    dev, backgrounds = conf.development, conf.sounds.backgrounds
    clips = [clip for clip in halves[mix.half] if clip.label in backgrounds or not mix.quiet]
    rng = np.random.default_rng([dev.seed, mix.quiet, mix.number])
    settings = replace(dev.mix, speed=conf.context_mixing.speed)
    mixed = mix_soundtrack(clips, backgrounds, detector.rate, mix.seconds, rng, settings, dev.scenes)
    rows, duration = FrameScorer(detector, with_frames=True).score(mixed.samples, detector.rate)
    save_scores(piece, rows, Annotations(duration, mixed.events, mixed.contexts))


def save_scores(piece: Path, rows: Floats, annotations: Annotations) -> None:
    piece.mkdir()
    np.save(piece / "rows.npy", rows)
    (piece / "annotations.json").write_bytes(msgspec.json.encode(annotations))


def restored[T](pieces: Mapping[Path, T]) -> Iterator[tuple[T, Floats, Annotations]]:
    for piece, task in pieces.items():
        # As a plain tuple, since msgspec would leave something on this script's class that Slurm's jobs cannot carry.
        fields = msgspec.json.decode(
            (piece / "annotations.json").read_bytes(), type=tuple[float, list[Event], list[Event]]
        )
        yield task, np.load(piece / "rows.npy"), Annotations(*fields)


def show(run: Run) -> None:
    if (path := run.folder / "contexts/score.txt").is_file():
        print(path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(6, "infer contexts", [0, 1, 2, 3], inputs, infer, show)
