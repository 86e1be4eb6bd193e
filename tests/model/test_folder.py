import hashlib
import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae import Detector, KaeError, load_model, save_model
from kae.migrations import FORMAT_VERSION
from kae.search.grammar import Grammar
from kae.training.tuning import with_decoding, with_durations


@pytest.fixture
def copy(toy, tmp_path):
    return shutil.copytree(toy.folder, tmp_path / "model")


def edit_header(folder, **changes):
    header = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(header | changes))


def edit_arrays(folder, changes):
    """As a careless tool would: with the checksum brought up to date."""
    np.savez(folder / "arrays.npz", **dict(np.load(folder / "arrays.npz")) | changes)
    edit_header(folder, checksums={"arrays.npz": hashlib.sha256((folder / "arrays.npz").read_bytes()).hexdigest()})


def test_a_model_reads_back_whole(toy, tmp_path):
    model = with_decoding(with_durations(toy.model, toy.EVENTS), durations=True, penalty=3.0)
    model = replace(model, grammar=Grammar({"all": ["beep", "hiss"]}), name="toy")
    save_model(model, tmp_path / "a")
    loaded = load_model(tmp_path / "a")
    assert Detector(loaded).detect(toy.wav) == Detector(model).detect(toy.wav)
    save_model(loaded, tmp_path / "b")
    assert (tmp_path / "a/model.json").read_bytes() == (tmp_path / "b/model.json").read_bytes()


def test_a_stored_model_of_format_1_still_detects(toy, root):
    events = Detector(root / "tests/model/format1-gmm").detect(toy.wav)
    assert [(event.label, round(2 * event.onset) / 2) for event in events] == [(e.label, e.onset) for e in toy.EVENTS]


@pytest.mark.parametrize("stored", [False, True])
def test_a_penalty_that_is_edited_in_the_header_is_used(toy, copy, root, tmp_path, stored):
    folder = shutil.copytree(root / "tests/model/format1-gmm", tmp_path / "old") if stored else copy
    model = load_model(folder)
    edit_header(folder, decoding=asdict(model.decoding) | {"penalty": 5000})
    assert Detector(folder).detect(toy.wav) == Detector(with_decoding(model, penalty=5000.0)).detect(toy.wav) == []
    assert Detector(model).detect(toy.wav)


def test_a_newer_model_is_refused(copy):
    edit_header(copy, format_version=FORMAT_VERSION + 1)
    with pytest.raises(KaeError, match="newer kae"):
        load_model(copy)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_a_damaged_model_gets_one_line(copy, kae, toy, name, damage):
    if damage == "cut":
        (copy / name).write_bytes((copy / name).read_bytes()[:300])
    else:
        (copy / name).unlink()
    status, out, err = kae("detect", "--model", copy, toy.wav)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert str(copy) in err


def test_a_pickle_among_the_arrays_does_not_run(copy, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    edit_arrays(copy, {"scorer.means": np.array([Touch()], object)})
    with pytest.raises(KaeError, match="damaged"):
        load_model(copy)
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
def test_any_mangled_part_is_refused_or_harmless(toy, tmp_path_factory, data):
    folder = shutil.copytree(toy.folder, tmp_path_factory.mktemp("mangled") / "model")
    if data.draw(st.booleans()):
        name, array = data.draw(st.sampled_from(sorted(np.load(folder / "arrays.npz").items())))
        changed = [array[:-1], array[None], -array, array * 0, array + 10**6, array.astype(str), array.sum()]
        edit_arrays(folder, {name: data.draw(st.sampled_from(changed))})
    else:
        header = place = json.loads((folder / "model.json").read_text())
        while True:
            key = data.draw(st.sampled_from(sorted(place) if isinstance(place, dict) else range(len(place))))
            if not (isinstance(place[key], dict | list) and place[key] and data.draw(st.integers(0, 4))):
                break
            place = place[key]
        place[key] = data.draw(st.sampled_from([None, -1, 0, 1e300, 10**30, "x", [], {}, True]))
        (folder / "model.json").write_text(json.dumps(header))
    try:
        events = Detector(folder).detect(toy.audio()[24000:40000], toy.RATE)
    except KaeError as error:
        assert str(folder) in str(error)
    else:
        assert all(0 <= event.onset < event.offset <= 1 and 0 <= event.confidence <= 1 for event in events)


def test_saving_never_replaces_what_is_no_model(toy, tmp_path, copy):
    (copy / "notes.txt").write_text("mine")
    for folder in (copy, copy / "notes.txt", tmp_path):
        with pytest.raises(KaeError):
            save_model(toy.model, folder)
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_model_with_nan_is_not_saved(toy, tmp_path):
    scorer = toy.model.scorer
    broken = replace(scorer, standardise=replace(scorer.standardise, mean=scorer.standardise.mean * np.nan))
    with pytest.raises(KaeError, match="NaN"):
        save_model(replace(toy.model, scorer=broken), tmp_path / "model")
    assert not list(tmp_path.iterdir())
