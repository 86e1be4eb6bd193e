import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import soxr

from kae import KaeError
from kae.audio import write_audio


@pytest.mark.slow
def test_the_recipe_takes_the_layout_of_the_public_release(root, sound, tmp_path):
    release = tmp_path / "ESC-50-master"
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    for fold in range(1, 6):
        for target, label in enumerate(("hiss", "whistle", "clicks")):
            name = f"{fold}-{fold}0{target}-A-{target}.wav"
            write_audio(release / "audio" / name, soxr.resample(sound(label, fold), 16000, 44100), 44100)
            rows.append(f"{name},{fold},{target},{label},{target < 2},{fold}0{target},A")
    (release / "meta").mkdir()

    def run(lines):
        (release / "meta/esc50.csv").write_text("\n".join(lines) + "\n")
        words = [root / "egs/esc50/run.sh", "--corpus", release, "--work", tmp_path / "work", "--nj", "1"]
        return subprocess.run(words, env=os.environ | {"KAE_PYTHON": sys.executable}, capture_output=True, text=True)

    done = run([row.replace(",", ";") for row in (rows[0].title(), *rows[1:], ",,,")])  # as a spreadsheet saves it
    assert done.returncode == 0, done.stderr
    assert "ESC-50, accuracy over 5 folds" in done.stdout
    assert [line.split()[2] for line in done.stdout.splitlines() if line.startswith("ebw-svm")] == ["1.000"] * 2

    refused = run([*rows[:2], "x.wav,one,0,hiss,True,1,A"])
    assert refused.returncode == 1
    assert "esc50.csv:3: expected a whole number as fold, found 'one'" in refused.stderr


def test_its_table_may_have_a_title_and_other_columns(root):
    read_records = runpy.run_path(str(root / "egs/esc50/prepare.py"))["read_records"]
    text = "My clips\n\nFold;Notes;File Name\n1;;a.wav\n;;\n2\n"
    records = [(4, {"filename": "a.wav", "fold": "1"}), (6, {"filename": "", "fold": "2"})]
    assert list(read_records(text, Path("clips.csv"), ["filename", "fold"])) == records
    with pytest.raises(KaeError, match=r"clips\.csv:3: the header has no column take"):
        list(read_records(text, Path("clips.csv"), ["filename", "fold", "take"]))
