"""Says which sounds are worth reporting, and with what bias, for `[reporting]`. It needs stage 2 of this recipe."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kae.arrays import Bools, Floats
from kae.audio import read_audio
from kae.corpus.kaldi import read_data_set
from kae.detection.decoder import Decoder
from kae.detection.detector import Detector
from kae.model import Model, load_model
from kae.scoring import table_text
from kae.training.tuning import with_bias
from sounds.clips import read_rows
from sounds.evaluate import JUDGED_IN_THE_WILD, RATE, precision_recall_f1

SHIFTS = np.arange(-2, 4.1, 0.5)
LEAST_PRECISION, LEAST_RECALL = 0.7, 0.4
FOLDS, DEALS = 5, 20


def said_by_shift(model: Model, clips: Sequence[Floats]) -> dict[str, Bools]:
    """For each effect, whether it gets an event, as [shift of the effects' bias, clip]."""
    scores, found = list(map(Detector(model).score, clips)), []
    for shift in SHIFTS:
        decoder = Decoder(with_bias(model, model.effects, shift), labels=model.effects)
        found.append([{event.label for event in decoder.decode(own)} for own in scores])
    return {name: np.array([[name in said for said in row] for row in found]) for name in model.effects}


def ratios_by_shift(said: Bools, present: Bools) -> Floats:
    return np.array([precision_recall_f1(row, present.tolist()) for row in said.tolist()])


def best_shift(said: Bools, present: Bools) -> int:
    """By the F1 of each shift and its neighbours, since a single one may be lucky."""
    return int(np.convolve(ratios_by_shift(said, present)[:, 2], [1, 2, 1], "same").argmax())


def on_held_out_sources(work: Path) -> None:
    fitted = {each.name for each in read_data_set(work / "data/fit").recordings}
    held = [each for each in read_data_set(work / "data/train").recordings if each.name not in fitted]
    labels = np.array([each.events[0].label for each in held])
    said = said_by_shift(load_model(work / "net/trained/heldout"), [read_audio(each.audio, RATE) for each in held])
    rows = [["held-out sound", "clips", "bias", "precision", "recall", "is good enough"]]
    for name, own in said.items():
        ratios = ratios_by_shift(own, labels == name)
        is_good = (ratios[:, 0] >= LEAST_PRECISION) & (ratios[:, 1] >= LEAST_RECALL)
        best = (ratios[:, 2] + is_good - 1e-3 * np.abs(SHIFTS)).argmax()
        figures = (f"{ratio:.2f}" for ratio in ratios[best, :2])
        rows.append(
            [name, str((labels == name).sum()), f"{SHIFTS[best]:+g}", *figures, "yes" if is_good[best] else "no"]
        )
    print(table_text(rows))


def cross_validated_f1(said: Bools, present: Bools, seed: int) -> float:
    folds, answers = np.random.default_rng(seed).permutation(len(present)) % FOLDS, np.zeros(len(present), bool)
    for held in (folds == fold for fold in range(FOLDS)):
        answers[held] = said[best_shift(said[:, ~held], present[~held]), held]
    return precision_recall_f1(answers.tolist(), present.tolist())[2]


def on_real_clips(work: Path, listed: Sequence[Mapping[str, str]], folder: Path) -> None:
    model = load_model(work / "net/trained/model")
    said = said_by_shift(model, [read_audio(folder / f"{row['clip']}.flac", RATE) for row in listed])
    rows, figures = [["real clips of", "bias", "F1 without", "F1 with it", "cross-validated"]], []
    for name in JUDGED_IN_THE_WILD:
        present, absent = (np.array([name in row[side].split() for row in listed]) for side in ("present", "absent"))
        own, present = said[name][:, present | absent], present[present | absent]
        best, f1 = best_shift(own, present), ratios_by_shift(own, present)[:, 2]
        crossed = np.mean([cross_validated_f1(own, present, seed) for seed in range(DEALS)])
        figures.append((f1[SHIFTS == 0][0], f1[best], crossed))
        rows.append([name, f"{SHIFTS[best]:+g}", *(f"{figure:.3f}" for figure in figures[-1])])
    print(table_text([*rows, ["mean", "", *(f"{figure:.3f}" for figure in np.mean(figures, 0))]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds wild")
    parser.add_argument("work", type=Path, help="the recipe's work folder")
    parser.add_argument("--wild", type=Path, help="the folder into which the real clips were gathered")
    args = parser.parse_args()
    on_held_out_sources(args.work)
    if args.wild:
        on_real_clips(args.work, read_rows(args.corpus / "wild/dev.tsv"), args.wild)


if __name__ == "__main__":
    main()
