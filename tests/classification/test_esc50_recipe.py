import os
import subprocess
import sys

import soxr

from kae.audio import write_audio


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
