import os
import shutil
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from kae import _core, fetch
from kae.audio import write_audio
from kae.cli import main
from kae.corpus import DataSet, LabelledRecording
from kae.events import Event
from kae.features.front_end import ClassicFrontEnd
from kae.jobs import Runner, available_cores
from kae.model import save_model
from kae.training.hmm import HmmSettings
from kae.training.mixtures import StandardisedFrames, train_mixtures

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("kae", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("kae")


def pytest_configure():
    # Containers often forbid bytecode files. Each of the tests' many processes would then compile numpy anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # A run in the background ignores Ctrl-C, and so would the commands that the tests start and stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The long files come first, so that no core is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("net", "recipe", "review", "training"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("peers") and not find_spec("librosa"):
        pytest.skip("needs librosa, sed_eval and sed_scores_eval: run `.ci/peers ./test.sh -m peers`")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return available_cores()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip((yield))


def _fail_a_skip(report):
    """CI installs all that the tests need, so a skip there would hide a missing tool or corpus."""
    if os.environ.get("KAE_TEST_NO_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (KAE_TEST_NO_SKIPS forbids skipping)"
    return report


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


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test touches the user's cache, and none can download: the address is one that names no host."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KAE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("KAE_YAMNET_URL", "http:///no-download-in-tests")
        yield


@pytest.fixture(scope="session")
def yamnet_file(shared):
    return shared / "teacher/yamnet.tflite"


@pytest.fixture(scope="session")
def fetched(own_cache, yamnet_file):
    return fetch(yamnet_file)


@pytest.fixture(scope="session")
def kaldi():
    """Gives the path of a Kaldi or OpenFst program."""

    def find(program):
        path = shutil.which(program, path=f"{ROOT / '.tools/kaldi/bin'}{os.pathsep}{os.environ['PATH']}")
        return path or pytest.skip(f"needs {program}; .ci/install-kaldi installs it")

    return find


@pytest.fixture
def slurm():
    # Never a cluster that merely happens to be there: these tests cancel jobs and close partitions.
    if not os.environ.get("KAE_TEST_SLURM"):
        pytest.skip("needs a Slurm of its own: run `.ci/slurm pytest -k slurm`")


@pytest.fixture(params=["local", "slurm"])
def cmd(request):
    if request.param == "slurm":
        request.getfixturevalue("slurm")
    return request.param


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium, which Debian has as a package")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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


@pytest.fixture(scope="module", params=_core.instruction_sets())
def every_instruction_set(request):
    """Repeats a module's tests with each build of the kernels that this processor runs."""
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(before)


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Three recordings of faint noise, each with warbles at 3 and 14 s and a rasp at 9 s, and a clip of each sound."""
    folder, rate = tmp_path_factory.mktemp("archive"), 16000
    time = np.arange(rate) / rate
    for seed, name in enumerate(["tapes/a.wav", "tapes/b.wav", "tapes/deep/<b>c.flac"]):
        rng, pitch = np.random.default_rng(seed), 1 + seed / 30
        warble = 0.2 * np.sin(2 * np.pi * 1900 * pitch * time + 25 * np.sin(2 * np.pi * 11 * time))
        rasp = 0.2 * rng.normal(size=rate) * (np.sin(2 * np.pi * 17 * pitch * time) > 0.5)
        samples = np.convolve(rng.normal(0, 0.001, 20 * rate), np.ones(8), "same")
        for onset, sound in ((3, warble), (9, rasp), (14, warble)):
            samples[onset * rate :][:rate] += sound
        write_audio(folder / name, samples, rate)
    write_audio(folder / "warble.wav", warble, rate)
    write_audio(folder / "rasp.wav", rasp, rate)
    return folder


class Toy:
    """A tiny trained detector of a beep and a hiss over rumble, and audio to try it on."""

    RATE = 16000
    EVENTS = (Event(2.0, 3.5, "beep"), Event(5.0, 6.0, "hiss"), Event(6.0, 7.5, "beep"), Event(10.0, 12.0, "hiss"))

    def __init__(self, folder):
        front_end = ClassicFrontEnd(delta_span=0.03, spread_span=0.06)
        gaps = [Event(onset, offset, "noise") for onset, offset in ((0, 2), (3.5, 5), (7.5, 10), (12, 14))]
        features = {str(seed): front_end.extract(self.audio(seed)) for seed in (1, 2)}
        settings = dict.fromkeys(("beep", "hiss", "noise"), HmmSettings(states=2, gaussians=2, iterations=2))
        data = DataSet([LabelledRecording(key, "", [*self.EVENTS, *gaps], key) for key in features], ["noise"])
        frames = StandardisedFrames.of(data, features, front_end)
        self.model = train_mixtures(frames, settings, Runner(jobs=1), folder / "hmms")
        self.folder, self.wav = folder / "model", folder / "toy.wav"
        save_model(self.model, self.folder)
        write_audio(self.wav, self.audio(), self.RATE)

    def audio(self, seed=0):
        rng = np.random.default_rng(seed)
        samples = np.convolve(rng.normal(0, 0.003, 14 * self.RATE), np.ones(20), "same")
        for event in self.EVENTS:
            span = np.arange(round(event.onset * self.RATE), round(event.offset * self.RATE))
            samples[span] += 0.1 * (np.sin(0.4 * span) if event.label == "beep" else rng.normal(size=len(span)))
        return samples.astype(np.float32)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))
