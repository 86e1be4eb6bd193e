"""`kae report`: a page on which to see and hear what was found."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from kae.audio import STDIN, open_audio, probe
from kae.cli import batch
from kae.cli.models import add_detector_arguments, load_detector
from kae.cli.options import add_force_argument, check_output
from kae.contexts.engines.kinds import LOW_LEVEL
from kae.contexts.finder import ContextFinder
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Event, in_time_order
from kae.jobs import available_cores
from kae.labels import FileStem, Labels, read_labels, read_regions
from kae.labels.names import names_conflict
from kae.labels.reading import read_events_or_spans
from kae.messages import collected_warnings, log
from kae.progress import progress
from kae.report import Findings, write_timeline
from kae.scoring.sides import pair_recordings

# With no model to set the band, a recording that was made for ultrasound shows it all, and others up to 12 kHz.
_ULTRASONIC_RATE, _AUDIBLE_RATE = 88_200, 24_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an audio or video file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PAGE.html")
    add_force_argument(parser)
    parser.add_argument("--reference", type=Path, metavar="LABELS", help="show the true events, and mark the errors")
    parser.add_argument("--regions", type=Path, metavar="FILE", help="the spans that the reference covers")
    parser.add_argument("--detected", type=Path, metavar="LABELS", help="show these events, instead of running a model")
    add_detector_arguments(parser)
    batch.add_audio_arguments(parser)


def run(args: argparse.Namespace) -> int:
    _check_call(args)
    warnings: list[str] = []
    try:
        with collected_warnings() as warnings:
            _write_page(args)
    finally:
        for warning in dict.fromkeys(warnings):  # each reading of the recording gives the same ones
            log.warning("%s", warning)
    return 0


def _write_page(args: argparse.Namespace) -> None:
    options = batch.audio_options(args)
    rate = probe(args.file, options).rate
    given = [args.reference, args.regions, args.detected]
    reference = _events_of(args.file, read_labels(args.reference, given), args.reference) if args.reference else None
    regions = _events_of(args.file, read_regions(args.regions), args.regions) if args.regions else None
    if args.detected:
        # A table of detections has no row for a recording without events.
        effects = _events_of(args.file, read_events_or_spans(args.detected, given), args.detected, required=False)
        findings = Findings(effects, source=f"Events of {args.detected.name}")
        rate = rate if rate >= _ULTRASONIC_RATE else min(rate, _AUDIBLE_RATE)
    else:
        findings, rate = _detect(args)
    write_timeline(args.output, args.file, findings, reference, regions, rate=rate, options=options, force=args.force)


def _check_call(args: argparse.Namespace) -> None:
    if args.file == STDIN or Path(args.file).is_fifo():
        raise UsageError("a report reads its recording twice, so it needs a file and not a pipe")
    if args.regions and not args.reference:
        raise UsageError("--regions needs --reference")
    if args.output.resolve().is_relative_to(args.model.resolve()):
        raise UsageError(f"{args.output}: lies in the model's folder; choose another -o")
    check_output(args.output, [Path(args.file), args.reference, args.regions, args.detected], args.force)
    if args.output.is_file() and args.output.suffix.lower() not in ("", ".html", ".htm") and not args.force:
        raise UsageError(f"{args.output}: is not a page, and would be lost; give a PAGE.html as -o")


def _events_of(recording: str, labels: Labels, path: Path, *, required: bool = True) -> list[Event]:
    names = pair_recordings([recording], labels)
    if names:
        name = names[recording]
        # A label file of any name that is given for this one recording is meant for it.
        if names_conflict(recording, name) and (path.is_dir() or not isinstance(name, FileStem)):
            log.warning("%s: does not name %s, so %s is taken for it", path, recording, name)
        return list(labels[name])
    complaint = f"{path}: no recording matches: {unknown_name('name', recording, labels)}"
    if required:
        raise KaeError(complaint)
    log.warning("%s", complaint)
    return []


def _detect(args: argparse.Namespace) -> tuple[Findings, int]:
    """What the model finds, and the rate at which it listens."""
    detector = load_detector(args, backgrounds=True)
    model = detector.model
    with (
        open_audio(args.file, model.scorer.rate, batch.audio_options(args)) as audio,
        progress(audio.name, audio.duration, "s") as advance,
    ):
        audio.listeners.append(lambda block: advance(len(block) / audio.rate))
        events = in_time_order(detector.events(audio, available_cores()))
    names = set(model.effects)
    effects = [event for event in events if event.label in names]
    backgrounds = [event for event in events if event.label not in names]
    contexts = _contexts(ContextFinder(detector), events, args) if model.contexts else []
    return Findings(effects, backgrounds, contexts, f"Found by the model {model.name}"), model.scorer.rate


def _contexts(finder: ContextFinder, events: list[Event], args: argparse.Namespace) -> Sequence[Event]:
    if finder.engine == LOW_LEVEL:  # which listens to the audio itself
        return finder.detect(args.file, channel=args.channel, track=args.track)
    return finder.from_events(events)
