"""The demo from end to end, and the everyday loop of editing settings. The tests share one work folder."""

import json
import subprocess

import numpy as np
import pytest

from kae import load_model
from kae.data import read_data_dir
from kae.data.archives import read_scp
from kae.labels import read_labels


@pytest.fixture(scope="module")
def demo(checkout):
    checkout.report, _ = checkout.run()
    checkout.work = checkout.root / "exp/demo"
    return checkout


@pytest.fixture
def editing(demo):
    """Takes the test's edits back afterwards."""
    before = {path: path.read_text() for path in (demo.root / "egs/demo/conf").iterdir()}
    yield demo
    for path in (demo.root / "egs/demo/conf").iterdir():
        path.write_text(before[path]) if path in before else path.unlink()


def macro_f1(folder):
    return json.loads((folder / "score/score.json").read_text())["frame"]["macro"]["f1"]


def test_it_prints_a_report_with_a_fair_score(demo):
    assert "macro average" in demo.report
    assert "Confusion" in demo.report
    assert json.loads((demo.work / "gmm/score/score.json").read_text())["posteriors"]["average_precision"] > 0.5
    assert macro_f1(demo.work / "gmm") > 0.5
    assert load_model(demo.work / "gmm/model").contexts


def test_the_development_set_shares_no_source_with_what_is_fitted(demo):
    train, fit = ({u.speaker for u in read_data_dir(demo.work / "data" / name).utterances} for name in ("train", "fit"))
    assert fit < train
    assert len(train - fit) == len(train) // 4


def test_the_command_finds_what_the_recipe_found(demo, kae, tmp_path):
    recordings = read_data_dir(demo.work / "data/test").recordings.values()
    assert kae("detect", "--model", demo.work / "gmm/model", *recordings, "-o", tmp_path / "events.tsv")[0] == 0
    assert read_labels(tmp_path / "events.tsv") == read_labels(demo.work / "gmm/decode/events.tsv")


def test_a_rerun_does_nothing_and_still_reports(demo):
    out, err = demo.run("--stage", 4, "--stop-stage", 5)
    assert err.count("is up to date") == 2
    assert "macro average" in out


@pytest.mark.slow
def test_edited_groups_need_only_stage_3_and_kaldi_reads_the_archives(editing, kaldi, tmp_path):
    gmm, trained = editing.work / "gmm", (editing.work / "gmm/trained/model/arrays.npz").stat().st_mtime_ns
    graph = (gmm / "graph/graph.fst.txt").read_text()
    editing.edit("graph.toml", '["applause", "cheer"]', '["applause", "cheer", "siren"]')
    (editing.root / "egs/demo/conf/more.toml").write_text("output.frame_scores = true\ndecoding.max_delay = 600")
    assert "run again with --stage 3" in editing.run("--stage", 5, status=1)[1]
    kept = {path: path.stat().st_mtime_ns for path in gmm.glob("context_frames/**/rows.npy")}
    assert "Stage 6 took" in editing.run("--stage", 3)[1]
    assert kept and kept == {path: path.stat().st_mtime_ns for path in gmm.glob("context_frames/**/rows.npy")}
    assert "siren" in load_model(gmm / "model").grammar.groups["entertainment"]
    assert (gmm / "graph/graph.fst.txt").read_text() != graph
    assert (gmm / "trained/model/arrays.npz").stat().st_mtime_ns == trained

    def call(program, *words):
        subprocess.run([kaldi(program), *words], cwd=tmp_path, check=True, capture_output=True)

    # Kaldi takes a path with brackets for a range, so it gets the archives by another name.
    (tmp_path / "work").symlink_to(editing.work)
    for name, scp in (("feats", "feats/gmm/test/feats.scp"), ("scores", "gmm/decode/scores.scp")):
        (tmp_path / f"{name}.scp").write_text((editing.work / scp).read_text().replace(str(editing.work), "work"))
    call("copy-feats", "scp:feats.scp", "ark,scp:copy.ark,copy.scp")
    call("fstcompile", "work/gmm/graph/graph.fst.txt", "graph.fst")
    options = [f"--acoustic-scale={load_model(gmm / 'model').decoding.scale}", "--beam=100", "work/gmm/graph/final.mdl"]
    outputs = ["ark:/dev/null", f"ark,scp:{tmp_path}/ali.ark,ali.scp"]
    call("decode-faster-mapped", *options, "graph.fst", "scp:scores.scp", *outputs)
    ours, theirs = read_scp(gmm / "decode/ali.scp"), read_scp(tmp_path / "ali.scp")
    assert np.mean([(ours[key] == theirs[key]).mean() for key in ours]) > 0.999


@pytest.mark.parametrize(
    ("name", "old", "new", "words", "message"),
    [
        ("gmm.toml", "gaussians = 4", "gaussians = 2", ["--stage", 4], "run again with --stage 2"),
        ("data.toml", "minutes = 12", "minutes = 11", ["--stage", 3], "run again with --stage 0"),
        ("gmm.toml", "gaussians = 4", "gausians = 4", [], "the nearest is 'gaussians'"),
        ("graph.toml", "[groups]", "[group]", [], "the nearest is 'groups'"),
        ("graph.toml", '"cheer"', '"cheers"', ["--stage", 3], "the nearest is 'cheer'"),
        ("gmm.toml", "0.05", "0,05", [], "gmm.toml: not valid TOML"),
    ],
)
def test_a_stale_or_wrong_setting_stops_the_run_with_the_reason(editing, name, old, new, words, message):
    editing.edit(name, old, new)
    assert message in editing.run(*words, status=1)[1]


def test_changed_audio_outdates_the_features(demo):
    demo.run("--work", demo.root / "other", "--stage", 2, status=1)
    next((demo.work / "audio/test").iterdir()).touch()
    assert "run again with --stage 1" in demo.run("--stage", 2, status=1)[1]


@pytest.mark.parametrize("words", [["--stag", 1], ["--stage"], ["--stage", "$(id)"], ["--egs", "demos"], ["--nj", "x"]])
def test_a_wrong_call_exits_with_2(checkout, words):
    checkout.run(*words, status=2)
