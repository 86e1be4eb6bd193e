"""Learns contexts for a detector from recordings and their `contexts.tsv`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kae.audio import probe
from kae.contexts.settings import ContextSettings
from kae.corpus import LabelledRecording
from kae.detection.detector import Detector
from kae.errors import KaeError
from kae.jobs import Runner
from kae.labels import Labels, match_recordings, read_labels
from kae.labels.names import names_conflict
from kae.messages import log
from kae.model import Model, load_model
from kae.storage import Stored
from kae.training.contexts.examples import check_labels, decode_all
from kae.training.contexts.fitting import fit_contexts


def train_contexts(
    recordings: Mapping[str, Path | str] | Iterable[Path | str],
    contexts: Labels | Path | str,
    model: Model | Path | str | None = None,
    settings: ContextSettings | None = None,
    events: Labels | Path | str | None = None,
) -> Model:
    """Give a model, by default the shipped one, the contexts that are labelled in some recordings.

    The model should not have been trained on them. A recording that `contexts` does not name counts as unlabelled.
    The true `events`, where there are any, improve revision.
    """
    paths = dict(recordings) if isinstance(recordings, Mapping) else {os.fspath(path): path for path in recordings}
    true_contexts, true_events = _by_recording(contexts, paths), _by_recording(events or {}, paths)
    labelled = []
    for name, path in paths.items():
        recording = LabelledRecording(name, path, true_events.get(name, ()), name, contexts=true_contexts.get(name))
        labelled.append(recording if name in true_events else replace(recording, regions=()))
    model = load_model(model)
    return replace(model, contexts=contexts_from(labelled, model, settings or ContextSettings(), Runner()))


def contexts_from(
    recordings: Sequence[LabelledRecording], model: Model, settings: ContextSettings, runner: Runner
) -> Stored:
    check_labels(model, settings, (each.contexts or () for each in recordings))
    trained = fit_contexts(model, decode_all(Detector(model), recordings, runner), settings)
    log.info("%s", trained.text().rstrip())
    return trained.model.store()


def _by_recording(source: Labels | Path | str, paths: Mapping[str, Path | str]) -> Labels:
    labels, where = (source, "the labels") if isinstance(source, Mapping) else (read_labels(Path(source)), source)
    matches = match_recordings(labels, paths)
    for name, spans in labels.items():
        if name not in matches:
            raise KaeError(f"{where}: there is no recording {name!r}")
        if names_conflict(name, matches[name]):
            log.warning("%s: took %r for the missing %r", where, matches[name], name)
        duration, last = probe(paths[matches[name]]).duration, max((span.onset for span in spans), default=0)
        if duration is not None and last > duration:
            raise KaeError(f"{where}: a label of {name!r} starts at {last:g} s, past its end at {duration:g} s")
    return {matches[name]: spans for name, spans in labels.items()}
