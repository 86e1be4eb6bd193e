import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from kae import (
    ContextFinder,
    ContextSettings,
    Detector,
    Event,
    KaeError,
    Reviser,
    read_context_settings,
    train_contexts,
)
from kae.contexts.model import ContextModel
from kae.contexts.stretches import FrameScorer, Stretch
from kae.corpus import LabelledRecording
from kae.jobs import Runner
from kae.labels import FORMATS, read_labels
from kae.model import save_model
from kae.training.contexts.examples import ContextExamples, decode_all
from kae.training.contexts.fitting import fit_contexts

RATE = 16000
FOUND = ["leak", "alarm", "leak"]


def decode(detector, path, contexts, events=None):
    truth = LabelledRecording(path.name, path, events or (), "", regions=None if events else (), contexts=contexts)
    return decode_all(detector, [truth], Runner(jobs=1))[0]


def labels(contexts):
    return [context.label for context in contexts]


def blocks(samples, size=4000):
    return (samples[start : start + size] for start in range(0, len(samples), size))


@pytest.mark.parametrize("engine", ["bayes", "bayes-complete", "svm"])
def test_contexts_are_found_and_a_lone_effect_gets_none(scenes, engine):
    contexts = ContextFinder(scenes.model, engine=engine, uncategorised=True).detect(scenes.samples, RATE)
    assert labels(contexts) == labels(scenes.contexts)
    for found, true in zip(contexts, scenes.contexts, strict=True):
        assert (found.onset, found.offset) == pytest.approx((true.onset, true.offset), abs=0.2)
    assert labels(ContextFinder(scenes.model, engine=engine).detect(scenes.wav)) == FOUND


def test_the_baseline_needs_audio(scenes):
    finder = ContextFinder(scenes.model, engine="gmm")
    assert labels(finder.detect(scenes.wav))[0] == "leak"
    with pytest.raises(KaeError, match="need the audio"):
        finder.from_events(scenes.events)


def test_events_alone_give_the_same_contexts(scenes):
    finder = ContextFinder(scenes.model)
    assert finder.from_events(Detector(scenes.model, backgrounds=True).detect(scenes.wav)) == finder.detect(scenes.wav)
    assert labels(finder.from_events(scenes.events[::-1])) == FOUND


@pytest.mark.parametrize("samples", [0, 10, 5 * RATE])
@pytest.mark.parametrize("options", [{"nbest": 3}, {"engine": "gmm"}])
def test_audio_without_effects_has_no_context(scenes, samples, options):
    finder = ContextFinder(scenes.model, uncategorised=True, **options)
    assert finder.detect(np.zeros(samples, np.float32), RATE) == []
    assert Reviser(finder).detect(np.zeros(samples, np.float32), RATE) == []


def test_live_audio_gives_the_contexts_of_a_file_each_soon_after_its_gap(scenes):
    finder, heard = ContextFinder(scenes.model, nbest=3), []
    source = (heard.append(len(block)) or block for block in blocks(scenes.samples))
    live = [(c, sum(heard) / RATE) for c in finder._events(source, True, 1)]
    whole = finder.detect(scenes.samples, RATE)

    assert [(c.onset, c.offset, c.label) for c, _ in live] == [(c.onset, c.offset, c.label) for c in whole]
    assert [c.alternatives[2].log_score for c, _ in live] == pytest.approx([c.alternatives[2].log_score for c in whole])
    assert all(time < context.offset + 3 + 2 for context, time in live)


@pytest.mark.parametrize("revises", [False, True])
def test_padding_does_not_hold_live_results_back_until_the_next(scenes, revises):
    def analyser(pad):
        finder = ContextFinder(Detector(scenes.model, pad=pad), pad=pad)
        return Reviser(finder) if revises else finder

    def times_given(pad):
        heard = []
        source = (heard.append(len(block)) or block for block in blocks(scenes.samples))
        return {(e.offset - pad, e.label): sum(heard) / RATE for e in analyser(pad)._events(source, True, 1)}

    plain, padded = (np.array([(key[0], time) for key, time in sorted(times_given(p).items())]) for p in (0, 0.01))
    assert padded[:, 0] == pytest.approx(plain[:, 0], abs=0.011)
    assert (padded[:, 1] <= plain[:, 1] + 1).all()


@pytest.mark.parametrize("kind", ["scenes", "one endless effect"])
def test_stretches_tile_the_recording_and_stay_short(scenes, kind):
    samples = (
        scenes.samples if kind == "scenes" else scenes.samples + 0.1 * np.sin(0.4 * np.arange(len(scenes.samples)))
    )
    listener = FrameScorer(Detector(scenes.model), with_frames=False)
    whole = listener.whole(*listener.score(samples.astype(np.float32), RATE))

    pieces = list(listener.stretches(blocks(samples.astype(np.float32)), 16.0, True, 1, longest=5.0))

    assert max(len(piece.scores) for piece in pieces) * whole.hop < 5.5
    assert [piece.start for piece in pieces[1:]] == np.cumsum([len(piece.scores) for piece in pieces[:-1]]).tolist()
    assert np.concatenate([piece.scores for piece in pieces]) == pytest.approx(whole.scores, rel=1e-3, abs=1e-2)
    assert labels(event for piece in pieces for event in piece.events) == labels(whole.events)


def planted(model, spans, seconds=12):
    """A stretch whose frames favour the background, but for spans with the given scores by sound."""
    decoder, hop = Detector(model, backgrounds=True).decoder, model.hop_seconds
    by_sound = np.tile([0.0 if sound.background else -20.0 for sound in model.sounds], (round(seconds / hop), 1))
    for (onset, offset), scores in spans.items():
        by_sound[round(onset / hop) : round(offset / hop)] = [scores.get(name, -20) for name in model.names]
    scores = by_sound[:, decoder.owners].astype(np.float32)
    return Stretch(decoder.decode(scores), hop, 0, scores)


@pytest.fixture(scope="module")
def even(scenes):
    """With one way through all effects, so that only the planted scores tell them apart."""
    topology = scenes.model.sounds[0].topology
    return replace(scenes.model, sounds=tuple(replace(sound, topology=topology) for sound in scenes.model.sounds))


def test_the_lists_are_weighed_together(even):
    stretch = planted(even, {(2, 2.5): {"beep": 0}, (2.8, 4.3): {"beep": 0, "hiss": -0.01}, (4.6, 5.1): {"beep": 0}})
    (plain,), (weighed,) = (ContextFinder(even, engine="rules", nbest=n).of_stretches([stretch]) for n in (0, 20))
    first, second = weighed.alternatives[:2]

    assert (plain.alternatives, plain.posteriors["leak"]) == (None, 0)
    assert (labels(first.effects), labels(second.effects)) == (["beep"] * 3, ["beep", "hiss", "beep"])
    assert second.weight / first.weight == pytest.approx(np.exp(second.log_score - first.log_score), rel=0.01)
    assert second.weight - 1e-3 <= weighed.posteriors["leak"] <= 1 - first.weight + 1e-3


def test_revision_corrects_a_doubtful_effect_and_leaves_a_clear_one(even):
    hiss, doubtful, clear = {"hiss": 0}, {"beep": 0, "hiss": -0.1}, {"beep": 0}
    stretch = planted(even, {(1, 2): hiss, (3, 3.6): doubtful, (4, 5): hiss, (6, 6.6): clear, (7, 8): hiss})
    revised = Reviser(ContextFinder(even, engine="rules")).of_stretches([stretch])
    assert labels(event for event in stretch.events if event.label != "noise") == ["hiss", "beep"] * 2 + ["hiss"]
    assert labels(revised) == ["hiss", "hiss", "hiss", "beep", "hiss"]


@pytest.mark.parametrize("engine", ["bayes", "bayes-complete", "svm", "rules", "gmm"])
def test_a_model_with_one_sound_less_and_one_more_goes_on_working(scenes, engine):
    sounds = tuple(replace(s, name="whistle") if s.name == "beep" else s for s in scenes.model.sounds)
    finder = ContextFinder(replace(scenes.model, sounds=sounds), engine=engine, nbest=2, uncategorised=True)
    assert labels(finder.detect(scenes.wav)) == ["leak", "leak"]
    assert labels(Reviser(finder).detect(scenes.wav)).count("whistle") == 3


def test_finders_go_to_other_processes(scenes):
    reviser = Reviser(ContextFinder(scenes.folder, engine="svm", gap=2.5))
    assert pickle.loads(pickle.dumps(reviser)).detect(scenes.wav) == reviser.detect(scenes.wav)


def test_json_gives_every_posterior_the_effects_and_the_lists(kae, scenes):
    status, out, _ = kae("contexts", "--model", scenes.folder, scenes.wav, "--format", "json", "--nbest", 4, "--all")
    document = json.loads(out)
    leak, lone = document["events"][:2]
    assert (status, document["engine"]) == (0, "bayes")
    assert list(leak["posteriors"]) == ["alarm", "leak", "trouble"]
    assert leak["confidence"] == leak["posteriors"]["leak"]
    assert [effect["event_label"] for effect in leak["effects"]] == ["hiss"] * 3
    assert (lone["effects"], len(lone["other_effects"])) == ([], 1)
    assert len({tuple(e["event_label"] for e in entry["effects"]) for entry in leak["alternatives"]}) == 4
    assert sum(entry["weight"] for entry in leak["alternatives"]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_is_written(kae, scenes, format_):
    status, out, _ = kae("contexts", "--model", scenes.folder, scenes.wav, "--format", format_)
    assert status == 0
    assert len(out.splitlines()) >= len(FOUND)


def test_a_batch_gives_each_file_its_contexts(kae, scenes, tmp_path):
    files = [scenes.wav, scenes.paths[0]]
    assert kae("contexts", "--model", scenes.folder, *files, "--nj", 2, "--nbest", 2, "-o", tmp_path / "c.json")[0] == 0
    assert [labels(found) for found in read_labels(tmp_path / "c.json").values()] == [FOUND, ["alarm", "leak"] * 2]


def test_detect_revises_on_request_and_keeps_its_other_options(kae, scenes):
    status, out, _ = kae("detect", "--model", scenes.folder, scenes.wav, "--revise", "--labels", "beep")
    assert (status, [line.split("\t")[3] for line in out.splitlines()[1:]]) == (0, ["beep"] * 3)


def test_finding_contexts_imports_no_large_library(scenes):
    calls = [["detect", str(scenes.wav)], ["info"], ["contexts", "--engine", "svm", str(scenes.wav)]]
    script = f"""
import sys
from kae.cli import main
assert not any(main([*call, "--model", {str(scenes.folder)!r}]) for call in {calls})
assert not {{"networkx", "sklearn", "torch"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_info_names_the_contexts(kae, scenes):
    facts = json.loads(kae("info", "--model", scenes.folder, "--json")[1])["contexts"]
    assert (facts["categories"], facts["engine"], facts["gap"]) == (["alarm", "leak"], "bayes", 3)


@pytest.mark.parametrize("option", [["--nbest", 101], ["--nbest", -1], ["--gap", 0], ["--gap", "nan"]])
def test_wrong_options_are_a_wrong_call(kae, scenes, option):
    assert kae("contexts", "--model", scenes.folder, scenes.wav, *option)[:2] == (2, "")


@pytest.mark.parametrize("call", [["contexts"], ["detect", "--revise"]])
def test_a_model_without_contexts_says_so(kae, toy, call):
    status, _, err = kae(*call, "--model", toy.folder, toy.wav)
    assert status == 1
    assert "knows no contexts" in err


def test_damage_to_any_array_is_refused(kae, scenes, tmp_path):
    stored = scenes.model.contexts
    for name, array in stored.arrays.items():
        damaged = replace(scenes.model, contexts=replace(stored, arrays={**stored.arrays, name: np.r_[array, array]}))
        with pytest.raises(KaeError, match="damaged model"):
            ContextModel.of(damaged)
    save_model(damaged, tmp_path / "model")
    assert kae("contexts", "--model", tmp_path / "model", scenes.wav)[0] == 1


def test_categories_and_arcs_come_from_the_labels_and_unnamed_recordings_are_unlabelled(scenes, toy):
    shouted = {
        name: [replace(c, label=c.label.replace("none", "None")) for c in spans]
        for name, spans in scenes.labels.items()
    }
    del shouted["3.wav"]
    model = train_contexts(
        scenes.paths, shouted, toy.model, ContextSettings(grouping=scenes.settings.grouping, gaussians=1)
    )
    assert ContextModel.of(model).scheme.settings.categories == {"alarm": ["beep"], "leak": ["hiss"]}
    assert labels(ContextFinder(model).detect(scenes.wav)) == FOUND
    with pytest.raises(KaeError, match="unknown engine 'rules'"):
        ContextFinder(model, engine="rules")


def test_a_single_labelled_context_is_enough_to_train(scenes, toy):
    model = train_contexts([toy.wav], {"toy": [Event(2, 12, "busy")]}, toy.model)
    assert labels(ContextFinder(model).detect(toy.wav)) == ["busy"]


@pytest.mark.parametrize(
    ("contexts", "complaint"),
    [
        ({"0.wav": [Event(1, 3, "alarn")]}, "unknown category 'alarn'; the nearest is 'alarm'"),
        ({"0.wav": [Event(1, 3, "none")]}, "name 0 categories"),
        ({"7.wav": [Event(1, 3, "alarm")]}, "no recording '7.wav'"),
        ({"0.wav": [Event(900, 903, "alarm")]}, "past its end"),
        ({"0.wav": [Event(0, 0.5, "alarm")]}, "finds no effect in any labelled context"),
    ],
)
def test_bad_labels_are_refused(scenes, toy, contexts, complaint):
    with pytest.raises(KaeError, match=complaint):
        train_contexts(scenes.paths[:1], contexts, toy.model, scenes.settings)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("categoris = {}", "the nearest is 'categories'"),
        ("categories = { alarm = ['bep'], leak = [] }", "unknown sound 'bep'; the nearest is 'beep'"),
        ("categories = { None = ['beep'] }", "no category may be named"),
        ("categories = { alarm = [], Alarm = [] }", "share a name"),
        ("categories = { alarm = [] }\nbroader = { all = ['alarn'] }", "the nearest is 'alarm'"),
        ("categories = { alarm = [] }\nrules = [{ category = 'alarm' }]", "a rule needs"),
        ("engine = 'rules'", "needs rules"),
        ("[contexts.grouping]\ngap = -1", "the gap must be positive"),
    ],
)
def test_bad_settings_are_refused(scenes, toy, tmp_path, text, complaint):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(KaeError, match=complaint):
        train_contexts(scenes.paths, scenes.labels, toy.model, read_context_settings(tmp_path / "c.toml"))


def test_cross_validation_keeps_sets_of_sources_apart(scenes, toy):
    """The second set has its categories swapped, so whatever is learned from one set is wrong in the other."""
    swapped, heard = {"alarm": "leak", "leak": "alarm", "none": "none"}, []
    for index, (path, contexts) in enumerate(zip(scenes.paths, scenes.labels.values(), strict=True)):
        true = [replace(context, label=swapped[context.label]) for context in contexts] if index == 3 else contexts
        heard.append(decode(Detector(toy.model), path, contexts=true))

    def f1(sources):
        marked = [replace(each, fold=number) for each, number in zip(heard, sources, strict=True)]
        return fit_contexts(toy.model, marked, scenes.settings).trials["bayes-complete"].scores.macro.f1

    assert f1([None] * 4) == pytest.approx(0.75)
    assert f1([0, 0, None, 1]) == 0


def test_true_events_tune_revision_and_add_examples(scenes, toy):
    heard = [decode(Detector(toy.model), scenes.wav, contexts=scenes.contexts, events=scenes.events)]
    model = fit_contexts(toy.model, heard, scenes.settings).model
    assert ContextExamples.of(model.scheme, heard).detected.tolist() == [True] * 4 + [False] * 4
    assert [model.scheme.effects[index] for index in model.revision.argmax(1)] == ["beep", "hiss"]


def test_false_contexts_are_counted_in_recordings_that_have_none(scenes, toy):
    detector = Detector(toy.model)
    heard = [decode(detector, path, contexts=scenes.labels[path.name]) for path in scenes.paths]
    trials = fit_contexts(toy.model, [*heard, decode(detector, scenes.wav, contexts=[])], scenes.settings).trials
    assert trials["rules"].false_alarms == pytest.approx(4 * 3600 * RATE / len(scenes.samples))


def test_kae_train_learns_contexts_for_a_given_detector(kae, scenes, toy, tmp_path):
    data = scenes.paths[0].parent
    options = ["--contexts-only", "--model", toy.folder, "--settings", tmp_path / "c.toml"]
    (tmp_path / "c.toml").write_text("[contexts]\n" + (data / "contexts.toml").read_text())
    assert kae("train", data, "-o", tmp_path / "model", *options)[0] == 0
    assert labels(ContextFinder(tmp_path / "model").detect(scenes.wav)) == FOUND


@pytest.mark.parametrize("engine", ["bayes", "bayes-complete", "svm", "rules", "gmm"])
def test_a_stored_model_pins_the_format(scenes, root, engine):
    found = labels(ContextFinder(root / "tests/contexts/stored", engine=engine, uncategorised=True).detect(scenes.wav))
    assert [found[0], *found[2:]] == FOUND
