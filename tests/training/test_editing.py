from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import kae
from kae.augment.synthesis import SYNTHESISERS, Studio, backgrounds
from kae.errors import KaeError
from kae.model.description import describe
from kae.search.grammar import Grammar
from kae.training import variants
from kae.training.clustering import learn_selection

STORED = Path(__file__).parent / "stored"
ALL_VARIANTS = {name: getattr(variants, name) for name in ("VARIANTS", "SOUNDTRACKS", "BEDS")}


@pytest.fixture(scope="module", autouse=True)
def few_variants():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"VARIANTS": 60, "SOUNDTRACKS": 2, "BEDS": (backgrounds.steady,)}.items():
            patch.setattr(variants, name, value)
        yield


@pytest.fixture
def all_variants(monkeypatch):
    for name, value in ALL_VARIANTS.items():
        monkeypatch.setattr(variants, name, value)


@pytest.fixture(scope="module")
def buzzes(toys, tmp_path_factory):
    return toys.write_clips(tmp_path_factory.mktemp("clips"), ["buzz"]) / "buzz"


@pytest.fixture(scope="module")
def added(trained, buzzes):
    return kae.add_sound(trained.model, "buzz", buzzes, groups=["insects"])


def scores(model, toys):
    return kae.Detector(model).score(toys.scene(["beep", "buzz"], 3)[0])


def test_the_new_sound_is_found_and_the_others_keep_their_scores(toys, trained, added, tmp_path):
    kae.save_model(added, tmp_path / "model")
    assert toys.heard(tmp_path / "model", ["beep", "buzz", "rise"]) == ["beep", "buzz", "rise"]
    before = scores(trained.model, toys)
    assert np.array_equal(scores(tmp_path / "model", toys)[:, : before.shape[1]], before)
    assert added.sounds[:-1] == trained.model.sounds
    assert added.grammar.groups == {"all": ["beep", "rise"], "insects": ["buzz"]}


def test_a_removed_effect_counts_as_background_and_may_come_back(toys, added, buzzes, tmp_path):
    kae.save_model(kae.remove_sound(added, "Buzz"), tmp_path / "model")
    assert describe(kae.load_model(tmp_path / "model"))["removed"] == ["buzz"]
    assert sorted(describe(kae.load_model(tmp_path / "model"))["sounds"]) == ["background", "beep", "rise"]
    assert toys.heard(tmp_path / "model", ["buzz", "beep"], backgrounds=True) == ["background", "beep", "background"]
    assert toys.heard(kae.add_sound(tmp_path / "model", "buzz", buzzes), ["buzz", "beep"]) == ["buzz", "beep"]


def test_a_background_stops_false_alarms_and_its_removal_undoes_it(toys, trained, tmp_path):
    counted = replace(trained.model, grammar=Grammar(counts={"background": {"beep": 5}, "beep": {"background": 5}}))
    model = kae.add_sound(counted, "fridge", toys.write_clips(tmp_path, ["bleep"]), background=True)
    assert toys.heard(counted, ["bleep", "beep"]) != ["beep"] == toys.heard(model, ["bleep", "beep"])
    undone = kae.remove_sound(model, "fridge")
    assert np.array_equal(scores(undone, toys), scores(counted, toys))
    assert undone.grammar == counted.grammar


@pytest.mark.usefixtures("all_variants")
def test_a_known_sound_is_taught_further_in_its_groups_and_can_be_silenced(toys, trained, buzzes, tmp_path):
    grouped = replace(trained.model, grammar=Grammar({"toys": ["beep", "rise"]}))
    kae.save_model(kae.add_sound(grouped, "Beep", buzzes), tmp_path / "model")
    taught = kae.load_model(tmp_path / "model")
    assert toys.heard(taught, ["buzz", "rise", "beep"]) == ["beep", "rise", "beep"]
    assert (taught.effects, taught.grammar) == (grouped.effects, grouped.grammar)
    for silenced in kae.remove_sound(taught, "beep"), kae.add_sound(grouped, "beep", buzzes, background=True):
        assert toys.heard(silenced, ["buzz", "rise", "beep"]) == ["rise"]
        assert describe(silenced)["removed"] == ["beep"]


@pytest.mark.parametrize(("name", "warns"), [("beep", True), ("fridge", False)])
def test_a_background_that_silences_the_effect_of_its_name_says_so(buzzes, caplog, name, warns):
    kae.add_sound(STORED / "mlp", name, buzzes, background=True)
    assert ("was an effect, and is no longer reported" in caplog.text) == warns


@pytest.mark.usefixtures("all_variants")
def test_an_added_sound_overlaps_the_others(toys, buzzes):
    model, rng = kae.add_sound(None, "buzz", buzzes), np.random.default_rng(0)
    siren = SYNTHESISERS["siren"](Studio(toys.rate, np.random.default_rng(1)))[: 3 * toys.rate]
    samples = np.pad(np.tile(0.05 * siren, 2), 2 * toys.rate) + rng.normal(0, 0.002, 10 * toys.rate)
    samples[5 * toys.rate :][: toys.rate // 2] += 2 * toys.sound("buzz", rng)[: toys.rate // 2]
    sounding = {e.label for e in kae.Detector(model).detect(samples, toys.rate) if e.onset < 5.3 < e.offset}
    assert sounding == {"siren", "buzz"}


@pytest.mark.usefixtures("all_variants")
def test_a_background_holds_down_a_sound_in_another_lane(toys, tmp_path):
    clips = toys.write_clips(tmp_path, ["beep", "bleep"])
    model = kae.add_sound(None, "beep", clips / "beep")
    assert model.sounds[-1].lane > 0
    assert toys.heard(model, ["bleep", "beep"]).count("beep") == 2
    held = kae.add_sound(model, "fridge", clips / "bleep", background=True)
    assert toys.heard(held, ["bleep", "beep"]).count("beep") == 1


@pytest.mark.parametrize("trained", ["gmm"], indirect=True)
def test_gaussian_selection_survives_new_and_lost_columns(trained):
    scorer = trained.model.scorer
    frames = np.random.default_rng(0).normal(size=(300, len(scorer.standardise.mean))).astype(np.float32)
    scorer = replace(scorer, selection=learn_selection(scorer.bank, frames))
    before = scorer.selection.scores(scorer.bank, frames)
    more = scorer.with_mixtures(scorer.bank.mixtures[:1])
    expected = np.hstack([before, scorer.bank.scores(frames)[:, :1]])
    assert np.allclose(more.selection.scores(more.bank, frames), expected)
    fewer = scorer.only(np.arange(scorer.columns) > 0)
    assert np.allclose(fewer.selection.scores(fewer.bank, frames), before[:, 1:])


def test_the_shipped_model_takes_and_loses_sounds_by_command(kae, toys, buzzes, tmp_path):
    assert kae("add", "buzz", *buzzes.iterdir(), "-o", tmp_path / "more", "--group", "violent")[0] == 0
    assert toys.heard(tmp_path / "more", ["buzz"]) == ["buzz"]
    assert kae("remove", "--model", tmp_path / "more", "buzz", "-o", tmp_path / "less")[0] == 0
    assert toys.heard(tmp_path / "less", ["buzz"]) == []
    for output in ("more", "more/inside"):
        assert kae("remove", "--model", tmp_path / "more", "buzz", "-o", tmp_path / output)[0] == 2


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda model, clips: kae.add_sound(model, "Background", clips), "give --background"),
        (lambda model, clips: kae.add_sound(model, " ", clips), "needs a name"),
        (lambda model, clips: kae.add_sound(model, "x", clips / "gone.wav"), "gone.wav"),
        (lambda model, clips: kae.add_sound(model, "x", clips, background=True, groups=["g"]), "no Effect Group"),
        (lambda model, clips: kae.remove_sound(model, "bep"), "the nearest is 'beep'"),
        (lambda model, clips: kae.remove_sound(model, "background"), "only background"),
        (lambda model, clips: kae.remove_sound(kae.remove_sound(model, "beep"), "rise"), "only effect"),
        (lambda model, clips: kae.remove_sound(kae.remove_sound(model, "beep"), "beep"), "removed already"),
    ],
)
def test_wrong_edits_are_refused(buzzes, edit, complaint):
    with pytest.raises(KaeError, match=complaint):
        edit(STORED / "mlp", buzzes)
