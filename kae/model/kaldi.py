"""Writes a model in the text forms of OpenFst and Kaldi."""

from pathlib import Path

from kae.model.detector_model import Model
from kae.search.graph import symbol_table
from kae.search.lanes import Lane


def write_for_kaldi(model: Model, folder: Path) -> None:
    sounds = model.lanes[0].sounds
    columns = (f"{sound.name}/{state}" for sound in sounds for state in range(sound.states))
    texts = {"states.txt": symbol_table(columns), "sounds.txt": symbol_table(sound.name for sound in sounds)}
    for lane, graph in zip(model.lanes, model.graphs, strict=True):
        texts[f"{lane_file('graph', lane)}.fst.txt"] = graph.fst_text()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (texts | model.scorer.kaldi_files()).items():
        (folder / name).write_text(text, encoding="utf-8", errors="surrogateescape")


def lane_file(stem: str, lane: Lane) -> str:
    return f"{stem}{lane.number or ''}"
