import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from kae.arrays import sigmoid
from kae.augment import Clip
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError
from kae.training.network import bank
from kae.training.network.bank import Bank
from kae.training.network.lessons import Lessons
from kae.training.network.settings import NetSettings
from kae.training.network.teacher import Teacher

FRONT_END = NetworkFrontEnd(16000)
LOG_MEL, PROBABILITIES = 27, 120  # tensors of the makers' file


@pytest.fixture(scope="module")
def yamnet(shared):
    return shared / "teacher/yamnet.tflite"


@pytest.mark.parametrize("name", ["siren", "band", "claps"])
def test_it_hears_what_the_reference_runtime_hears(yamnet, name):
    samples = SYNTHESISERS[name](Studio(16000, np.random.default_rng(1)))[16000:31600]
    samples *= 0.1 / samples.std()
    reference = Interpreter(str(yamnet), experimental_preserve_all_tensors=True)
    reference.allocate_tensors()
    reference.set_tensor(0, samples)
    reference.invoke()
    expected, teacher = reference.get_tensor(PROBABILITIES)[0], Teacher(yamnet, FRONT_END)
    # The file's own logits come in steps of 0.35.
    assert sigmoid(teacher.hear_patches(reference.get_tensor(LOG_MEL))[1][0]) == pytest.approx(expected, abs=0.12)
    assert expected.argmax() in np.argsort(teacher.hear(FRONT_END.extract(samples))[1][0])[-3:]


def test_another_file_or_rate_is_refused(yamnet, tmp_path):
    (tmp_path / "other").write_bytes(yamnet.read_bytes()[:-1])
    with pytest.raises(KaeError, match="is not YAMNet"):
        Teacher(tmp_path / "other", FRONT_END)
    with pytest.raises(KaeError, match="8000 Hz"):
        Teacher(yamnet, NetworkFrontEnd(8000))


def test_it_labels_only_what_the_clips_leave_open(yamnet, monkeypatch):
    monkeypatch.setattr(bank, "BED_SPEED", 1.0)
    studio = Studio(16000, np.random.default_rng(0))
    siren, claps, steady = (SYNTHESISERS[name](studio) for name in ("siren", "claps", "steady"))
    clips = [Clip(claps, "siren", "a", "a"), Clip(steady, "noise", "b", "b")]
    settings = NetSettings(variants=2, batch=24, teacher=str(yamnet), teacher_classes={"siren": ("Siren",)})
    lesson = Lessons(Bank(clips, ["siren"], ["noise"], settings, [Clip(siren, "", "c", "c")])).make(studio.rng)
    labelled, unlabelled, targets = lesson.batch.sounds[..., 0], lesson.batch.unlabelled, lesson.targets[..., 0]
    assert np.array_equal(targets[labelled | ~unlabelled], labelled[labelled | ~unlabelled])
    assert targets[unlabelled & ~labelled].max() > 0.5
