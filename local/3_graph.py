"""Stage 3: build the Grammar Network into the model, and write it as OpenFst text."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kae.errors import KaeError, unknown_name
from kae.files import replacing
from kae.model import Model, load_model, save_model
from kae.model.kaldi import write_for_kaldi
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import GRAPH, run_stage
from kae.search.grammar import Grammar, count_transitions
from kae.training.tuning import with_decoding

log = logging.getLogger("kae")


def build(run: Run, scratch: Path) -> Iterator[Path]:
    for name in ["heldout", "model"] if run.has("dev") else ["model"]:
        try:
            model = configured(run, load_model(run.folder / "trained" / name))
            save_model(model, run.folder / name)
        except ValueError as error:
            raise KaeError(f"{run.egs / 'conf'}: {error}") from error
        yield run.folder / name
    with replacing(run.folder / "graph") as draft:
        write_for_kaldi(model, draft)
    log.info("  %d states, %d arcs", len(model.graph.columns), len(model.graph.sources))
    yield run.folder / "graph"


def configured(run: Run, model: Model) -> Model:
    conf, counts = run.conf, None
    if conf.transitions.kind == "counted":
        recordings = DataSet.read(run.data(conf.transitions.counted_in)).events().values()
        counts = count_transitions([event.label for event in events] for events in recordings)
        if not counts:
            raise ValueError(f"transitions.counted_in: no recording of {conf.transitions.counted_in!r} has two sounds")
    for name in conf.min_durations.keys() - set(model.names):
        raise ValueError(f"min_durations: {unknown_name('sound', name, model.names)}")
    sounds = tuple(replace(s, min_duration=conf.min_durations.get(s.name, s.min_duration)) for s in model.sounds)
    return with_decoding(replace(model, sounds=sounds, grammar=Grammar(conf.groups, counts)), **conf.decoding)


if __name__ == "__main__":
    run_stage(GRAPH, build)
