"""local/install.sh, where it cannot install."""

import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def refusal(root, tmp_path):
    """Gives the message of a checkout that asks for Python 3.99."""
    (tmp_path / "csrc").mkdir()
    (tmp_path / "local").mkdir()
    for name in ("pyproject.toml", "setup.py", "csrc/core.c"):
        (tmp_path / name).touch()
    (tmp_path / ".python-version").write_text("3.99\n")
    script = shutil.copy(root / "local/install.sh", tmp_path / "local")

    def run(python=""):
        done = subprocess.run([script, "recipe"], env=os.environ | {"PYTHON": python}, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        return done.stderr

    return run


@pytest.mark.parametrize("python", ["", sys.executable], ids=["missing", "older"])
def test_an_unfit_python_is_named_and_makes_no_environment(refusal, tmp_path, python):
    assert f"needs Python 3.99, and {python or 'python3.99'} is missing or older" in refusal(python)
    assert not (tmp_path / ".venv").exists()


def test_an_environment_with_an_older_python_is_named_and_kept(refusal, tmp_path):
    (programs := tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("python", "pip"):
        (programs / name).symlink_to(sys.executable)
    assert ".venv does not have Python 3.99; remove that folder" in refusal()
    assert (programs / "python").exists()
