"""Measures `kae add`: how well each of seven ESC-50 sounds is found once added, and what the ten effects lose."""

import argparse
import csv
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from kae.audio import media_files, read_audio
from kae.detection.decoder import Decoder
from kae.encoders import Encoding
from kae.labels import Labels, read_labels
from kae.model import Model, load_model
from kae.scorers import EncoderScorer, ExtendedScorer
from kae.scoring import frame_scores, table_text
from kae.training.editing import add_sound, editable_scorer

KINDS = {
    "known already": ("dog", "cat"),
    "among the training noise": ("hand_saw", "can_opening", "water_drops", "brushing_teeth", "mouse_click"),
}


def encode(model: Model, paths: Iterable[Path]) -> dict[str, Encoding]:
    """The encoder is frozen, so it needs to hear each file only once."""
    assert isinstance(model.scorer, EncoderScorer)
    return {path.name: model.scorer.encoder.encode(read_audio(path, model.scorer.rate)) for path in paths}


def detect(model: Model, encodings: Mapping[str, Encoding]) -> Labels:
    scorer, decoder = editable_scorer(model), Decoder(model)
    assert isinstance(scorer, ExtendedScorer)
    return {name: decoder.decode(scorer.scores_from(encoding)) for name, encoding in encodings.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds esc50 and effects")
    parser.add_argument("--model", type=Path, help="a network (default: the shipped one)")
    parser.add_argument(
        "--tuning", action="store_true", help="add from folds 1 and 2; test on fold 3 and train streams"
    )
    args = parser.parse_args()
    fold, streams = (3, "train") if args.tuning else (4, "test")
    model, audio, streams = (
        load_model(args.model),
        args.corpus / "esc50/audio",
        args.corpus / "effects/streams" / streams,
    )
    with (args.corpus / "esc50/meta/esc50.csv").open(encoding="utf-8", newline="") as file:
        clips = list(csv.DictReader(file))
    tested = {clip["filename"]: clip["category"] for clip in clips if int(clip["fold"]) == fold}
    encoded_clips = encode(model, (audio / name for name in tested))
    encoded_streams, reference = encode(model, map(Path, media_files(streams))), read_labels(streams / "events.tsv")

    key = {event.label for events in reference.values() for event in events}

    def effects_f1(tried: Model) -> float:
        return frame_scores(reference, detect(tried, encoded_streams), labels=key).macro.f1

    before, results = effects_f1(model), {}
    for sound in (sound for sounds in KINDS.values() for sound in sounds):
        own = [audio / clip["filename"] for clip in clips if clip["category"] == sound and int(clip["fold"]) < fold]
        started = time.process_time()
        added = add_sound(model, sound, own)
        seconds = time.process_time() - started
        found = np.array([any(e.label == sound for e in events) for events in detect(added, encoded_clips).values()])
        is_own = np.array(list(tested.values())) == sound
        results[sound] = (found[is_own].mean(), found[~is_own].mean(), effects_f1(added) - before, seconds)
    groups = {f"mean, {kind}": list(sounds) for kind, sounds in KINDS.items()} | {"mean": list(results)}
    results |= {name: tuple(np.mean([results[s] for s in sounds], 0)) for name, sounds in groups.items()}
    rows = [["sound", "found in its clips", "in others' clips", "change of the effects' F1", "CPU seconds to add"]]
    for name, (hits, alarms, change, seconds) in results.items():
        rows.append([name, f"{hits:.1%}", f"{alarms:.1%}", f"{change:+.3f}", f"{seconds:.1f}"])
    print(f"Fold {fold}; the ten effects' frame macro F1 before any addition is {before:.3f}\n\n{table_text(rows)}")


if __name__ == "__main__":
    main()
