"""Which tracks are heard, in which order channels count, and what a file says of its time."""

import struct

import numpy as np
import pytest
import soundfile

from kae.audio import AudioOptions, ShellCommand, probe, read_audio

SILENT_FIRST = "IN IN -map 0 -map 1 -filter:a:0 volume=0"
FOUR_TRACKS = "PICTURE IN -map 0 -map 1 -map 1 -map 1 -map 1 -ar 48000 -c:a pcm_s24le"


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.mp4", "aac"), ("a.mov", "pcm_s16le")])
def test_the_default_track_is_heard_and_the_other_mentioned(encode, sound, likeness, caplog, name, codec):
    path = encode(name, f"{SILENT_FIRST} -c:a {codec} -disposition:a:0 0 -disposition:a:1 default")
    assert not read_audio(path, 16000, options=AudioOptions(track=0)).any()
    assert not caplog.messages
    assert likeness(read_audio(path, 16000), sound) > 0.9
    assert caplog.messages == [f"{path}: heard audio track 1 and not track 0; --track chooses another"]


@pytest.mark.parametrize(
    ("name", "options", "mention"),
    [
        ("a.mov", "-c:a pcm_s16le -metadata:s:a:0 language=eng -metadata:s:a:1 language=fra", "track 1 (fra)"),
        ("a.mp4", "", "track 1"),
        ("a.mkv", "-c:a pcm_s16le", "track 1"),
        ("a.ogg", "", "track 1"),
    ],
)
def test_alternative_tracks_are_not_joined(encode, caplog, name, options, mention):
    assert not read_audio(encode(name, f"{SILENT_FIRST} {options}"), 16000).any()
    assert f"and not {mention};" in caplog.text


@pytest.mark.parametrize("name", ["a.mov", "a.mxf"])
def test_a_cameras_mono_tracks_are_channels(encode, sound, likeness, caplog, name):
    volumes = " ".join(f"-filter:a:{track} volume={volume}" for track, volume in enumerate([0, 1, 0, 0.5]))
    path = encode(name, f"{FOUR_TRACKS} {volumes}")
    assert (probe(path).channels, probe(path, AudioOptions(track=1)).channels) == (4, 1)
    assert likeness(read_audio(path, 16000), sound) > 0.99
    for channel in range(4):
        alone = read_audio(path, None, options=AudioOptions(track=channel))
        for source in (path, ShellCommand(f"cat '{path}'")):
            np.testing.assert_array_equal(read_audio(source, None, options=AudioOptions(channel)), alone)
    np.testing.assert_array_equal(read_audio(path, None, 5, options=AudioOptions(3)), alone[240000:])
    assert not caplog.messages


def test_a_cameras_track_may_end_early(encode, sound):
    path = encode("a.mov", "-t 1 IN -stream_loop 19 IN -map 0 -map 1 -c:a pcm_s16le")
    first, second = (read_audio(path, None, options=AudioOptions(channel)) for channel in (0, 1))
    np.testing.assert_array_equal(first, np.pad(sound[:16000], (0, 119 * 16000)))
    np.testing.assert_array_equal(second, np.tile(sound, 20))


@pytest.mark.parametrize(("name", "loops"), [("a.ogg", 0), ("long.ogg", 7), ("a.opus", 0), ("a.flac", 0)])
def test_surround_channels_count_as_in_wav(encode, sound, likeness, name, loops):
    path = encode(name, f"-stream_loop {loops} IN -af pan=5.1|FC=c0")
    for start in (0, 5):
        centre = read_audio(path, 16000, start, start + 0.5, AudioOptions(channel=2))
        assert likeness(centre, sound[16000 * start :][:8000]) > 0.9


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-write_bext 1"),
        ("a.wav", "-write_bext 1 -rf64 always"),
        ("a.wav", "-write_bext 1 -c:a adpcm_ms"),
        ("a.flac", f"-metadata zz={'x' * 46}"),  # whose length looks like a digit
        ("a.ogg", ""),
        ("a.mp3", ""),
        ("a.mka", ""),
    ],
)
def test_the_time_reference(encode, name, options):
    path = encode(name, f"IN -metadata time_reference={2**32 + 8000} {options}")
    for source in (path, ShellCommand(f"cat '{path}'")):
        assert probe(source).time_reference == (2**32 + 8000) / 16000
    assert probe(encode(f"plain-{name}", "IN")).time_reference is None


def test_a_bext_chunk_after_the_audio_or_kept_in_flac(clean, sound, tmp_path):
    bext = b"bext" + struct.pack("<I338xQ256x", 602, 48000)
    wav = clean.read_bytes() + bext
    (tmp_path / "a.wav").write_bytes(wav[:4] + struct.pack("<I", len(wav) - 8) + wav[8:])
    soundfile.write(tmp_path / "a.flac", sound, 16000)
    flac = (tmp_path / "a.flac").read_bytes()
    (tmp_path / "a.flac").write_bytes(
        flac[:42] + struct.pack(">I", 2 << 24 | 4 + len(bext)) + b"riff" + bext + flac[42:]
    )
    assert probe(tmp_path / "a.wav").time_reference == probe(tmp_path / "a.flac").time_reference == 3
