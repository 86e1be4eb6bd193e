from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from kae.detection.smoother import Smoother, SoundRun
from kae.search.sounds import Sound, Topology

NAMES = "ab.,"
SOUNDS = [Sound(name, name in ".,", Topology.single_state(2), min_duration=3) for name in NAMES]
REACH = 2


def runs_of(text, start=0):
    for name, frames in groupby(text):
        end = start + len(list(frames))
        yield SoundRun(NAMES.index(name), start, end, end - start, 0.0)
        start = end


def smooth(text, piece):
    smoother = Smoother(SOUNDS, 1.0, REACH)
    runs = [run for at in range(0, len(text), piece) for run in smoother.push(list(runs_of(text[at : at + piece], at)))]
    return [(NAMES[run.sound], run.start, run.end) for run in runs + smoother.finish()]


def test_an_isolated_short_event_gives_its_time_to_the_background():
    assert smooth("...a....bbb,,", 99) == [(".", 0, 8), ("b", 8, 11), (",", 11, 13)]


def test_short_events_with_neighbours_stay():
    assert [name for name, _, _ in smooth("...a..a...a..", 99)] == [".", "a", ".", "a", "."]


@given(st.text(NAMES, max_size=40), st.integers(1, 9))
def test_it_follows_the_plain_rule_however_the_path_arrives(text, piece):
    effects = [run for run in runs_of(text) if run.sound < 2]

    def has_neighbour(run):
        others = (other for other in effects if other is not run and other.sound == run.sound)
        return any(max(other.start - run.end, run.start - other.end) <= REACH for other in others)

    kept = [(NAMES[run.sound], run.start, run.end) for run in effects if run.end - run.start >= 3 or has_neighbour(run)]
    assert [run for run in smooth(text, piece) if run[0] in "ab"] == kept
    assert smooth(text, piece) == smooth(text, 99)
