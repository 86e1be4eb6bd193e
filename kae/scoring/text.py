"""Scores as plain text and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from operator import call
from typing import Any

from kae.labels.base import one_line
from kae.scoring.curves import ClassCurve, PosteriorScores
from kae.scoring.evaluation import Confusion, Evaluation, ScoreSettings, Shifts
from kae.scoring.measures import Differences, Interval, Measure, Scores

NOTHING = "(nothing)"
_WIDEST_MATRIX = 20  # classes
_LISTED_CONFUSIONS = 20


def to_json(result: Any) -> str:
    """Any result of this package."""
    return _json(asdict(result))


def report_json(events: Evaluation | None, posteriors: PosteriorScores | None) -> str:
    return _json((asdict(events) if events else {}) | ({"posteriors": asdict(posteriors)} if posteriors else {}))


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def table_text(rows: Sequence[Sequence[str]]) -> str:
    """Align a table: the first column to the left, and the others to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    justify = [str.ljust, *[str.rjust] * (len(widths) - 1)]
    lines = ("  ".join(map(call, justify, row, widths, strict=True)).rstrip() for row in cells)
    return "".join(f"{line}\n" for line in lines)


def titles(settings: ScoreSettings) -> dict[str, str]:
    return {
        "frame": f"Frames of {settings.frame * 1000:g} ms",
        "segment": f"Segments of {settings.segment:g} s",
        "event": f"Events within {settings.collar:g} s, or {settings.length_share:.0%} of the length for the offset",
    }


def named_rows(result: Scores | Differences) -> list[tuple[str, Any]]:
    return [*result.classes.items(), ("macro average", result.macro), ("overall", result.overall)]


def bin_names(shifts: Shifts) -> list[str]:
    return [f"{low:g}-{high:g}" for low, high in pairwise(shifts.edges)] + [f"{shifts.edges[-1]:g}+"]


def measures_text(measures: Sequence[tuple[str, Measure]]) -> str:
    rows = [["", "precision", "recall", "F1", "95% interval", "error rate", "reference", "detected"]]
    for name, measure in measures:
        ratios = map(_number, (measure.precision, measure.recall, measure.f1))
        sizes = str(measure.reference), str(measure.detected)
        rows.append([name, *ratios, _interval(measure.intervals.get("f1")), _number(measure.error_rate), *sizes])
    return table_text(rows)


def scores_text(scores: Scores) -> str:
    return measures_text(named_rows(scores))


def evaluation_text(result: Evaluation) -> str:
    parts = [f"{title}\n{scores_text(getattr(result, kind))}" for kind, title in titles(result.settings).items()]
    parts += [_confusion_text(result.confusion), _shifts_text(result.boundary_shifts)]
    for kind, differences in (result.comparison or {}).items():
        parts.append(f"Against the other system, by {kind}\n{_differences_text(differences)}")
    notes = [f"Note: {one_line(note)}\n" for note in result.coverage.notes()]
    if result.settings.resamples:
        notes.insert(0, f"The intervals are of F1, from {result.settings.resamples} resamples of {result.resampled}.\n")
    return "\n".join([*parts, "".join(notes)])


def posteriors_text(result: PosteriorScores) -> str:
    rows = [["", "PSDS 1", "PSDS 2", "average precision"]]
    named: list[tuple[str, ClassCurve | PosteriorScores]] = [*result.classes.items(), ("overall", result)]
    for name, row in named:
        rows.append([name, *map(_number, (row.psds1, row.psds2, row.average_precision))])
    notes = "".join(f"Note: {one_line(note)}\n" for note in result.notes)
    title = f"Posteriors at every threshold, with precision by segments of {result.segment:g} s"
    return f"{title}\n{table_text(rows)}{notes}"


def report_text(events: Evaluation | None, posteriors: PosteriorScores | None) -> str:
    parts = evaluation_text(events) if events else "", posteriors_text(posteriors) if posteriors else ""
    return "\n".join(filter(None, parts))


def all_notes(events: Evaluation | None, posteriors: PosteriorScores | None) -> list[str]:
    return list(
        dict.fromkeys([*(events.coverage.notes() if events else ()), *(posteriors.notes if posteriors else ())])
    )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _interval(interval: Interval | None) -> str:
    return "-" if interval is None else f"{interval[0]:.3f} to {interval[1]:.3f}"


def largest_confusions(confusion: Confusion) -> list[tuple[str, str, float]]:
    """For a matrix that is too large to show; empty for one that is not."""
    if len(confusion.labels) <= _WIDEST_MATRIX:
        return []
    names = [*confusion.labels, NOTHING]
    cells = [
        (true, found, seconds)
        for true, row in zip(names, confusion.seconds, strict=True)
        for found, seconds in zip(names, row, strict=True)
        if true != found
    ]
    return sorted(cells, key=lambda cell: -cell[2])[:_LISTED_CONFUSIONS]


def _confusion_text(confusion: Confusion) -> str:
    if largest := largest_confusions(confusion):
        rows = [[true, found, f"{seconds:.1f}"] for true, found, seconds in largest if seconds]
        return "The largest confusions\n" + table_text([["true", "detected", "seconds"], *rows])
    names = [f"{number} {label}" for number, label in enumerate(confusion.labels, 1)] + [NOTHING]
    rows = [["", *map(str, range(1, len(names))), NOTHING]]
    for name, row in zip(names, confusion.seconds, strict=True):
        rows.append([name, *(f"{seconds:.1f}" if seconds else "." for seconds in row)])
    return "Confusion in seconds: true labels down, detected labels across\n" + table_text(rows)


def _shifts_text(shifts: Shifts) -> str:
    rows = [
        ["seconds", *bin_names(shifts)],
        ["onsets", *map(str, shifts.onsets)],
        ["offsets", *map(str, shifts.offsets)],
    ]
    shares = f"{shifts.share_under(0.3):.1%} under 0.3 s, {shifts.share_under(1.0):.1%} under 1 s"
    return f"Boundary shifts: {shares}\n{table_text(rows)}"


def _differences_text(differences: Differences) -> str:
    rows = [["", "F1", "other F1", "difference", "95% interval", "p"]]
    for name, row in named_rows(differences):
        figures = _number(row.f1), _number(row.other_f1), f"{row.difference:+.3f}"
        rows.append([name, *figures, _interval(row.interval), _number(row.p_value)])
    return table_text(rows)
