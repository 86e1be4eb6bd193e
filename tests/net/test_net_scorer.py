from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import onnx
import pytest
import torch

from kae.encoders import network as network_module
from kae.encoders.network import GRAPH_FILE
from kae.encoders.runtime import Runtime
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError
from kae.scorers import NetScorer
from kae.scorers.sample import EmbeddingSample
from kae.training.network.architecture import REACH, ConvNet
from kae.training.network.export import to_onnx

FRONT_END = NetworkFrontEnd(16000)


def restless_noise(rows, hop, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(rows * hop) * np.repeat(rng.lognormal(-3, 1, rows), hop)).astype(np.float32)


def score(scorer, samples):
    return scorer.scores(scorer.features(samples))


def test_the_graph_computes_what_torch_does_and_reaches_as_far_as_it_says():
    torch.manual_seed(0)
    network = ConvNet(3, 4, 8, 16)
    torch.nn.init.normal_(network.sounds.weight, std=0.1)
    quick, sharp = torch.randn(1, 2, 6 * 300, 64), torch.randn(1, 2, 300, 128)
    for _ in range(20):
        network(quick, sharp)  # moves the statistics of the batch normalisation
    inner = network.eval()(quick.requires_grad_(), sharp.requires_grad_())
    inputs = (planes.detach()[0].numpy() for planes in (quick, sharp))
    found = Runtime(to_onnx(network, FRONT_END)).run(["inner", "sounds"], *inputs)
    for got, wanted in zip(found, (inner, network.sounds(inner)), strict=True):
        np.testing.assert_allclose(got, wanted[0, :, :, 0].T.detach(), atol=1e-4)
    inner[:, :, 200].sum().backward()
    used = np.flatnonzero(quick.grad.abs().sum((0, 1, 3))) // 6
    assert (200 - used.min(), used.max() - 200) == REACH


@pytest.mark.parametrize("which", ["scorer", "final_scorer"])
def test_scores_do_not_depend_on_where_the_audio_is_cut(which, request, monkeypatch):
    scorer = request.getfixturevalue(which)
    _, hop, (before, after), _ = scorer.timing
    samples = restless_noise(700, hop)
    whole = score(scorer, samples)
    window = score(scorer, samples[(400 - before) * hop : (407 + after) * hop])
    assert np.array_equal(window[before:-after], whole[400:407])
    monkeypatch.setattr(network_module, "WINDOW_ROWS", 111)
    assert np.array_equal(score(scorer, samples), whole)


@pytest.mark.parametrize("gain", [0.01, 1000])
def test_scores_do_not_depend_on_the_level(scorer, gain):
    samples = restless_noise(100, scorer.timing.hop)
    np.testing.assert_allclose(score(scorer, samples * gain), score(scorer, samples), atol=0.05)


@pytest.mark.parametrize("length", [0, 1, 479, 480, 481])
@pytest.mark.parametrize("value", [0, 1])
def test_any_length_gives_a_finite_row_per_hop(scorer, length, value):
    scores = score(scorer, np.full(length, value, np.float32))
    assert scores.shape == (-(-length // 480), 3) and scores.dtype == np.float32 and np.isfinite(scores).all()


def test_a_restored_scorer_scores_alike_from_several_threads(scorer):
    restored, clips = (
        NetScorer.restore(scorer.store()),
        [restless_noise(50 + n, scorer.timing.hop, n) for n in range(6)],
    )
    with ThreadPoolExecutor(3) as pool:
        for clip, scores in zip(clips, pool.map(lambda clip: score(restored, clip), clips), strict=True):
            assert np.array_equal(scores, score(scorer, clip))


def test_the_sample_keeps_its_features_in_eight_bits():
    features = np.random.default_rng(0).exponential(1, (50, 4))
    np.testing.assert_allclose(
        EmbeddingSample.of(np.sqrt(features), np.zeros(50), np.zeros(50)).features, features, atol=0.03
    )


def test_a_graph_that_names_another_file_is_refused(scorer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_model_from_string(scorer.encoder.graph)
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    with pytest.raises(ValueError, match="other files"):
        NetScorer.restore(replace(scorer.store(), files={GRAPH_FILE: (tmp_path / "split.onnx").read_bytes()}))


@pytest.mark.parametrize("length", [0, 10, 5000])
def test_a_truncated_graph_is_refused_quietly(scorer, length, capfd):
    with pytest.raises(ValueError, match="its network"):
        NetScorer.restore(replace(scorer.store(), files={GRAPH_FILE: scorer.encoder.graph[:length]}))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "change",
    [
        {"front_end": asdict(FRONT_END) | {"rate": 1}},
        {"front_end": asdict(FRONT_END) | {"rate": 8e3}},
        {"front_end": {"rate": 8000}},
        {"reach": [10**9, 0]},
        {"sounds": ["a"]},
        {"kinds": []},
    ],
)
def test_a_header_that_does_not_fit_is_refused(scorer, change):
    stored = scorer.store()
    with pytest.raises((ValueError, KaeError), match="its "):
        NetScorer.restore(replace(stored, header=stored.header | change))
