import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from kae.augment import Clip, MixSettings, active_spans, hold_out, mix_soundtrack
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.augment.transforms import change_speed, rms
from kae.errors import KaeError
from kae.settings import parse

RATE = 8000
PITCHES = {"low": 500, "high": 1500, "bed": 3000, "knock": 2200}


def tone(hertz, seconds):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE).astype(np.float32)


def amplitude(track, hertz, onset, offset):
    part = track.samples[round(onset * RATE) : round(offset * RATE)]
    return 2 * abs(np.mean(part * np.exp(2j * np.pi * hertz * np.arange(len(part)) / RATE)))


def mix(seed=0, scenes=None, **settings):
    clips = [Clip(np.pad(tone(PITCHES[name], 1), 4000), name, name, name) for name in ("low", "high")]
    clips += [Clip(tone(PITCHES[name], 2), "noise", name, name) for name in ("bed", "knock")]
    settings = MixSettings(speed=(1, 1), distractors="knock", distractor_chance=1, **settings)
    return mix_soundtrack(clips, ["noise"], RATE, 120, np.random.default_rng(seed), settings, scenes)


def test_events_lie_where_their_sound_is_and_at_the_asked_level():
    track = mix(snr_db=(12, 12), background_db=(-30, -30))
    assert {event.label for event in track.events} == {"low", "high"}
    for event in track.events:
        level = amplitude(track, PITCHES[event.label], event.onset, event.offset) / np.sqrt(2)
        assert 20 * np.log10(level) == pytest.approx(-18, abs=0.3)
        assert amplitude(track, PITCHES[event.label], event.onset - 0.25, event.onset) < level / 30
    assert (track.backgrounds[0].onset, track.backgrounds[-1].offset) == (0, 120)


def test_distractors_sound_between_scenes_and_have_no_label():
    track = mix()
    heard = [second for second in range(120) if amplitude(track, PITCHES["knock"], second, second + 1) > 0.01]
    assert heard
    assert not any(event.onset < second + 0.5 < event.offset for event in track.events for second in heard)


def test_scenes_hold_their_own_effects():
    track = mix(scenes={"rumble": ["low", "absent"], "none": {"high": 1.0}})
    assert {context.label for context in track.contexts} == {"rumble", "none"}
    for context in track.contexts:
        inside = [event.label for event in track.events if context.onset <= event.onset < context.offset]
        assert inside == ["high"] if context.label == "none" else set(inside) == {"low"}


def test_the_seed_decides_the_soundtrack():
    assert np.array_equal(mix(1).samples, mix(1).samples)
    assert not np.array_equal(mix(1).samples, mix(2).samples)


@pytest.mark.parametrize("labels", [[], ["noise"], ["low"], ["low", "noise"]])
@pytest.mark.parametrize("length", [0, 1, 8000])
def test_silent_empty_and_missing_clips_give_silence(labels, length):
    clips = [Clip(np.zeros(length, np.float32), label, label, label) for label in labels]
    track = mix_soundtrack(clips, ["noise"], RATE, 0.2, np.random.default_rng(0), MixSettings(scene_gap=(0, 0)))
    assert not track.events and not track.samples.any()


def test_active_spans_join_short_pauses_and_drop_faint_parts():
    loud, pause = tone(500, 1), np.zeros(RATE, np.float32)
    samples = np.concatenate([pause, loud, pause[:2400], loud, loud / 30, loud / 10])
    assert active_spans(samples, RATE) == [(8000, 26400), (34400, 42400)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("stuvwxyz"))), st.floats(0, 0.99), st.integers(0, 9))
def test_hold_out_splits_whole_sources_and_keeps_every_label(pairs, share, seed):
    clips = [Clip(np.zeros(0), label, source, "") for label, source in pairs]
    kept, held = hold_out(clips, share, seed)
    assert len(kept) + len(held) == len(clips)
    assert not {clip.source for clip in kept} & {clip.source for clip in held}
    assert {clip.label for clip in kept} == {clip.label for clip in clips}


def test_hold_out_holds_the_asked_share():
    clips = [Clip(np.zeros(0), "a", str(index // 2), "") for index in range(40)]
    assert len(hold_out(clips, 0.25)[1]) == 10


def test_speed_moves_pitch_and_length():
    faster = change_speed(tone(500, 1), 1.25)
    assert len(faster) == 6400
    assert np.abs(np.fft.rfft(faster)).argmax() * RATE / len(faster) == 625


def test_a_room_keeps_the_energy_and_dies_away():
    response = Studio(RATE, np.random.default_rng(0)).room()
    assert np.linalg.norm(response) == pytest.approx(1, abs=1e-4)
    assert rms(response[-200:]) < rms(response[200:400]) / 100


@pytest.mark.parametrize("rate", [4000, 16000])
@pytest.mark.parametrize("name", SYNTHESISERS)
def test_synthesisers_give_varied_finite_sound(name, rate):
    studio = Studio(rate, np.random.default_rng(0))
    first, second = (SYNTHESISERS[name](studio) for _ in range(2))
    for samples in first, second:
        assert samples.dtype == np.float32 and np.isfinite(samples).all() and rms(samples) > 1e-3
    assert not np.array_equal(first[:1000], second[:1000])


def test_a_rotor_beats_at_its_blade_rate():
    studio = Studio(RATE, np.random.default_rng(0))
    hertz, power = welch(np.abs(SYNTHESISERS["rotor"](studio)), RATE, nperseg=RATE)
    assert 8 <= hertz[4 + power[4:].argmax()] <= 28


@pytest.mark.parametrize("table", [{"snr_db": [9, 3]}, {"distractors": "("}, {"speed": [0, 1]}])
def test_bad_settings_are_named(table):
    with pytest.raises(KaeError, match=next(iter(table))):
        parse(MixSettings, table, "mix")
