"""A rerun of the custom recipe keeps nothing stale."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from kae import load_model
from kae.files import write_text
from kae.jobs import Runner
from kae.labels import write_labels
from kae.recipe.shards import run_shards

SMALL = """
gmm = {effects = {gaussians = 1, iterations = 1}, backgrounds = {states = 1, gaussians = 1}}
groups.toys = ["beep", "rise"]
unknown.reject = false
"""


@pytest.fixture
def recipe(root, tmp_path, toys):
    egs, corpus, work = (tmp_path / name for name in ("custom", "corpus", "work"))
    shutil.copytree(root / "egs/custom", egs)
    write_labels(corpus / "events.tsv", toys.write_scenes(corpus, labels=["beep", "rise"]))  # too few to hold out

    def run(first, last, settings="", corpus=corpus, **environment):
        (egs / "conf/settings.toml").write_text(SMALL + settings)
        words = ["--egs", egs, "--corpus", corpus, "--work", work, "--stage", first, "--stop-stage", last, "--nj", 1]
        environment = os.environ | {"KAE_PYTHON": sys.executable} | environment
        return subprocess.run([root / "run.sh", *map(str, words)], env=environment, capture_output=True, text=True)

    return SimpleNamespace(run=run, work=work, egs=egs, corpus=corpus)


@pytest.mark.slow
def test_a_setting_that_is_taken_back_leaves_the_model_with_its_groups(recipe):
    assert recipe.run(0, 3).returncode == 0
    assert recipe.run(2, 2, "tuning.gmm.rounds = 1").returncode == 0
    assert recipe.run(2, 3).returncode == 0
    assert load_model(recipe.work / "gmm/model").grammar.groups == {"toys": ["beep", "rise"]}


@pytest.mark.slow
def test_only_an_edit_to_its_own_code_repeats_a_training(recipe, root, tmp_path):
    package = shutil.copytree(root / "kae", tmp_path / "edited/kae")

    def trains_after_editing(*names):
        for name in names:
            (package / name).write_text((package / name).read_text() + "# edited\n")
        messages = recipe.run(0, 2, PYTHONPATH=str(package.parent)).stderr
        assert "Stage 2" in messages
        return "Stage 2 took" in messages

    assert trains_after_editing()
    assert not trains_after_editing("report/pages.py", "labels/edl.py", "contexts/finder.py", "training/editing.py")
    assert not trains_after_editing("audio/ogg.py", "corpus/layouts.py", "search/nbest.py")  # stages 0 and 1 run again
    assert trains_after_editing("training/hmm.py", "features/front_end.py")


def test_a_changed_corpus_or_preparation_or_a_lost_choice_outdates_stage_0(recipe, tmp_path):
    def is_outdated(**options):
        return "run again with --stage 0" in recipe.run(1, 1, **options).stderr

    assert recipe.run(0, 0).returncode == 0
    assert is_outdated(corpus=shutil.copytree(recipe.corpus, tmp_path / "other"))
    (recipe.egs / "prepare.py").touch()
    assert not is_outdated()
    chosen = (recipe.work / "chosen.json").rename(tmp_path / "chosen.json")
    assert is_outdated()
    chosen.rename(recipe.work / "chosen.json")
    (recipe.egs / "prepare.py").write_text((recipe.egs / "prepare.py").read_text() + "# edited\n")
    assert is_outdated()


def test_a_setting_at_its_default_overrides_a_choice(recipe):
    assert recipe.run(0, 0).returncode == 0
    assert not (recipe.work / "data/dev").exists()
    assert "run again with --stage 0" in recipe.run(1, 1, "development.share = 0.25").stderr
    assert recipe.run(0, 0, "development.share = 0.25").returncode == 0
    assert (recipe.work / "data/dev").exists()
    assert "is up to date" in recipe.run(0, 0, "development.share = 0.25").stderr


def test_earlier_choices_do_not_block_new_settings(recipe):
    assert recipe.run(0, 0).returncode == 0
    result = recipe.run(0, 0, "features.hop = 0.025")  # longer than the frame that was chosen
    assert result.returncode == 0, result.stderr


def test_unfinished_runs_with_other_job_counts_leave_no_shard_missing(tmp_path):
    def job(shard):
        write_text(shard.file("txt"), "".join(shard.keys))

    for jobs in (2, 1, 2):
        run = SimpleNamespace(jobs=jobs, runner=Runner(jobs=1))
        shards = run_shards(run, job, {"a": 1, "b": 1}, tmp_path / "shards", tmp_path / "scratch", "writing")
        assert "".join(shard.file("txt").read_text() for shard in shards) == "ab"
