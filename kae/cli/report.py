"""`kae report`: a page on which to see and hear what was found."""

import argparse
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kae.audio import STDIN, find_recordings, open_audio, probe
from kae.audio.ids import make_ids
from kae.batch.spread import summary_of_failures
from kae.cli import batch
from kae.cli.models import add_detector_arguments, add_refining_arguments, load_detector, refining
from kae.cli.options import add_force_argument, check_output
from kae.contexts.finder import ContextFinder
from kae.detection.detector import Detector
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Event, in_time_order
from kae.jobs import available_cores
from kae.labels import FileStem, Labels, match_recordings, read_labels, read_regions
from kae.labels.kaldi import Reference
from kae.labels.names import names_conflict
from kae.labels.reading import read_events_or_spans
from kae.messages import collected_warnings, log
from kae.progress import progress
from kae.report import Findings, write_timeline
from kae.report.listing import Listed, write_listing
from kae.scoring.sides import pair_recordings

# With no model to set the band, a recording that was made for ultrasound shows it all, and others up to 12 kHz.
_ULTRASONIC_RATE, _AUDIBLE_RATE = 88_200, 24_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an audio or video file, or a folder of them")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="PAGE.html", help="for a folder, its list of pages"
    )
    add_force_argument(parser)
    parser.add_argument("--reference", type=Path, metavar="LABELS", help="show the true events, and mark the errors")
    parser.add_argument("--regions", type=Path, metavar="FILE", help="the spans that the reference covers")
    parser.add_argument("--detected", type=Path, metavar="LABELS", help="show these events, instead of running a model")
    add_detector_arguments(parser)
    add_refining_arguments(parser)
    batch.add_audio_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if Path(args.file).is_dir():
        return _report_folder(args)
    _check_call(args)
    _write_page(args, _Labels.of(args), _detector(args))
    return 0


def _detector(args: argparse.Namespace) -> Detector | None:
    if args.detected and any(refining(args).values()):
        raise UsageError("--min-confidence, --merge-gap and --pad do not go with --detected")
    return None if args.detected else load_detector(args, backgrounds=True, **refining(args))


class _Labels(NamedTuple):
    reference: Labels | None
    regions: Labels | None
    detected: Labels | None

    @classmethod
    def of(cls, args: argparse.Namespace) -> _Labels:
        given = [args.reference, args.regions, args.detected]
        reference = args.reference and read_labels(args.reference, given)
        if isinstance(reference, Reference) and reference.decisions is not None:
            raise UsageError(
                f"{args.reference}: is a review, which labels too little for a report; `kae score` takes it"
            )
        return cls(
            reference,
            args.regions and read_regions(args.regions),
            args.detected and read_events_or_spans(args.detected, given),
        )

    def of_one(self, name: str, matches: Sequence[Mapping[str, str]]) -> _Labels:
        """A recording that the reference or the regions do not name is not judged."""
        reference, regions, detected = (
            {name: table[own[name]]} if table and name in own else None
            for table, own in zip(self, matches, strict=True)
        )
        return _Labels(reference if regions or not self.regions else None, regions, detected or {name: []})


def _report_folder(args: argparse.Namespace) -> int:
    """The pages lie in a folder beside the list, or with the list in -o if that names no page."""
    is_page = args.output.suffix.lower() in (".html", ".htm")
    listing = args.output if is_page else args.output / "index.html"
    folder = args.output.with_name(f"{args.output.stem}_pages") if is_page else args.output / "pages"
    names = [recording.name for recording in find_recordings([args.file])]
    own = [_for(args, name, folder / f"{key}.html") for name, key in zip(names, make_ids(names), strict=True)]
    for call in (_for(args, args.file, listing), *own):
        _check_call(call)
    labels, detector = _Labels.of(args), _detector(args)
    matches = [match_recordings(names, table or {}) for table in labels]  # at once, lest one take its namesake's
    pages, failed = list[Listed](), []
    for call in own:
        try:
            pages.append(
                Listed(
                    os.path.relpath(call.file, args.file),
                    call.output,
                    _write_page(call, labels.of_one(call.file, matches), detector),
                )
            )
        except KaeError as error:
            log.error("%s", error)
            failed.append(call.file)
    if pages:
        write_listing(listing, Path(args.file).resolve().name, pages, args.force)
    if failed:
        raise KaeError(summary_of_failures(failed, names))
    return 0


def _for(args: argparse.Namespace, file: str, output: Path) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | {"file": file, "output": output})


def _write_page(args: argparse.Namespace, labels: _Labels, detector: Detector | None) -> Findings:
    warnings: list[str] = []
    try:
        with collected_warnings() as warnings:
            options = batch.audio_options(args)
            rate = probe(args.file, options).rate
            reference, regions = (
                None if table is None else _events_of(args.file, table, path)
                for table, path in ((labels.reference, args.reference), (labels.regions, args.regions))
            )
            if detector:
                findings, rate = _detect(args, detector), detector.rate
            else:
                # A table of detections has no row for a recording without events.
                effects = _events_of(args.file, labels.detected or {}, args.detected, required=False)
                findings = Findings(effects, source=f"Events of {args.detected.name}")
                rate = rate if rate >= _ULTRASONIC_RATE else min(rate, _AUDIBLE_RATE)
            write_timeline(
                args.output, args.file, findings, reference, regions, rate=rate, options=options, force=args.force
            )
    finally:
        for warning in dict.fromkeys(warnings):  # each reading of the recording gives the same ones
            log.warning("%s", warning)
    return findings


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


def _detect(args: argparse.Namespace, detector: Detector) -> Findings:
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
    contexts = ContextFinder(detector).of_recording(events, args.file, audio.options) if model.contexts else []
    return Findings(effects, backgrounds, contexts, f"Found by the model {model.name}")
