"""An index and a review of `tests/model/format1/sounds.flac`, as release 0.2.0 saved them. Never save them again."""

import shutil
from pathlib import Path

import pytest

import kae
from kae.events import Event
from kae.labels.decisions import REJECTED, Decision
from kae.review.table import ReviewTable

HERE = Path(__file__).parent
SOUNDS = HERE.parent / "model/format1/sounds.flac"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(HERE / "stored", tmp_path / "stored")


def spans(hits):
    return [(hit.filename, hit.event.onset, hit.event.offset) for hit in hits]


def test_a_released_index_gives_the_hits_that_it_gave(stored):
    index = kae.Index(stored / "index")
    assert spans(index.find("warble")) == [("/archive/sounds.flac", 7.02, 8.22)]
    assert spans(index.search(f"{SOUNDS}@4.2-5.5", top=1)) == [("/archive/sounds.flac", 4.32, 5.76)]


def test_a_released_index_follows_its_file_and_grows_with_its_own_model(stored):
    assert kae.build_index(SOUNDS, stored / "index").moved == [str(SOUNDS)]
    kae.build_index(shutil.copy(SOUNDS, stored), stored / "index")
    found = spans(kae.Index(stored / "index").find("warble"))
    assert sorted(found) == sorted((str(path), 7.02, 8.22) for path in (SOUNDS, stored / "sounds.flac"))


def test_a_released_review_keeps_every_decision(stored):
    assert ReviewTable(stored / "review.tsv").read() == {
        str(stored / "sounds.flac"): [
            Decision(Event(1.5, 3.0, "whistle"), Event(1.44, 3.0, "whistle")),
            Decision(Event(4.2, 5.52, REJECTED), Event(4.2, 5.52, "buzz")),
            Decision(Event(7.0, 8.25, "warble")),
        ]
    }
