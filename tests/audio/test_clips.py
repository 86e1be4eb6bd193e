"""Clips keep their source's channels, rate and depth."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from kae.audio import AudioOptions, Recording, ShellCommand, open_audio, read_audio
from kae.batch.clips import Clips
from kae.events import Event

EVENTS = [Event(0.5, 4.0, "a"), Event(1.0, 1.25, "a"), Event(5.5, 6.0, "a")]


def at_the_end(audio, events):
    list(audio)
    yield from ((audio, event) for event in events)


@pytest.fixture(params=["file", "pipe"])
def cut(request, tmp_path):
    def run(path, events=EVENTS):
        recording = Recording("take", path)
        clips = Clips(tmp_path / "clips", [recording])
        if request.param == "file":
            clips.cut(recording, AudioOptions(), events)
        else:
            with open_audio(ShellCommand(f"cat '{path}'"), 8000, AudioOptions(channel=0)) as audio:
                list(clips.cut_live(recording, audio, at_the_end(audio, events)))
        return sorted(Path(tmp_path).glob("clips/a/*"))

    return run


@pytest.mark.parametrize(
    ("name", "subtype", "peak"),
    [
        *[("a.wav", subtype, 1) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32")],
        *[("a.wav", "FLOAT", 10), ("a.wav", "FLOAT", 1e-6), ("a.wav", "DOUBLE", 1)],
        *[("a.flac", "PCM_16", 1), ("a.flac", "PCM_24", 1), ("a.aiff", "PCM_24", 1), ("a.aiff", "PCM_32", 1)],
    ],
)
def test_clips_are_exact(cut, tmp_path, name, subtype, peak):
    samples = np.random.default_rng(0).uniform(-peak, peak, (6 * 44100, 3))
    soundfile.write(tmp_path / name, samples, 44100, subtype)
    source = soundfile.read(tmp_path / name)[0]
    for clip, event in zip(cut(tmp_path / name), EVENTS, strict=True):
        assert (soundfile.info(clip).subtype, soundfile.info(clip).samplerate) == (subtype, 44100)
        expected = source[round(event.onset * 44100) : round(event.offset * 44100)]
        np.testing.assert_array_equal(soundfile.read(clip)[0], expected)


def test_a_lossy_source_is_not_clipped(cut, encode):
    path = encode("a.ogg", "IN -af aformat=flt,volume=4")
    clip = read_audio(cut(path)[0], None)
    assert clip.max() > 1.1
    np.testing.assert_allclose(clip, read_audio(path, None)[8000:64000], atol=1e-5)


def test_a_clip_across_a_change_of_format(cut, encode, clean, sound, likeness, tmp_path):
    path = tmp_path / "joined.wav"
    path.write_bytes(clean.read_bytes() + encode("b.wav", "IN -ar 48000 -af pan=stereo|c0=c0|c1=c0").read_bytes())
    across, after = cut(path, [Event(5, 7, "a"), Event(11, 12, "a")])
    assert (soundfile.info(across).frames, soundfile.info(across).channels) == (96000, 2)
    assert likeness(read_audio(across, 16000), np.tile(sound, 2)[80000:112000]) > 0.999
    assert soundfile.info(after).subtype == "PCM_16"
    assert likeness(read_audio(after, 16000), sound[80000:]) > 0.999
