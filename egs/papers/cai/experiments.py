"""One function per experiment. Each writes its plots into a folder and gives its tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from kae.arrays import Floats
from kae.audio import read_audio
from kae.detection.detector import Detector
from kae.files import replacing
from kae.labels import Labels
from kae.model import Model, load_model
from kae.scorers import GmmScorer
from kae.scoring import Measure, evaluation_text, frame_scores, score, table_text
from kae.scoring.text import bin_names
from kae.search.grammar import Grammar
from kae.search.sounds import by_column
from kae.training.contexts.evaluation import compare
from kae.training.contexts.examples import decode_all
from kae.training.tuning import ScoredSet
from papers.cai.baselines import best_by_frame, best_by_window, window_scores
from papers.cai.systems import SIZES, SYSTEMS, Systems

DRAWS = 20
WINDOW_BIASES = np.arange(-3, 3.1, 0.25)


def main_comparison(systems: Systems, plots: Path) -> Iterator[str]:
    found = {name: _detections(systems, name) for name in SYSTEMS}
    found["C on 1 s windows"] = _on_windows(systems)
    found["the recipe's mixtures"] = _detections_of(systems, load_model(systems.run.folder / "model"))[0]
    network = _network(systems)
    found["E"], test = _detections_of(systems, network)
    found["E without Effect Groups"] = test.detect(replace(network, grammar=Grammar()))
    found["E frame by frame"] = {key: best_by_frame(network, scores) for key, scores in test.scores.items()}
    effects = sorted({event.label for events in test.reference.values() for event in events})
    results = {name: score(test.reference, detected, labels=effects) for name, detected in found.items()}
    rows = [["system", "precision", "recall", "F1", "event F1"]]
    rows += [[name, *_with_intervals(r.frame.macro), f"{r.event.macro.f1:.3f}"] for name, r in results.items()]
    yield f"Macro averages over frames, with 95% intervals\n\n{table_text(rows)}"

    rows = [["step", "precision", "recall", "F1", "95% interval", "p"]]
    steps = [("A", "B"), ("B", "C"), ("C", "D"), ("C on 1 s windows", "C"), ("C", "the recipe's mixtures"), ("C", "E")]
    for old, new in [*steps, ("E frame by frame", "E"), ("E without Effect Groups", "E")]:
        before, after = results[old].frame.macro, results[new].frame.macro
        paired = (score(test.reference, found[new], labels=effects, other=found[old]).comparison or {})["frame"].macro
        changes = (after.precision - before.precision, after.recall - before.recall, paired.difference)
        interval = "{:+.3f} to {:+.3f}".format(*paired.interval or (np.nan, np.nan))
        rows.append([f"{old} -> {new}", *(f"{change:+.3f}" for change in changes), interval, f"{paired.p_value:.3f}"])
    yield f"Paired differences\n\n{table_text(rows)}"
    yield from (f"System {name}\n\n{evaluation_text(results[name])}" for name in ("C", "E"))

    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for offset, name in ((-0.2, "C"), (0.2, "E")):
        shifts = results[name].boundary_shifts
        counts = np.add(shifts.onsets, shifts.offsets)
        axes.bar(np.arange(len(counts)) + offset, counts / max(1, int(counts.sum())), 0.4, label=name)
    axes.set_xticks(range(len(counts)), bin_names(shifts))
    axes.set(xlabel="shift of a boundary, seconds", ylabel="share")
    _save(figure, plots / "boundaries.png")


def mixture_sizes(systems: Systems, plots: Path) -> Iterator[str]:
    reference = systems.reference("test")
    f1 = {name: [score(reference, _detections(systems, name, size)).frame.macro for size in SIZES] for name in SYSTEMS}
    rows = [["Gaussians", *SYSTEMS]]
    rows += [
        [str(size), *(_with_intervals(f1[name][index])[2] for name in SYSTEMS)] for index, size in enumerate(SIZES)
    ]
    yield f"F1 by Gaussians per background state, each system as tuned at its usual size\n\n{table_text(rows)}"
    curves = {name: [measure.f1 for measure in measures] for name, measures in f1.items()}
    _plot_curves(curves, SIZES, "Gaussians per background state", "frame macro F1", plots / "sizes.png")


def effect_counts(systems: Systems, plots: Path) -> Iterator[str]:
    """The effects that are not drawn stay in the audio, where they count as background."""
    counts, rng = range(1, len(systems.effects) + 1), np.random.default_rng(0)
    draws = [
        [tuple(sorted(rng.choice(systems.effects, count, replace=False))) for _ in range(DRAWS)] for count in counts
    ]
    curves, columns = {}, []
    for name in ("C", "D"):
        model, test = systems.tested(name)
        distinct = {chosen for row in draws for chosen in row}
        measures = {chosen: _with_only(systems, model, test, chosen, SYSTEMS[name].transitions) for chosen in distinct}
        for ratio in ("precision", "recall"):
            values = np.array([[getattr(measures[chosen], ratio) for chosen in row] for row in draws])
            curves[f"{name} {ratio}"] = values.mean(1).tolist()
            margins = 1.96 * values.std(1, ddof=1) / np.sqrt(DRAWS)
            columns.append([f"{mean:.3f} ± {margin:.3f}" for mean, margin in zip(values.mean(1), margins, strict=True)])
    rows = [["effects", *curves], *([str(count), *row] for count, *row in zip(counts, *columns, strict=True))]
    yield f"Effects drawn at random: the mean of {DRAWS} draws, and its 95% margin\n\n{table_text(rows)}"
    _plot_curves(curves, counts, "effects in the model", "macro average over frames", plots / "effects.png")


def context_engines(systems: Systems, plots: Path) -> Iterator[str]:
    test = systems.run.sets["test"]()
    for name, folder in (
        ("the recipe's mixtures", systems.run.folder / "model"),
        ("E", network_folder(systems.run.work)),
    ):
        detector = Detector(folder)
        if detector.model.contexts:
            decoded = decode_all(detector, test.recordings, systems.run.runner)
            yield f"Context engines on {name}\n\n{compare(detector, decoded)[0].text()}"


EXPERIMENTS = (main_comparison, mixture_sizes, effect_counts, context_engines)


def network_folder(work: Path) -> Path | None:
    """System E is this work folder's network if it has one, and else the shipped model."""
    return work / "net/model" if (work / "net/model").is_dir() else None


def _network(systems: Systems) -> Model:
    return load_model(network_folder(systems.run.work))


def _detections(systems: Systems, name: str, *size: int) -> Labels:
    model, test = systems.tested(name, *size)
    return test.detect(model)


def _detections_of(systems: Systems, model: Model) -> tuple[Labels, ScoredSet]:
    recordings, detector = systems.run.sets["test"]().recordings, Detector(model)
    scores = {each.name: detector.score(read_audio(each.audio, model.scorer.rate)) for each in recordings}
    test = ScoredSet(scores, systems.reference("test"))
    return test.detect(model), test


def _on_windows(systems: Systems) -> Labels:
    """Its one setting is tuned on the development set, as the search's are."""

    def detect(model: Model, means: Mapping[str, tuple[Floats, float]], bias: float) -> Labels:
        return {key: best_by_window(model, *windows, bias) for key, windows in means.items()}

    (heldout, dev), (model, test) = systems.untuned("C", "fit", "dev"), systems.tested("C")
    means = {key: window_scores(heldout, scores) for key, scores in dev.scores.items()}
    bias = max(WINDOW_BIASES, key=lambda bias: frame_scores(dev.reference, detect(heldout, means, bias)).macro.f1)
    return detect(model, {key: window_scores(model, scores) for key, scores in test.scores.items()}, bias)


def _with_only(
    systems: Systems, model: Model, test: ScoredSet, effects: Sequence[str], transitions: Literal["groups", "counted"]
) -> Measure:
    assert isinstance(model.scorer, GmmScorer)
    sounds = tuple(sound for sound in model.sounds if sound.background or sound.name in effects)
    kept = by_column(model.sounds, [sound in sounds for sound in model.sounds])
    smaller = replace(model, scorer=model.scorer.only(kept), sounds=sounds, grammar=Grammar())
    smaller = systems.joined(smaller, transitions)
    scores = {key: own.compress(kept, axis=1) for key, own in test.scores.items()}
    return frame_scores(
        test.reference, replace(test, scores=scores).detect(smaller), labels=effects, allow_absent=True
    ).macro


def _with_intervals(measure: Measure) -> list[str]:
    ratios = ("precision", "recall", "f1")
    return ["{:.3f} ({:.3f} to {:.3f})".format(getattr(measure, name), *measure.intervals[name]) for name in ratios]


def _plot_curves(curves: Mapping[str, Sequence[float]], ticks: Sequence[int], x: str, y: str, path: Path) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, values in curves.items():
        axes.plot(list(map(str, ticks)), values, marker="o", label=name)
    axes.set(xlabel=x, ylabel=y)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    figure.legend(loc="outside right upper")
    with replacing(path) as draft:
        figure.savefig(draft)
