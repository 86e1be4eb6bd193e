"""Writes a model in the text forms of OpenFst and Kaldi."""

from pathlib import Path

from kae.model.detector_model import Model
from kae.search.graph import symbol_table


def write_for_kaldi(model: Model, folder: Path) -> None:
    columns = (f"{sound.name}/{state}" for sound in model.sounds for state in range(sound.states))
    texts = {
        "graph.fst.txt": model.graph.fst_text(),
        "states.txt": symbol_table(columns),
        "sounds.txt": symbol_table(model.names),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (texts | model.scorer.kaldi_files()).items():
        (folder / name).write_text(text, encoding="utf-8", errors="surrogateescape")
