"""Kaldi and OpenFst, given the exported model and graph, find the path that kae finds."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from kae.data.archives import read_archive, write_archive
from kae.model.kaldi import write_for_kaldi
from kae.search.grammar import Grammar
from kae.search.viterbi import SearchTables, Viterbi
from kae.training.tuning import with_decoding, with_durations


@pytest.mark.parametrize("program", ["gmm-decode-faster", "decode-faster-mapped"])
@pytest.mark.parametrize(
    "grammar", [Grammar({"a": ["beep"]}), Grammar(counts={"beep": {"hiss": 3}})], ids=["groups", "counts"]
)
def test_kaldi_finds_the_same_path(toy, kaldi, tmp_path, program, grammar):
    model = replace(with_durations(toy.model, toy.EVENTS), grammar=grammar)
    model = with_decoding(model, durations=grammar.counts is not None)
    scorer, features = model.scorer, model.scorer.features(toy.audio())
    scores = scorer.scores(features)
    write_for_kaldi(model, tmp_path)
    given = scorer.standardise(features) if program == "gmm-decode-faster" else scores
    write_archive(tmp_path / "given.ark", None, [("toy", given)])
    options = ["--beam=1000", f"--acoustic-scale={model.decoding.scale}"]
    for command in (
        [kaldi("fstcompile"), "graph.fst.txt", "graph.fst"],
        [kaldi("fstprint"), "--isymbols=states.txt", "--osymbols=sounds.txt", "graph.fst"],
        [kaldi(program), *options, "final.mdl", "graph.fst", "ark:given.ark", "ark:sounds.ark", "ark:ali.ark"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    search = Viterbi(SearchTables(model.graphs[0], scorer.columns), model.decoding.scale)
    path = np.concatenate([search.push(scores), search.finish()])
    assert len(set(path)) >= 3
    assert (dict(read_archive(tmp_path / "ali.ark"))["toy"] - 1).tolist() == path.tolist()
