import os
import struct
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from kae.audio import ShellCommand, open_audio, probe, read_audio, write_audio
from kae.errors import KaeError


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def with_lengths(wav, riff, data):
    return (
        wav[:4]
        + struct.pack("<I", len(wav) - 8 if riff is None else riff)
        + wav[8:40]
        + struct.pack("<I", data)
        + wav[44:]
    )


def rebuilt(wav, before=b"", after=b""):
    return chunk(b"RIFF", wav[8:36] + before + wav[36:] + after)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_samples_equal_libsndfiles(tmp_path, container, subtype):
    if not soundfile.check_format(container, subtype):
        subtype = "PCM_S8"
    path = tmp_path / "wrong extension.mp3"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, 8001), 8000, subtype, format=container)
    expected = soundfile.read(path, dtype="float32")[0][:8001]
    np.testing.assert_array_equal(read_audio(path, None)[:8001], expected)
    assert probe(path).duration == pytest.approx(1, abs=0.002)


UNTIDY = {
    "JUNK and FLLR": lambda wav: rebuilt(wav, chunk(b"JUNK", b"x" * 27) + chunk(b"FLLR", bytes(5000))),
    "tags after the audio": lambda wav: rebuilt(wav, after=chunk(b"iXML", b"<a/>" * 999) + chunk(b"cue ", bytes(4))),
    "ID3 outside the RIFF chunk": lambda wav: wav + b"ID3\3\0\0" + b"\x7f" * 500,
    "lengths 0": lambda wav: with_lengths(wav, 0, 0),
    "data length 0": lambda wav: with_lengths(wav, None, 0),
    "empty header": lambda wav: with_lengths(wav, 36, 0),
    "ffmpeg's pipe": lambda wav: with_lengths(wav, 0xFFFFFFFF, 0xFFFFFFFF),
    "sox's pipe": lambda wav: with_lengths(wav, 0x7FFFF024, 0x7FFFF000),
    "arecord's pipe": lambda wav: with_lengths(wav, 0x80000024, 0x80000000),
    "stale after a crash": lambda wav: with_lengths(wav, 32036, 32000),
}


@pytest.mark.parametrize("change", UNTIDY)
def test_untidy_headers_give_all_the_audio_from_a_file_and_a_pipe(clean, sound, tmp_path, caplog, change):
    path = tmp_path / "a.wav"
    path.write_bytes(UNTIDY[change](clean.read_bytes()))
    np.testing.assert_array_equal(read_audio(path, 16000), sound)
    np.testing.assert_array_equal(read_audio(ShellCommand(f"cat '{path}'"), 16000), sound)
    np.testing.assert_array_equal(read_audio(path, 16000, 4.5, 5), sound[72000:80000])
    assert probe(path).duration == 6
    assert not caplog.messages


def test_compressed_wav_with_length_0(encode, sound, likeness):
    path = encode("a.wav", "IN -c:a adpcm_ms")
    wav = path.read_bytes()
    at = wav.index(b"data") + 4
    path.write_bytes(wav[:at] + bytes(4) + wav[at + 4 :])
    assert likeness(read_audio(path, 16000), sound) > 0.99


def test_truncation_gives_what_is_there_and_a_warning(clean, sound, tmp_path, caplog):
    path = tmp_path / "cut.wav"
    path.write_bytes(clean.read_bytes()[: 44 + 64001])
    np.testing.assert_array_equal(read_audio(path, 16000), sound[:32000])
    assert caplog.messages == [f"{path}: truncated: the audio ends at 2.00 s of 6.00 s"]


def test_joined_files_may_change_rate_and_channels(clean, encode, sound, tmp_path, likeness):
    path = tmp_path / "joined.wav"
    path.write_bytes(clean.read_bytes() + encode("b.wav", "IN -ar 44100 -af pan=stereo|c0=c0|c1=c0").read_bytes())
    assert probe(path).duration == 12
    assert likeness(read_audio(path, 16000), np.tile(sound, 2)) > 0.999
    assert likeness(read_audio(path, 16000, 10), sound[64000:]) > 0.999


def test_times_are_exact_beyond_4_gb(clean, sound, tmp_path):
    path, wav, hours = tmp_path / "sparse.wav", clean.read_bytes(), 40
    with path.open("wb") as file:
        file.write(with_lengths(wav, 0xFFFFFFFF, 0xFFFFFFFF)[:44])
        file.seek(44 + hours * 3600 * 32000)
        file.write(wav[44:])
    np.testing.assert_array_equal(read_audio(path, 16000, hours * 3600), sound)


def test_live_audio_comes_out_before_more_goes_in(encode, tmp_path):
    path, pipe = encode("a.wav", "IN -ar 44100 -ac 2 -c:a pcm_s24le"), tmp_path / "pipe"
    os.mkfifo(pipe)
    wav, heard, in_time = path.read_bytes(), threading.Event(), []

    def feed():
        with pipe.open("wb", buffering=0) as file:
            file.write(wav[:264601])  # a second, and part of a sample
            in_time.append(heard.wait(20))
            file.write(wav[264601:])

    threading.Thread(target=feed, daemon=True).start()
    blocks = []
    with open_audio(pipe, 16000) as audio:
        assert audio.duration is None
        for block in audio:
            blocks.append(block)
            if audio.position > 0.75:
                heard.set()
    assert in_time == [True]
    np.testing.assert_array_equal(np.concatenate(blocks), read_audio(path, 16000))


@pytest.mark.parametrize(
    ("rate", "channels", "limit"), [(1, 1, "1000 to"), (2**31, 1, "1000000 Hz"), (8000, 999, "1 to 64")]
)
def test_limits(tmp_path, rate, channels, limit):
    path = tmp_path / "a.wav"
    layout = struct.pack("<HHIIHH", 1, channels, rate, 0, 2 * channels, 16)
    path.write_bytes(chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", layout) + chunk(b"data", bytes(8000))))
    with pytest.raises(KaeError, match=limit):
        probe(path)


@given(st.lists(st.tuples(st.integers(0, 59), st.integers(0, 255)), max_size=4), st.integers(0, 600))
def test_any_damage_to_a_header_gives_finite_audio_or_a_message(clean, changes, length):
    wav = bytearray(with_lengths(clean.read_bytes()[:600], None, 556))
    for place, value in changes:
        wav[place] = value
    path = clean.with_name("damaged.wav")
    path.write_bytes(wav[: 600 - length])
    try:
        assert np.isfinite(read_audio(path, 16000)).all()
    except KaeError as error:
        assert str(error).startswith(f"{path}: ")


def test_written_audio_reads_back_and_is_clipped(sound, tmp_path):
    write_audio(tmp_path / "a.wav", np.concatenate([sound, [2, -2]]), 16000)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", None), [*sound, 1, -1], atol=2**-15)
