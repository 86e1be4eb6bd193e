import numpy as np
import pytest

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


def test_another_file_or_rate_is_refused(yamnet_file, tmp_path):
    (tmp_path / "other").write_bytes(yamnet_file.read_bytes()[:-1])
    with pytest.raises(KaeError, match="is not YAMNet"):
        Teacher(tmp_path / "other", FRONT_END)
    with pytest.raises(KaeError, match="8000 Hz"):
        Teacher(yamnet_file, NetworkFrontEnd(8000))


def test_it_labels_only_what_the_clips_leave_open(yamnet_file, monkeypatch):
    monkeypatch.setattr(bank, "BED_SPEED", 1.0)
    studio = Studio(16000, np.random.default_rng(0))
    siren, claps, steady = (SYNTHESISERS[name](studio) for name in ("siren", "claps", "steady"))
    clips = [Clip(claps, "siren", "a", "a"), Clip(steady, "noise", "b", "b")]
    settings = NetSettings(variants=2, batch=24, teacher=str(yamnet_file), teacher_classes={"siren": ("Siren",)})
    lesson = Lessons(Bank(clips, ["siren"], ["noise"], settings, [Clip(siren, "", "c", "c")])).make(studio.rng)
    labelled, unlabelled, targets = lesson.batch.sounds[..., 0], lesson.batch.unlabelled, lesson.targets[..., 0]
    assert np.array_equal(targets[labelled | ~unlabelled], labelled[labelled | ~unlabelled])
    assert targets[unlabelled & ~labelled].max() > 0.5
