"""`kae score`: compare detected events with a reference."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kae import scoring
from kae.cli.options import add_force_argument, check_output, label_list
from kae.errors import UsageError
from kae.labels import Labels, read_labels, read_regions
from kae.labels.folders import CONTEXTS
from kae.messages import log
from kae.outputs import write_output
from kae.scoring.alignment import align
from kae.scoring.evaluation import Coverage
from kae.scoring.rules import BOUNDARY_TOLERANCE
from kae.scoring.text import measures_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reference",
        type=Path,
        metavar="REFERENCE",
        help="a label file in any format, a folder, or a Kaldi data directory",
    )
    parser.add_argument("detected", type=Path, metavar="DETECTED", help="likewise")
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
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add_force_argument(parser)
    usual = scoring.ScoreSettings()
    for option, kind, default, meaning in [
        ("--frame", _between(float, 0.0001, 3600), usual.frame, "length of a frame in seconds"),
        ("--segment", _between(float, 0.0001, 86400), usual.segment, "length of a segment in seconds"),
        ("--collar", _between(float, 0, 3600), usual.collar, "seconds by which an event's ends may miss"),
        ("--length-share", _between(float, 0, 1000), usual.length_share, "or this share of its length, for the offset"),
        ("--tolerance", _between(float, 0, 3600), BOUNDARY_TOLERANCE, "seconds of slack for --rule boundaries"),
        ("--resamples", _between(int, 0, 10_000), usual.resamples, "for the bootstrap intervals; 0 for none"),
    ]:
        parser.add_argument(option, type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})")


def run(args: argparse.Namespace) -> int:
    if args.compare and args.rule != "events":
        raise UsageError(f"--compare does not go with --rule {args.rule}")
    if args.rule == "boundaries" and (args.regions or args.labels):
        raise UsageError("--regions and --labels do not go with --rule boundaries")
    output = None if args.output == Path("-") else args.output
    inputs = [args.reference, args.detected, args.regions, args.compare]
    if output:
        check_output(output, inputs, args.force)
        if not args.json and output.suffix.lower() not in ("", ".txt", ".json"):
            log.warning("%s: is written as plain text; the only other form is JSON", output)
    reference, detected = (_read(path, args.rule, inputs) for path in (args.reference, args.detected))
    regions = read_regions(args.regions) if args.regions else None
    if not any(reference.values()):
        log.warning("%s: holds no events, so every score is 0", args.reference)

    result, text = _score(args, reference, detected, regions)
    coverage = result.coverage if args.rule == "events" else Coverage.of(align(reference, [detected], regions))
    for note in coverage.notes():
        log.warning("%s", note)
    if args.json or (output and output.suffix.lower() == ".json"):
        text = scoring.to_json(result)
    if output:
        write_output(output, text, args.force)
    else:
        sys.stdout.write(text)
    return 0


def _read(path: Path, rule: str, inputs: list[Path | None]) -> Labels:
    if rule == "contexts" and (path / CONTEXTS).is_file():
        return read_labels(path / CONTEXTS)
    return (read_regions if rule == "boundaries" else read_labels)(path, without=inputs)


def _score(args: argparse.Namespace, reference: Labels, detected: Labels, regions: Labels | None) -> tuple[Any, str]:
    if args.rule == "contexts":
        scores = scoring.context_scores(reference, detected, regions, args.labels, args.resamples)
        return scores, scoring.scores_text(scores)
    if args.rule == "boundaries":
        measure = scoring.boundary_scores(reference, detected, args.tolerance, args.resamples)
        return measure, measures_text([("boundaries", measure)])
    if args.rule == "sequence":
        errors = scoring.sequence_errors(reference, detected, regions, args.labels)
        rate = "" if errors.error_rate is None else f" ({errors.error_rate:.2%})"
        return errors, f"{errors.edits} edits in {errors.reference} events{rate}\n"
    settings = scoring.ScoreSettings(args.frame, args.segment, args.collar, args.length_share, args.resamples)
    other = read_labels(args.compare) if args.compare else None
    result = scoring.score(reference, detected, regions, args.labels, settings, other=other)
    return result, scoring.evaluation_text(result)


def _between(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"expected a number from {least:g} to {most:g}, found {text}")
        return value

    return number
