import numpy as np
import pytest
import torch

from kae.augment import Clip
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.conversion import convert
from kae.encoders.yamnet.patches import PatchListener
from kae.errors import KaeError
from kae.training.network import bank
from kae.training.network.bank import Bank
from kae.training.network.hardware import device
from kae.training.network.lessons import Lessons
from kae.training.network.sampling import embedding_sample
from kae.training.network.settings import NetSettings
from kae.training.network.teacher import Teacher, TorchYamnet

FRONT_END = NetworkFrontEnd(16000)


@pytest.fixture(scope="module")
def sounds():
    studio = Studio(16000, np.random.default_rng(0))
    return {name: SYNTHESISERS[name](studio) for name in ("siren", "claps", "steady")}


def test_another_file_or_rate_is_refused(yamnet_file, tmp_path):
    (tmp_path / "other").write_bytes(yamnet_file.read_bytes()[:-1])
    with pytest.raises(KaeError, match="is not YAMNet"):
        Teacher(NetSettings(teacher=str(tmp_path / "other")), ["noise"], FRONT_END)
    with pytest.raises(KaeError, match="8000 Hz"):
        Teacher(NetSettings(teacher=str(yamnet_file)), ["noise"], NetworkFrontEnd(8000))


def test_its_form_for_a_gpu_hears_what_the_graph_does(yamnet_file, sounds):
    teacher, graph = Teacher(NetSettings(teacher=str(yamnet_file)), ["noise"], FRONT_END), convert(yamnet_file)
    spectra = np.concatenate([teacher.spectra(FRONT_END.extract(each))[:2] for each in sounds.values()])
    heard = TorchYamnet(graph).hear(torch.from_numpy(spectra).to(device()))
    for got, wanted in zip(heard, PatchListener(graph).hear_spectra(spectra), strict=True):
        assert np.abs(got.cpu().numpy() - wanted).mean() < 0.07 * wanted.std()


def test_it_labels_only_what_the_clips_leave_open(yamnet_file, sounds, monkeypatch):
    monkeypatch.setattr(bank, "BED_SPEED", 1.0)
    clips = [Clip(sounds["claps"], "siren", "a", "a"), Clip(sounds["steady"], "noise", "b", "b")]
    settings = NetSettings(variants=2, batch=24, teacher=str(yamnet_file), teacher_classes={"siren": ("Siren",)})
    lessons = Lessons(Bank(clips, ["siren"], ["noise"], settings, [Clip(sounds["siren"], "", "c", "c")]))
    lesson = lessons.lesson(mixed := lessons.mixed(0))
    labelled, unlabelled, targets = mixed["sounds"][..., 0], mixed["unlabelled"], lesson.targets[..., 0].cpu()
    assert torch.equal(targets[labelled | ~unlabelled], labelled[labelled | ~unlabelled].float())
    assert targets[unlabelled & ~labelled].max() > 0.5
    # It has heard the siren alone too, and nothing is said of warped clips but by the teacher.
    alone = mixed["opinions"][..., 0]
    assert alone[unlabelled].max() > 0.5 and alone[~unlabelled].mean() < 0.01
    assert mixed["warped"].any() and torch.equal(lesson.weights.sum((1, 2)).cpu() == 0, mixed["warped"])


def test_warped_clips_stay_out_of_the_stored_sample(yamnet_file, sounds):
    clips = [Clip(sounds["siren"], "siren", "a", "a"), Clip(sounds["steady"], "noise", "b", "b")]
    taught = Bank(clips, ["siren"], ["noise"], NetSettings(variants=2, sample_rows=240, teacher=str(yamnet_file)))
    warped = []

    def embed(example):
        warped.append(example.warped[0])
        return example.powers[0]

    assert len(embedding_sample(taught, embed).sounds) == 240
    assert taught.warped and not any(warped)
