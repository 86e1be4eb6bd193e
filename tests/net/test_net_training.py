from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kae.arrays import sigmoid
from kae.errors import KaeError
from kae.scorers import NetScorer
from kae.training.network import eight_bits
from kae.training.network.architecture import Layer
from kae.training.network.examples import make_batch
from kae.training.network.fitting import fit_weights, scorer_of
from kae.training.network.learner import Learner, peaks
from kae.training.network.lessons import Lessons
from kae.training.network.optimiser import orthogonalise

BRIEF = {"steps": 4, "checkpoint_steps": 2, "variants": 2, "batch": 1, "sample_rows": 1}


@pytest.mark.parametrize("which", ["scorer", "final_scorer"])
def test_the_network_finds_new_clips_of_its_sounds(which, request, sound):
    scorer = request.getfixturevalue(which)
    rng = np.random.default_rng(1)
    samples = 0.01 * rng.standard_normal(20 * scorer.rate, np.float32)
    for second, label in ((6, "buzz"), (13, "whistle")):
        samples[second * scorer.rate :][: scorer.rate] += 0.04 * sound(label, rng)[: scorer.rate]
    heard = scorer.scores(scorer.features(samples)) > 0
    at = [list(compress(scorer.encoder.sounds, heard[round(second / 0.06)])) for second in (3, 6.5, 10, 13.5, 18)]
    assert at == [["noise"], ["buzz", "noise"], ["noise"], ["whistle", "noise"], ["noise"]]


def test_an_interrupted_run_resumes_to_the_same_network(bank, tmp_path, monkeypatch):
    unbroken = fit_weights(bank(**BRIEF), tmp_path / "unbroken").state_dict()
    step, taken = Learner.step, []

    def interrupted_once(*arguments):
        taken.append(None)
        if len(taken) == 4:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fit_weights(bank(**BRIEF), tmp_path / "broken")
    resumed = fit_weights(bank(**BRIEF), tmp_path / "broken").state_dict()
    assert all(torch.equal(resumed[name], value) for name, value in unbroken.items())
    assert len(taken) == 4 + 2


def test_the_lessons_are_the_same_with_any_number_of_workers_and_from_any_step(bank):
    alone, shared = (Lessons(bank(steps=16, repeats=2, batch=2, workers=workers)) for workers in (0, 2))
    whole = list(alone.course(0))
    for one, other in zip(whole[5:], shared.course(5), strict=True):
        assert all(map(torch.equal, one[:-1], other[:-1], strict=True))
    assert torch.equal(whole[0].targets, whole[13].targets) and not torch.equal(whole[0].targets, whole[1].targets)


@given(st.integers(0, 95), st.integers(1, 96), st.integers(0, 99))
def test_a_stretch_is_judged_by_its_peak_unless_the_sound_only_touches_it(onset, length, seed):
    logits, targets = np.random.default_rng(seed).normal(size=96), np.zeros(96)
    targets[onset : onset + length] = 1
    expected = []
    for first in (0, 32, 64):
        peak = max(logits[max(0, row - 1) : row + 2].mean() for row in range(first, first + 32))
        inside, near = targets[first + 4 : first + 28].any(), targets[max(0, first - 4) : first + 36].any()
        expected.append([peak, inside, 3 * (inside == near)])
    found = peaks(torch.tensor(logits)[None, :, None], torch.tensor(targets)[None, :, None], torch.tensor([3.0]))
    np.testing.assert_allclose(torch.cat(found, 2)[0], expected)


def test_an_effect_weighs_more_while_another_sounds(bank):
    lessons = Lessons(bank(batch=16))
    lesson = lessons.lesson(lessons.mixed(0))
    both, weights = lesson.targets[..., :2].bool().all(-1), lesson.weights
    assert both.any() and (weights[both][:, :2] == 2.5).all()
    assert (weights[~both] == 1).all() and (weights[..., 2:] == 1).all()


@pytest.mark.parametrize(("kernel", "bands", "dilation"), [((3, 1), 1, 4), ((1, 8), 8, 1)])
def test_a_layer_that_leaves_one_band_learns_by_the_plain_convolution(kernel, bands, dilation):
    torch.manual_seed(0)
    layer, planes = Layer(3, 5, kernel, dilation=dilation), torch.randn(2, 3, 20, bands)
    outputs = layer(planes), torch.relu(layer.norm(layer.conv(planes)))
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(each.mean(), layer.conv.weight) for each in outputs))


def test_training_continues_from_a_stored_network_in_eight_bits_whatever_the_order_of_its_sounds(
    bank, scorer, final_scorer, sound, tmp_path
):
    parent, swapped = (
        NetScorer.restore(final_scorer.store()),
        bank(("whistle", "buzz"), steps=1, learning_rate=1e-6, sample_rows=1),
    )
    continued = scorer_of(fit_weights(swapped, tmp_path / "checkpoint", parent), swapped, eight_bits=False)
    features = scorer.features(sound("whistle", np.random.default_rng(2)))
    before, after = (sigmoid(each.outputs(features, "sounds")[0]) for each in (scorer, continued))
    np.testing.assert_allclose(after[:, [1, 0, 2]], before, atol=0.15)
    with pytest.raises(KaeError, match="another rate, channels or width"):
        fit_weights(bank(width=24, **BRIEF), tmp_path / "wider", parent)
    with pytest.raises(KaeError, match="as training left it"):
        fit_weights(bank(**BRIEF), tmp_path / "old", replace(parent, weights={}))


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
def test_wrong_names_are_explained(bank, changes, complaint):
    with pytest.raises(KaeError, match=complaint):
        bank(**BRIEF, **changes)


def test_eight_bits_are_kept_only_if_they_agree(bank, scorer, final_scorer, monkeypatch):
    operators = Counter(node.op_type for node in onnx.load_model_from_string(final_scorer.encoder.graph).graph.node)
    assert (operators["QLinearConv"], operators["Conv"], operators["Pad"]) == (17, 0, 0)
    monkeypatch.setattr(eight_bits, "LEAST_AGREEMENT", 1.01)
    batch = make_batch(bank(), 2, np.random.default_rng(0))
    assert eight_bits.in_eight_bits(scorer.encoder.graph, batch, batch) == scorer.encoder.graph


def test_the_graph_names_no_file_of_this_machine(scorer):
    assert b".py" not in scorer.encoder.graph


def test_distractors_get_a_kind_from_their_names(bank):
    extras = {"distractors": r"noise([01])", "synthesised": {"noise": {"steady": 1}}, "groups": [["buzz"]]}
    assert bank(**BRIEF, **extras).kinds == ["", "buzz", "whistle", "noise/0", "noise/1"]


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_orthogonalise_is_near_the_polar_factor(shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    assert np.linalg.norm(orthogonalise(torch.tensor(matrix)).numpy() - left @ right, 2) < 0.35
