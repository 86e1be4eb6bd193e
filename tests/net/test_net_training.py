import numpy as np
import pytest
import torch

from kae.errors import KaeError
from kae.net import eight_bits
from kae.training.network.learner import Learner
from kae.training.network.optimiser import orthogonalise

BRIEF = {"steps": 4, "checkpoint_steps": 2, "variants": 2, "batch": 1, "sample_rows": 1}


@pytest.mark.parametrize("which", ["scorer", "final_scorer"])
def test_the_network_finds_new_clips_of_its_sounds(which, request, sound):
    scorer = request.getfixturevalue(which)
    rng = np.random.default_rng(1)
    samples = 0.01 * rng.standard_normal(20 * scorer.rate, np.float32)
    for second, label in ((6, "buzz"), (13, "whistle")):
        samples[second * scorer.rate :][: scorer.rate] += 0.04 * sound(label, rng)[: scorer.rate]
    best = (scorer.scores(scorer.features(samples)) + scorer.log_priors).argmax(1)
    at = [scorer.sounds[best[round(second / 0.06)]] for second in (3, 6.5, 10, 13.5, 18)]
    assert at == ["noise", "buzz", "noise", "whistle", "noise"]


def test_an_interrupted_run_resumes_to_the_same_network(train, tmp_path, monkeypatch):
    unbroken = train(tmp_path / "unbroken", **BRIEF)
    step, taken = Learner.step, []

    def interrupted_once(*arguments):
        taken.append(None)
        if len(taken) == 4:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", **BRIEF)
    assert train(tmp_path / "broken", **BRIEF).graph == unbroken.graph
    assert len(taken) == 4 + 2


def test_a_stale_or_damaged_checkpoint_is_not_resumed(train, tmp_path, caplog):
    first = train(tmp_path, **BRIEF)
    assert train(tmp_path, seed=1, **BRIEF).graph != first.graph
    assert "other data or settings" in caplog.text
    checkpoint = tmp_path / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    assert train(tmp_path, **BRIEF).graph == first.graph
    assert "damaged checkpoint" in caplog.text


def test_training_continues_from_a_network_whatever_the_order_of_its_sounds(train, scorer, sound, tmp_path):
    continued = train(tmp_path, scorer, effects=("whistle", "buzz"), learning_rate=1e-6, sample_rows=1)
    features = scorer.features(sound("whistle", np.random.default_rng(2)))
    before, after = (np.exp(each.outputs(features, "sounds")[0]) for each in (scorer, continued))
    np.testing.assert_allclose(after[:, [1, 0, 2]], before, atol=0.15)
    with pytest.raises(KaeError, match="another rate, channels or width"):
        train(tmp_path / "wider", scorer, width=24, **BRIEF)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"effects": ["buzz", "absent"]}, "'absent' has no clip"),
        ({"effects": []}, "at least one effect"),
        ({"synthesised": {"buzz": {"engin": 1}}}, "nearest is 'engine'"),
        ({"synthesised": {"bus": {"engine": 1}}}, "nearest is 'buzz'"),
        ({"groups": [["wistle"]]}, "nearest is 'whistle'"),
    ],
)
def test_wrong_names_are_explained(train, tmp_path, changes, complaint):
    with pytest.raises(KaeError, match=complaint):
        train(tmp_path, **BRIEF, **changes)


def test_eight_bits_are_kept_only_if_they_agree(train, scorer, final_scorer, checkpoints, tmp_path, monkeypatch):
    assert b"QLinearConv" in final_scorer.graph
    with pytest.raises(KaeError, match="in 8 bits"):
        train(tmp_path, final_scorer, **BRIEF)
    monkeypatch.setattr(eight_bits, "LEAST_AGREEMENT", 1.01)
    assert train(checkpoints, final=True).graph == scorer.graph


def test_distractors_get_a_kind_from_their_names(train, tmp_path):
    extras = {"distractors": r"noise([01])", "synthesised": {"noise": {"steady": 1}}, "groups": [["buzz"]]}
    assert train(tmp_path, **BRIEF, **extras).kinds == ("", "buzz", "whistle", "noise/0", "noise/1")


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_orthogonalise_is_near_the_polar_factor(shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    assert np.linalg.norm(orthogonalise(torch.tensor(matrix)).numpy() - left @ right, 2) < 0.35
