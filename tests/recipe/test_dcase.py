"""egs/dcase on its miniature, by the commands of docs/research.md. The tests share one work folder."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout

import numpy as np
import pytest

from kae import load_model, read_labels, read_posteriors
from kae.cli import main
from kae.data.archives import read_scp

pytestmark = pytest.mark.slow

BRIEF_TRAINING = """
dev_posteriors = true
[mlp]
pretrained = false
variants = 1
perceptron = { steps = 150, hidden = [32] }
[tuning.mlp]
rounds = 0
"""
HEADER = "filename\tonset\toffset\tevent_label\n"


def follow(checkout, commands):
    for program, *words in map(shlex.split, commands.splitlines()):
        if program == "kae":
            assert main(words) == 0
        elif program == "./run.sh":
            print(checkout.run(*words)[0])
        else:
            subprocess.run([{"python": sys.executable}[program], *words], check=True)


@pytest.fixture(scope="module")
def walked(checkout, root):
    """The checkout, after all the page's commands but those that install."""
    shutil.copytree(root / "egs/dcase", checkout.root / "egs/dcase")
    with (checkout.root / "egs/dcase/conf/settings.toml").open("a") as settings:
        settings.write(BRIEF_TRAINING)
    checkout.printed = []
    for kind, code in re.findall(r"```(\w+)\n(.*?)```", (root / "docs/research.md").read_text(), re.DOTALL):
        if "install.sh" not in code:
            with chdir(checkout.root), redirect_stdout(io.StringIO()) as out:
                exec(code, {}) if kind == "python" else follow(checkout, code)
            checkout.printed.append(out.getvalue())
    checkout.folder = checkout.root / "exp/dcase/mlp"
    return checkout


def test_the_recipe_the_command_and_python_give_one_psds(walked):
    recipe, _, command, python = walked.printed
    scores = json.loads((walked.folder / "score/score.json").read_text())["posteriors"]
    assert scores["psds2"] > 0.5 and scores["average_precision"] > 0.8
    assert command.startswith("Posteriors") and command in recipe
    expected = [scores["psds1"], scores["psds2"], scores["classes"]["Speech"]["average_precision"]]
    assert list(map(float, python.split()[-3:])) == pytest.approx(expected)
    assert all(
        'id="curves"' in page.read_text() for page in (walked.root / "page.html", walked.folder / "score/score.html")
    )


def test_speech_is_a_target_that_is_found_over_other_sounds(walked):
    assert ["Speech"] in load_model(walked.folder / "model").effects_by_lane
    found = read_labels(walked.folder / "decode/events.tsv").values()
    assert any(a.onset < b.onset < a.offset - 0.5 for events in found for a in events for b in events)


def test_the_archives_hold_what_the_tables_do(walked, kae):
    tables, matrices = (
        read_posteriors(walked.folder / "decode/posteriors"),
        read_scp(walked.folder / "decode/posteriors.scp"),
    )
    assert len(tables) == 8 and tables["0"].labels == (walked.folder / "decode/columns.txt").read_text().split()
    assert all(np.array_equal(table.values.astype("f4"), matrices[key]) for key, table in tables.items())
    status, out, _ = kae("score", walked.folder / "../data/dev", walked.folder / "decode_dev/posteriors", "--json")
    assert status == 0 and json.loads(out)["posteriors"]["average_precision"] > 0.8


def test_a_download_with_missing_clips_weak_labels_and_repeated_tables(walked):
    corpus = shutil.copytree(walked.root / "mini", walked.root / "download")
    metadata, audio = corpus / "metadata", corpus / "audio"
    (audio / "validation/validation/3.wav").unlink()
    (metadata / "train/weak.tsv").write_text("filename\tevent_labels\n0.wav\tSpeech,Dog\n")
    shutil.copy(metadata / "validation/validation.tsv", metadata / "validation/test_dcase2018.tsv")
    for split in ("train", "validation"):  # a further synthetic set, whose names are those of the first
        (audio / split / "more").mkdir()
        (metadata / split / "more").mkdir()
        for name in ("0.wav", "1.wav"):
            shutil.copy(audio / "train/synthetic/soundscapes" / name, audio / split / "more")
        (metadata / split / "more/soundscapes.tsv").write_text(HEADER + "0.wav\t0\t10\tBlender\n1.wav\t\t\t\n")
    _, err = walked.run("--egs", "dcase", "--corpus", corpus, "--work", corpus / "work", "--stop-stage", 0)
    assert "validation.tsv: left out 1 of 8 clips as missing" in err and "weak.tsv: passed over" in err
    assert "train: 26 recordings, 5 sounds" in err and "test: 7 recordings, 3 sounds" in err
    assert "train_mixed" not in err
