"""`kae score`: compare detected events, or posteriors, with a reference."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kae import scoring
from kae.cli.options import add_force_argument, check_output, label_list
from kae.errors import KaeError, UsageError
from kae.labels import Labels, match_recordings, read_labels, read_regions
from kae.labels.folders import CONTEXTS
from kae.labels.posteriors import is_posteriors, read_posteriors
from kae.messages import log
from kae.outputs import write_output
from kae.scoring.alignment import align
from kae.scoring.evaluation import Coverage
from kae.scoring.rules import BOUNDARY_TOLERANCE
from kae.scoring.text import all_notes, measures_text

_PAGES = (".html", ".htm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reference",
        type=Path,
        metavar="REFERENCE",
        help="a label file in any format, a folder, or a Kaldi data directory",
    )
    parser.add_argument("detected", type=Path, nargs="?", metavar="DETECTED", help="likewise, or a folder of scores")
    parser.add_argument(
        "--scores", type=Path, metavar="DIR", help="tables of posteriors, for PSDS and average precision"
    )
    parser.add_argument("--regions", type=Path, metavar="FILE", help="score only inside these spans")
    parser.add_argument("--labels", type=label_list, metavar="A,B", help="score only these classes")
    parser.add_argument("--compare", type=Path, metavar="OTHER", help="test the difference from another system")
    parser.add_argument(
        "--rule",
        choices=("events", "contexts", "boundaries", "sequence"),
        default="events",
        help="score frames, segments and events (the default), contexts, a segmentation, or the order of labels",
    )
    parser.add_argument("--json", action="store_true", help="give JSON, as does an -o that ends in .json")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a page, if it ends in .html (default: standard output)"
    )
    add_force_argument(parser)
    usual = scoring.ScoreSettings()
    for option, kind, default, meaning in [
        ("--frame", _between(float, 0.0001, 3600), usual.frame, "length of a frame in seconds"),
        ("--segment", _between(float, 0.0001, 86400), usual.segment, "length of a segment in seconds"),
        ("--collar", _between(float, 0, 3600), usual.collar, "seconds by which an event's ends may miss"),
        ("--length-share", _between(float, 0, 1000), usual.length_share, "or this share of its length, for the offset"),
        ("--tolerance", _between(float, 0, 3600), BOUNDARY_TOLERANCE, "seconds of slack for --rule boundaries"),
        ("--median-filter", _between(float, 0, 3600), 0, "seconds over which the posteriors are smoothed"),
        ("--resamples", _between(int, 0, 10_000), usual.resamples, "for the bootstrap intervals; 0 for none"),
    ]:
        parser.add_argument(option, type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})")


def run(args: argparse.Namespace) -> int:
    if args.rule == "events" and args.detected and not args.scores and is_posteriors(args.detected):
        args.detected, args.scores = None, args.detected
    output = None if args.output == Path("-") else args.output
    suffix = ".json" if args.json else output.suffix.lower() if output else ""
    _check_call(args, suffix)
    inputs = [args.reference, args.detected, args.regions, args.compare, args.scores]
    if output:
        check_output(output, inputs, args.force)
        if suffix not in ("", ".txt", ".json", *(_PAGES if args.rule == "events" else ())):
            log.warning("%s: is written as plain text; the other forms are JSON and, for events, HTML", output)
    reference = _read(args.reference, args.rule, inputs)
    detected = _read(args.detected, args.rule, inputs) if args.detected else {}
    regions = read_regions(args.regions) if args.regions else None
    if not (any(reference.values()) or args.scores):
        log.warning("%s: holds no events, so every score is 0", args.reference)

    report = _events_report if args.rule == "events" else _rule_report
    text = report(args, reference, detected, regions, suffix)
    if output:
        write_output(output, text, args.force)
    else:
        sys.stdout.write(text)
    return 0


def _check_call(args: argparse.Namespace, suffix: str) -> None:
    if not (args.detected or args.scores):
        raise UsageError("give the detected events, or a folder of scores, after the reference")
    for option, value in (("--compare", args.compare), ("--scores", args.scores)):
        if value and args.rule != "events":
            raise UsageError(f"{option} does not go with --rule {args.rule}")
    if args.rule == "boundaries" and (args.regions or args.labels):
        raise UsageError("--regions and --labels do not go with --rule boundaries")
    if args.compare and (not args.detected or suffix in _PAGES):
        raise UsageError("--compare is for detected events, and gives text or JSON")
    if args.median_filter and not args.scores:
        raise UsageError("--median-filter smooths posteriors; give them with --scores")


def _read(path: Path, rule: str, inputs: list[Path | None]) -> Labels:
    if rule == "contexts" and (path / CONTEXTS).is_file():
        return read_labels(path / CONTEXTS)
    return (read_regions if rule == "boundaries" else read_labels)(path, without=inputs)


def _events_report(
    args: argparse.Namespace, reference: Labels, detected: Labels, regions: Labels | None, suffix: str
) -> str:
    result = curves = None
    if args.detected:
        settings = scoring.ScoreSettings(args.frame, args.segment, args.collar, args.length_share, args.resamples)
        other = read_labels(args.compare) if args.compare else None
        result = scoring.score(reference, detected, regions, args.labels, settings, other=other)
    if args.scores:
        tables = {name: table.smoothed(args.median_filter) for name, table in read_posteriors(args.scores).items()}
        try:
            curves = scoring.score_posteriors(reference, tables, regions, args.labels, segment=args.segment)
        except KaeError as error:
            raise type(error)(f"{args.scores}: {error}") from error
    _warn(all_notes(result, curves))
    if suffix not in _PAGES:
        return (scoring.report_json if suffix == ".json" else scoring.report_text)(result, curves)
    from kae.report.scores import scores_page, worst_mistakes  # which brings the audio readers

    names = [*detected, *(reference.keys() - match_recordings(reference, detected).keys())]
    audio = {name: Path(name) for name in names if os.path.isfile(name)}  # noqa: PTH113 - a name may be too long
    mistakes = worst_mistakes(reference, detected, audio, regions, args.labels) if result else []
    return scores_page(f"{args.detected or args.scores} against {args.reference}", result, curves, mistakes)


def _rule_report(
    args: argparse.Namespace, reference: Labels, detected: Labels, regions: Labels | None, suffix: str
) -> str:
    result, text = _score_by_rule(args, reference, detected, regions)
    _warn(Coverage.of(align(reference, [detected], regions)).notes())
    return scoring.to_json(result) if suffix == ".json" else text


def _score_by_rule(
    args: argparse.Namespace, reference: Labels, detected: Labels, regions: Labels | None
) -> tuple[Any, str]:
    if args.rule == "contexts":
        scores = scoring.context_scores(reference, detected, regions, args.labels, args.resamples)
        return scores, scoring.scores_text(scores)
    if args.rule == "boundaries":
        measure = scoring.boundary_scores(reference, detected, args.tolerance, args.resamples)
        return measure, measures_text([("boundaries", measure)])
    errors = scoring.sequence_errors(reference, detected, regions, args.labels)
    rate = "" if errors.error_rate is None else f" ({errors.error_rate:.2%})"
    return errors, f"{errors.edits} edits in {errors.reference} events{rate}\n"


def _warn(notes: list[str]) -> None:
    for note in notes:
        log.warning("%s", note)


def _between(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"expected a number from {least:g} to {most:g}, found {text}")
        return value

    return number
