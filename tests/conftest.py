import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from kae.cli import main

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("kae", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("kae")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of public audio and label files, which are not part of the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public audio and label files in ../shared")
    return folder


@pytest.fixture(scope="session")
def kaldi():
    """Gives the path of a Kaldi or OpenFst program."""

    def find(program):
        path = shutil.which(program, path=f"{ROOT / '.tools/kaldi/bin'}{os.pathsep}{os.environ['PATH']}")
        return path or pytest.skip(f"needs {program}; .ci/install-kaldi installs it")

    return find


@pytest.fixture
def kae(capsys):
    """Runs the command in this process, and gives its exit status, output and messages."""

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
