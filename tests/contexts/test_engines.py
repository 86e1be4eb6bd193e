from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from kae import Event
from kae.contexts.engines import bayes
from kae.contexts.engines.kinds import KINDS
from kae.contexts.grouping import Span
from kae.contexts.scheme import Evidence, Scheme
from kae.contexts.settings import ENGINES, ContextSettings, read_context_settings

EFFECTS = ["applause", "car_crash", "car_racing", "cheer", "explosion"]
EFFECTS += ["gun_shot", "helicopter", "laughter", "plane", "siren"]


@pytest.fixture(scope="module")
def scheme(root):
    settings = replace(read_context_settings(root / "egs/effects/conf/contexts.toml"), gaussians=2)
    return Scheme(settings, EFFECTS, ["speech", "music", "noise"])


def draw(scheme, count, seed=0):
    """Each category has its first two effects. Helicopters are never heard, and no two categories meet."""
    rng = np.random.default_rng(seed)
    causes = {name: effects[:2] for name, effects in scheme.settings.categories.items()} | {"none": ["siren"]}
    labels = [list(causes)[index % len(causes)] for index in range(count)]
    sounds = np.zeros((count, len(scheme.sounds), 2))
    for row, label in zip(sounds, labels, strict=True):
        for name in (*causes[label], rng.choice(scheme.backgrounds)):
            row[scheme.sounds[name]] = rng.uniform(0.1, 0.4), rng.uniform(0.5, 1)
    frames = [rng.normal(index % len(causes), 1, (30, 29)).astype(np.float32) for index in range(count)]
    return Evidence(sounds, frames), labels


def accuracy(scheme, engine):
    evidence, labels = draw(scheme, 60, seed=1)
    return np.mean(np.array(scheme.decisions(engine.posteriors(evidence), 0.5)[0]) == labels)


def enumerated(network, values):
    """Each node's posterior, from the joint probability of every assignment."""

    def index(assignment, nodes):
        return int("0" + "".join(str(assignment[node]) for node in nodes), 2)

    def log_density(leaf, at, value):
        if np.isnan(value).any():
            return 0
        if network.gated and value[0] == 0:
            return np.log(1 - leaf.presence[at])
        density = multivariate_normal.logpdf(value, leaf.means[at], leaf.covariances[at])
        return density + network.gated * np.log(leaf.presence[at])

    pairs = zip(network.leaves, values, strict=True)
    densities = [[log_density(leaf, at, value) for at in range(len(leaf.presence))] for leaf, value in pairs]
    assignments, logs = list(product((0, 1), repeat=len(network.tables))), []
    for assignment in assignments:
        logs.append(sum(own[index(assignment, up)] for own, up in zip(densities, network.arcs.leaves, strict=True)))
        for (node, *parents), table in zip(network.arcs.families, network.tables, strict=True):
            chance = table[index(assignment, parents)]
            logs[-1] += np.log(chance if assignment[node] else 1 - chance)
    return softmax(logs) @ np.array(assignments)


@pytest.mark.parametrize("name", ["bayes", "bayes-complete"])
@pytest.mark.parametrize(("layers", "gated"), [(2, True), (3, True), (3, False)])
@pytest.mark.parametrize("few_nodes", [0, bayes.FEW_NODES])
def test_the_junction_tree_agrees_with_enumeration(scheme, name, layers, gated, few_nodes, monkeypatch):
    monkeypatch.setattr(bayes, "FEW_NODES", few_nodes)
    broader = {**scheme.settings.broader, "loud": ["excitement", "fight"]} if layers == 3 else {}
    scheme = replace(scheme, settings=replace(scheme.settings, broader=broader, absence_apart=gated))
    evidence, labels = draw(scheme, 60)
    network = KINDS[name].fit(scheme, evidence, scheme.targets(labels))
    rng = np.random.default_rng(2)
    sounds = rng.uniform(size=(4, 13, 2)) * (rng.random((4, 13, 1)) < 0.3)
    sounds[0], sounds[1, ::2] = np.nan, np.nan
    cases = Evidence(np.concatenate([sounds, evidence.sounds[:2]]))

    expected = [enumerated(network, values) for values in cases.root_shares]

    assert network.posteriors(cases) == pytest.approx(np.array(expected), abs=1e-9)


def test_a_long_chain_of_cliques_is_calibrated():
    names = [f"e{index}" for index in range(9)]
    categories = {f"c{index}": names[index : index + 2] for index in range(8)}
    scheme = Scheme(ContextSettings(categories), [*names, "siren"], ["noise"])
    evidence, labels = draw(scheme, 90)
    network = KINDS["bayes"].fit(scheme, evidence, scheme.targets(labels))
    odd = Evidence(np.random.default_rng(0).uniform(size=(2, 11, 2)))
    assert network.posteriors(odd) == pytest.approx(
        np.array([enumerated(network, v) for v in odd.root_shares]), abs=1e-9
    )


@pytest.mark.parametrize("name", ENGINES)
def test_every_engine_learns_and_is_stored_as_finite_arrays(scheme, name):
    evidence, labels = draw(scheme, 120)
    engine = KINDS[name].fit(scheme, evidence, scheme.targets(labels))
    stored = engine.store()

    assert accuracy(scheme, engine) >= 0.95
    assert all(np.isfinite(array).all() for array in stored.arrays.values())
    restored = KINDS[name].restore(scheme, stored)
    assert restored.posteriors(evidence) == pytest.approx(engine.posteriors(evidence), abs=1e-4)
    assert engine.posteriors(evidence)[labels.index("fight"), scheme.nodes.index("violent")] > 0.5


@pytest.mark.parametrize("name", ["bayes", "bayes-complete"])
def test_em_learns_from_missing_labels_and_leaves(scheme, name):
    evidence, labels = draw(scheme, 180)
    evidence.sounds[np.random.default_rng(3).random((180, 13)) < 0.1] = np.nan
    vague = ["violent" if label == "fight" and index % 4 == 1 else "?" for index, label in enumerate(labels)]
    few = KINDS[name].fit(scheme, evidence.take(np.arange(12)), scheme.targets(labels[:12]))
    with_unlabelled = KINDS[name].fit(scheme, evidence, scheme.targets(labels[:12] + vague[12:]))
    fresh, true = draw(scheme, 60, seed=1)

    def error(network):
        """What the true category's posterior lacks."""
        return 1 - network.posteriors(fresh)[:, :5][scheme.targets(true)[:, :5] == 1].mean()

    assert accuracy(scheme, with_unlabelled) >= 0.95
    assert error(with_unlabelled) < error(few) / 2


def test_a_broader_label_leaves_its_categories_open(scheme):
    truth = dict(zip(scheme.nodes, scheme.targets(["entertainment"])[0].tolist(), strict=True))
    assert [name for name, value in truth.items() if np.isnan(value)] == ["excitement", "humor"]
    assert [name for name, value in truth.items() if value == 1] == ["entertainment"]


@pytest.mark.parametrize(
    ("seconds", "label"),
    [
        ({"plane": 1, "explosion": 1, "car_racing": 5}, "air_attack"),
        ({"car_crash": 1, "gun_shot": 5}, "pursuit"),
        ({"gun_shot": 1, "laughter": 5}, "fight"),
        ({"laughter": 3, "applause": 2, "music": 5}, "humor"),
        ({"laughter": 2, "applause": 3}, "excitement"),
        ({"plane": 5}, "none"),
        ({}, "none"),
    ],
)
def test_rules_are_tried_in_order(scheme, seconds, label):
    evidence = Evidence(scheme.describe([Event(0, end, name) for name, end in seconds.items()], Span(0, 10))[None])
    assert scheme.decisions(KINDS["rules"].fit(scheme, evidence, None).posteriors(evidence), 0.5)[0] == [label]


def test_a_context_is_described_by_shares_and_confidences(scheme):
    events = [
        Event(0, 11, "music", 0.5),
        Event(11, 12, "siren", 0.4),
        Event(15, 18, "siren", 0.8),
        Event(18, 20, "dog"),
    ]
    described = scheme.describe(events, Span(10, 20))
    assert described[[scheme.sounds["music"], scheme.sounds["siren"]]].ravel() == pytest.approx([0.1, 0.5, 0.4, 0.7])
    assert np.count_nonzero(described) == 4
