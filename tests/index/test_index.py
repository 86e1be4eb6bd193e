import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import kae as api
from kae.audio import read_audio, write_audio
from kae.index import building
from kae.index.catalogue import Catalogue
from kae.jobs import Runner

ALONE = Runner(jobs=1)


@pytest.fixture(scope="module")
def built(archive, tmp_path_factory):
    api.build_index(archive / "tapes", folder := tmp_path_factory.mktemp("built") / "index", runner=ALONE)
    return folder


@pytest.fixture
def own(archive, tmp_path, monkeypatch):
    """A copy of the archive, as the current folder."""
    monkeypatch.chdir(shutil.copytree(archive, tmp_path / "own"))


def places(hits):
    return sorted((Path(hit.filename).name, round(hit.event.onset / 2 + hit.event.offset / 2 - 0.5)) for hit in hits)


def rows(output):
    return [line.split("\t") for line in output.splitlines()[1:]]


def test_each_occurrence_is_one_hit_and_the_best_come_first(built, archive):
    hits = api.Index(built).search(archive / "warble.wav", top=6)
    assert places(hits) == [(name, onset) for name in ("<b>c.flac", "a.wav", "b.wav") for onset in (3, 14)]
    assert [hit.event.confidence for hit in hits] == sorted((hit.event.confidence for hit in hits), reverse=True)
    assert {onset for _, onset in places(api.Index(built).search(archive / "rasp.wav", top=3))} == {9}


def test_an_excerpt_finds_the_others_and_not_itself(built, archive):
    hits = api.Index(built).search(f"{archive}/tapes/a.wav@0:09-10,0", top=2)
    assert places(hits) == [("<b>c.flac", 9), ("b.wav", 9)]


def test_unlike_holds_a_sound_down(built, archive):
    index, both = api.Index(built), [archive / "warble.wav", archive / "rasp.wav"]
    for unwanted, onsets in ((f"{archive}/tapes/a.wav@9-10", {3, 14}), (f"{archive}/tapes/a.wav@3-4", {9})):
        assert {onset for _, onset in places(index.search(both, unwanted, top=2))} <= onsets


def test_it_holds_what_the_detector_and_the_context_finder_find(shared, tmp_path):
    samples = read_audio(shared / "corpus/effects/streams/train/train00.ogg", 16000, end=290)
    write_audio(path := tmp_path / "film.wav", samples, 16000)
    api.build_index(path, tmp_path / "index")
    index, events, contexts = (
        api.Index(tmp_path / "index"),
        api.Detector().detect(path),
        api.ContextFinder().detect(path),
    )
    found = [hit.event for hit in index.find(api.load_model().reported)]
    assert sorted((e.onset, e.offset, e.label, e.confidence) for e in found) == sorted(
        (e.onset, e.offset, e.label, e.confidence) for e in events
    )
    assert [e.confidence for e in found] == sorted((e.confidence for e in found), reverse=True)
    assert (contexts[0].onset, contexts[0].offset) in [
        (h.event.onset, h.event.offset) for h in index.find(contexts[0].label)
    ]
    assert sum(file.stat().st_size for file in (tmp_path / "index").glob("vectors*")) < 2e6 * 290 / 3600


def test_a_rerun_hears_only_what_is_new_and_follows_moves_and_deletions(own):
    def update(*paths):
        changes = api.build_index(paths or "tapes", "index", runner=ALONE)
        return {fate: sorted(Path(path).name for path in paths) for fate, paths in vars(changes).items() if paths}

    assert update("tapes", "rasp.wav") == {"heard": ["<b>c.flac", "a.wav", "b.wav", "rasp.wav"]}
    Path("rasp.wav").rename("unplugged")
    Path("tapes/a.wav").rename("tapes/deep/moved.wav")
    Path("tapes/deep/<b>c.flac").unlink()
    shutil.copy("warble.wav", "tapes/b.wav")
    Path("tapes/bad.wav").write_text("no audio")
    assert update() == {"heard": ["b.wav"], "moved": ["moved.wav"], "deleted": ["<b>c.flac"], "failed": ["bad.wav"]}
    assert update() == {"unchanged": ["b.wav", "moved.wav"], "failed": ["bad.wav"]}
    assert places(api.Index("index").search("warble.wav", top=3)) == [("b.wav", 0), ("moved.wav", 3), ("moved.wav", 14)]
    assert places(api.Index("index").search("tapes/deep/moved.wav@9-10", top=1)) == [("rasp.wav", 0)]
    (vectors,) = Path("index").glob("vectors*")
    assert vectors.stat().st_size == (42 + 3 + 3) * api.Index("index").vectoriser.width


def test_a_kill_in_the_middle_of_a_transaction_loses_only_that_file(own):
    script = """
import os, kae
from kae.index import building, catalogue
building.COMMIT_SECONDS, add = -1, catalogue.Catalogue.add
catalogue.Catalogue.add = lambda self, path, *rest: (add(self, path, *rest), path.endswith("b.wav") and os._exit(9))
kae.build_index("tapes", "index", runner=kae.jobs.Runner(jobs=1))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert {name for name, _ in places(api.Index("index").search("warble.wav"))} == {"a.wav"}
    assert len(api.build_index("tapes", "index", runner=ALONE).heard) == 2
    assert len(set(places(api.Index("index").search("warble.wav", top=6)))) == 6


def test_it_can_be_searched_while_it_grows_but_not_written_twice(own, monkeypatch):
    def add_and_search(*arguments):
        add(*arguments)
        seen.append(len({hit.filename for hit in api.Index("index").search("warble.wav")}))
        with pytest.raises(api.KaeError, match="another run"):
            api.build_index("tapes", "index")

    add, seen = Catalogue.add, []
    monkeypatch.setattr(Catalogue, "add", add_and_search)
    monkeypatch.setattr(building, "COMMIT_SECONDS", -1)
    api.build_index("tapes", "index", runner=ALONE)
    assert seen == [0, 1, 2]


def test_the_commands_with_a_model_of_mixtures(kae, own, toy):
    shutil.copy(toy.wav, "tapes")
    assert kae("index", "--model", toy.folder, "tapes", "-o", "index", "--nj", 2)[::2] == (0, "index: 4 heard.\n")
    found = rows(kae("search", "index", "--label", "Beep")[1])
    assert sorted(found) == sorted(
        row for row in rows(kae("detect", "--model", toy.folder, "tapes")[1]) if row[3] == "beep"
    )
    assert kae("search", "index", "--like", "rasp.wav", "--top", 3, "-o", "hits.json", "--clips", "clips")[0] == 0
    assert [round(event["onset"]) for event in json.loads(Path("hits.json").read_text())["events"]] == [9] * 3
    assert len(list(Path("clips/match").iterdir())) == 3
    assert kae("search", "index", "--like", "warble.wav", "--top", 6, "--format", "audacity", "-o", "labels/")[0] == 0
    assert [len(events) for events in api.read_labels("labels").values()] == [2, 2, 2]
    assert kae("index", "tapes", "-o", "index")[::2] == (0, "index: 4 unchanged.\n")


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("search INDEX --like warble.wav@5-2", 2, "a later end"),
        ("search INDEX --like warble.wav@5-6", 1, "ends before the example"),
        ("search INDEX --like missing.wav", 1, "missing.wav"),
        ("search INDEX --label sirn", 2, "the nearest is 'siren'"),
        ("search INDEX --like warble.wav -o warble.wav", 2, "never overwrites"),
        ("search tapes --label siren", 1, "not an index"),
        ("index tapes -o tapes", 2, "neither an index nor an empty folder"),
        ("index - -o new", 2, "is not a file"),
        ("index tapes -o INDEX --model TOY", 2, "another model"),
    ],
)
def test_wrong_calls(kae, own, built, toy, words, status, complaint):
    result = kae(*({"INDEX": built, "TOY": toy.folder}.get(word, word) for word in words.split()))
    assert (result[0], complaint in result[2]) == (status, True)


def test_damage_and_newer_formats_are_named(built, archive, tmp_path):
    def search(change):
        change(copy := shutil.copytree(built, tmp_path / str(len(list(tmp_path.iterdir())))))
        api.Index(copy).search(archive / "rasp.wav")

    with pytest.raises(api.KaeError, match="cut short"):
        search(lambda copy: os.truncate(copy / "vectors-0.bin", 100))
    with pytest.raises(api.KaeError, match="cannot use its catalogue"):
        search(lambda copy: (copy / "catalogue.sqlite").write_text("text" * 100))
    with pytest.raises(api.KaeError, match="newer kae"):
        search(lambda copy: sqlite3.connect(copy / "catalogue.sqlite").execute("PRAGMA user_version = 99"))


def test_several_jobs_build_the_index_that_one_does(kae, archive, built, cmd, tmp_path):
    words = ["index", archive / "tapes", "-o", tmp_path / "index", "--cmd", cmd, "--nj", 2]
    status, _, messages = kae(*words)
    assert (status, messages.splitlines()[-1]) == (0, f"{tmp_path / 'index'}: 3 heard.")
    ours, alone = (kae("search", index, "--like", archive / "warble.wav")[1] for index in (tmp_path / "index", built))
    assert ours == alone and len(rows(ours)) >= 6
    assert kae(*words)[2].endswith("3 unchanged.\n")


def test_short_recordings_that_share_an_inference_get_their_own_contexts(shared, tmp_path):
    samples = read_audio(shared / "corpus/effects/streams/train/train00.ogg", 16000, end=280)
    paths = [tmp_path / "tapes" / f"{index}.wav" for index in range(8)]
    for path, piece in zip(paths, [samples[:16000] * 0, *samples.reshape(7, -1)], strict=True):
        write_audio(path, piece, 16000)
    api.build_index(tmp_path / "tapes", tmp_path / "index", runner=ALONE)
    finder = api.ContextFinder()
    expected = {(str(path), each.onset, each.label) for path in paths for each in finder.detect(path)}
    hits = api.Index(tmp_path / "index").find(list(finder.model.scheme.categories))
    assert len({name for name, *_ in expected}) > 1
    assert {(hit.filename, hit.event.onset, hit.event.label) for hit in hits} == expected
