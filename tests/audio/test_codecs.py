import socket
from fractions import Fraction

import numpy as np
import pytest

from kae.audio import AudioOptions, ShellCommand, probe, read_audio
from kae.errors import KaeError

FILES = {
    "a.flac": "IN -ar 96000 -sample_fmt s32",
    "a.ogg": "IN -ar 44100 -ac 2",
    "a.opus": "IN",
    "a.mp3": "IN -ar 44100 -ac 2",
    "a.m4a": "IN -ac 8",
    "a.mp4": "PICTURE IN -ar 48000",
    "a.mkv": "PICTURE IN -c:a flac",
    "a.webm": "PICTURE IN",
    "a.ts": "PICTURE IN -ar 48000 -c:a aac",
    "a.wav": "IN -ar 192000 -ac 6",
}


@pytest.mark.parametrize("name", FILES)
def test_formats_give_the_sound_at_its_times(encode, sound, likeness, caplog, name):
    path = encode(name, FILES[name])
    path = path.rename(path.with_suffix(".txt"))
    found = read_audio(path, 16000)
    assert len(found) == pytest.approx(len(sound), abs=1024)
    assert probe(path).duration == pytest.approx(6, abs=0.25)
    shifts = range(-160, 161) if name == "a.webm" else [0]  # some muxers misstate Opus's delay by milliseconds
    assert max(likeness(found[16000 + shift :], sound[16000:24000]) for shift in shifts) > 0.97
    stretch = read_audio(path, 16000, 5.25, 5.75)
    assert len(stretch) == 8000
    assert max(likeness(found[84000 + shift :], stretch) for shift in range(-160, 161)) > 0.97
    assert not caplog.messages


@pytest.mark.parametrize("name", ["a.flac", "a.opus", "a.ogg", "a.mkv", "a.ts", "a.mp3", "a.mp4"])
def test_a_pipe_gives_the_samples_of_the_file(encode, name):
    path = encode(name, FILES[name])
    piped = read_audio(ShellCommand(f"cat '{path}'"), 16000)
    np.testing.assert_allclose(piped[:95000], read_audio(path, 16000)[:95000], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.flac", ""),
        ("a.mp3", ""),
        ("a.m4a", "-movflags faststart"),
        ("a.mka", ""),
        ("a.aiff", ""),
        ("a.ogg", ""),
        ("a.opus", ""),
    ],
)
def test_truncation_gives_what_is_there_and_a_warning(encode, sound, likeness, caplog, name, options):
    path = encode(name, f"IN {options}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    found = read_audio(path, 16000)
    assert 2 < len(found) / 16000 < 4.5
    assert likeness(found, sound[:32000]) > 0.9
    assert len(caplog.messages) == 1
    assert caplog.messages[0].startswith(f"{path}: truncated")


@pytest.mark.parametrize("name", ["a.flac", "a.ogg"])
def test_damage_in_the_middle_leaves_the_rest_at_its_times(encode, sound, likeness, caplog, name):
    path = encode(name, "IN")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 300] = bytes(300)
    path.write_bytes(content)
    assert likeness(read_audio(path, 16000)[80000:], sound[80000:]) > 0.9
    assert "missing" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("mp3", "-write_xing 0 -id3v2_version 0"), ("aac", ""), ("ogg", ""), ("ts", ""), ("mp3", "")],
)
def test_rate_and_channels_may_change_midway(encode, sound, tmp_path, likeness, suffix, options):
    first, second = (
        encode(f"1.{suffix}", f"IN -ar 32000 {options}"),
        encode(f"2.{suffix}", f"IN -ar 48000 -ac 2 {options}"),
    )
    path = tmp_path / "joined"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    found = read_audio(path, 16000)
    assert len(found) / 16000 == pytest.approx(12, abs=0.25)
    match = np.correlate(found[160000:180000], sound[70000:74000])
    assert (160000 + match.argmax() - 70000) / 16000 == pytest.approx(6, abs=0.2)
    assert likeness(found[160000 + match.argmax() :], sound[70000:74000]) > 0.9


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_late_audio_lies_on_the_videos_timeline(encode, sound, caplog, name):
    found = read_audio(encode(name, "PICTURE -itsoffset 2 IN -c:a aac -ar 48000"), 16000)
    assert not found[:31000].any()
    assert np.correlate(found[47000:53000], sound[16000:20000]).argmax() == pytest.approx(1000, abs=16)
    assert "missing, first at 0.00 s" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "pcm_s16le"), ("a.ts", "aac")])
def test_a_gap_becomes_silence(encode, sound, caplog, name, codec):
    path = encode(name, f"PICTURE IN -af aselect='not(between(t,2,4))' -c:a {codec}")
    found = read_audio(path, 16000)
    assert not found[38000:60000].any()
    assert np.correlate(found[79000:85000], sound[80000:84000]).argmax() == pytest.approx(1000, abs=16)
    assert "missing, first at 2." in caplog.text


def test_a_long_ogg_file_keeps_its_times_after_a_hole(encode, sound, likeness, caplog):
    path = encode("long.ogg", "-stream_loop 46 IN -q 0")
    content = bytearray(path.read_bytes())
    content[20000:20300] = bytes(300)
    path.write_bytes(content)
    assert likeness(read_audio(path, 16000)[20 * len(sound) :], sound) > 0.9
    assert "missing" in caplog.text
    assert likeness(read_audio(path, 16000, 121, 126), sound[16000:]) > 0.9


def test_audio_that_starts_a_frame_late_is_no_cause_for_a_warning(encode, sound, caplog):
    found = read_audio(encode("a.mkv", "PICTURE -itsoffset 0.08 IN -c:a pcm_s16le"), 16000)
    np.testing.assert_array_equal(found[1280:], sound)
    assert not caplog.messages


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_picture_that_outlasts_the_audio_is_no_truncation(encode, caplog, name):
    assert len(read_audio(encode(name, "PICTURE -t 4 IN -c:a aac"), 16000)) / 16000 == pytest.approx(4, abs=0.2)
    assert not caplog.messages


def test_a_variable_bit_rate_without_a_length_is_no_truncation(encode, caplog):
    path = encode("a.mp3", "IN -af adelay=2000 -q:a 2 -write_xing 0")
    assert len(read_audio(path, 16000)) / 16000 == pytest.approx(8, abs=0.2)
    assert not caplog.messages


def test_tracks_frame_rate_and_timecode(encode, sound):
    path = encode(
        "a.mov",
        "PICTURE IN IN -map 0 -map 1 -map 2 -filter:a:0 volume=0 -c:a pcm_s16le -r 30000/1001 -timecode 01:00:00;00",
    )
    assert (probe(path).frame_rate, probe(path).timecode) == (Fraction(30000, 1001), "01:00:00;00")
    assert not read_audio(path, 16000, options=AudioOptions(track=0)).any()
    np.testing.assert_array_equal(read_audio(path, 16000, options=AudioOptions(track=1)), sound)
    with pytest.raises(KaeError, match="no audio track 2; it has 2"):
        probe(path, AudioOptions(track=2))


def test_the_frame_rate_is_a_fraction(encode):
    assert type(probe(encode("a.mp4", "PICTURE IN")).frame_rate) is Fraction


@pytest.mark.parametrize("name", ["a.avi", "a.mov", "a.opus"])
def test_tags_need_not_be_utf_8(encode, sound, name):
    path = encode(name, "IN -metadata title=caf\udce9 -metadata:s:a title=caf\udce9")
    assert b"caf\xe9" in path.read_bytes()
    assert len(read_audio(path, 16000)) == pytest.approx(len(sound), abs=2048)


def test_bad_files_are_named_with_the_cause(encode, clean, tmp_path, capfd):
    contents = {"empty.wav": b"", "notes.txt": b"Some words.\n" * 200, "header.wav": clean.read_bytes()[:44]}
    contents["cut.mp4"] = encode("whole.mp4", "IN").read_bytes()[:5000]
    contents["cut.flac"] = b"fLaC\0\0"
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    encode("mute.mp4", "PICTURE")
    causes = {
        "empty.wav": "is empty",
        "notes.txt": "not audio",
        "header.wav": "holds no audio",
        "cut.mp4": "damaged",
        "cut.flac": "damaged",
        "mute.mp4": "no audio track",
        "missing.wav": "No such file",
        "": "is a folder",
    }
    for name, cause in causes.items():
        with pytest.raises(KaeError, match=cause) as caught:
            read_audio(tmp_path / name, 16000)
        assert str(caught.value).startswith(f"{tmp_path / name}: ")
    assert capfd.readouterr() == ("", "")


def test_playlists_and_urls_open_nothing(encode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode("local.ts", "IN")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n"
        playlists = {
            "remote.m3u8": hls.format(url),
            "local.m3u8": hls.format("local.ts"),
            "remote.wav": f"ffconcat version 1.0\nfile {url}\n",
            "local.wav": "ffconcat version 1.0\nfile local.ts\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
        for source in [url, "concat:local.ts", *playlists, *(ShellCommand(f"cat {name}") for name in playlists)]:
            with pytest.raises(KaeError):
                read_audio(source, 16000)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_failed_command_is_an_error(clean):
    with pytest.raises(KaeError, match="exit status 3"):
        read_audio(ShellCommand(f"cat '{clean}'; exit 3"), 16000)
