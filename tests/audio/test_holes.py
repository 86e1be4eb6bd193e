"""After a hole the audio keeps its times, or the file fails."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kae.audio import ShellCommand, read_audio
from kae.audio.frames import FRAME_BYTES, is_one_frame
from kae.errors import KaeError

LOUD = "-ar 48000 -ac 2 -b:a 320k"  # so that a hole is longer than a demuxer searches at one go
FRAGMENTS = "-frag_duration 300000 -movflags empty_moov+default_base_moof"
ALL, OVERWRITTEN = ("zeroed", "garbage", "missing"), ("zeroed", "garbage")
# The options, and the holes after which times can be known.
FILES = {
    "a.ogg": ("IN -ar 48000 -ac 8 -q:a 10 -page_duration 200000", ALL),
    "a.opus": (f"IN {LOUD} -page_duration 200000", ALL),
    "a.flac": ("IN -ar 48000", ALL),
    "a.ts": (f"IN {LOUD}", ALL),
    "a.mkv": (f"PICTURE IN {LOUD} -c:a ac3 -cluster_time_limit 300", ALL),
    "fragments.mp4": (f"IN {FRAGMENTS}", ALL),
    "a.mp4": ("PICTURE IN -ar 48000 -movflags faststart", OVERWRITTEN),
    "a.avi": ("PICTURE IN -ar 48000", OVERWRITTEN),
    "a.mxf": ("-f lavfi -i color=s=16x16:r=25:d=6 IN -ar 48000", OVERWRITTEN),
    "constant.mp3": ("IN -ar 44100 -b:a 128k", ALL),
    "variable.mp3": ("IN -ar 44100 -q:a 2", ALL),
    "constant-no-length.mp3": ("IN -ar 44100 -b:a 128k -write_xing 0", OVERWRITTEN),
    "variable-no-length.mp3": ("IN -ar 44100 -q:a 2 -write_xing 0", ()),
    "a.aac": ("IN -ar 48000", ()),
    "a.ac3": ("IN -ar 44100", OVERWRITTEN),
    "a.eac3": ("IN -ar 48000", OVERWRITTEN),
}


def holed(content, kind, begin=0.25, share=1 / 3):
    first, size = int(len(content) * begin), int(len(content) * share) | 1
    filling = {"zeroed": bytes(size), "garbage": np.random.default_rng(0).bytes(size), "missing": b""}[kind]
    return content[:first] + filling + content[first + size :]


def shift(found, whole):
    """The seconds by which the last second has moved."""
    return (np.correlate(found[-24000:], whole[84000:88000]).argmax() + len(found) - 24000 - 84000) / 16000


@pytest.mark.parametrize("name", FILES)
def test_times_are_kept_or_the_file_fails(encode, caplog, name):
    options, known = FILES[name]
    path = encode(name, options)
    content, whole = path.read_bytes(), read_audio(path, 16000)
    assert not caplog.messages
    for kind in ALL:
        caplog.clear()
        path.write_bytes(holed(content, kind))
        if kind in known:
            assert abs(shift(read_audio(path, 16000), whole)) < 0.03, kind
            assert "count as silence" in caplog.text
        else:
            with pytest.raises(KaeError, match=f"{name}: damaged.* cannot be known"):
                read_audio(path, 16000)


def test_a_pipe_goes_on_after_a_hole(encode):
    for name in ("a.ts", "constant.mp3"):
        path = encode(name, FILES[name][0])
        whole = read_audio(path, 16000)
        path.write_bytes(holed(path.read_bytes(), "zeroed"))
        assert abs(shift(read_audio(ShellCommand(f"cat '{path}'"), 16000), whole)) < 0.03


def test_a_stated_length_measures_one_hole_in_a_whole_file(encode):
    content = encode("a.mp3", FILES["variable.mp3"][0]).read_bytes()
    once = holed(content, "zeroed", 0.2, 0.2)
    for damaged in (holed(once, "zeroed", 0.6, 0.2), once[: len(once) * 9 // 10]):
        with pytest.raises(KaeError, match=r"damaged at 1\.\d\d s"):
            read_audio(io.BytesIO(damaged), 16000)


def test_a_few_zeroed_bytes_do_not_fail_a_variable_bit_rate(encode):
    path = encode("a.aac", "IN -ar 48000")
    found = read_audio(io.BytesIO(holed(path.read_bytes(), "zeroed", share=0.012)), 16000)
    assert abs(shift(found, read_audio(path, 16000))) < 0.03


@pytest.mark.parametrize(("name", "options"), [("a.mp3", "-write_id3v1 1"), ("a.aac", "-write_id3v2 1")])
def test_tags_between_joined_files_are_no_hole(encode, tmp_path, name, options):
    path = encode(name, f"IN -ar 48000 -metadata title=take {options}")
    path.write_bytes(2 * path.read_bytes())
    for source in (path, ShellCommand(f"cat '{path}'")):
        assert len(read_audio(source, 16000)) / 16000 == pytest.approx(12, abs=0.15)


def test_a_stretch_after_a_hole_in_an_ogg_file(encode):
    path = encode("a.ogg", "IN")
    whole = read_audio(path, 16000)
    path.write_bytes(holed(path.read_bytes(), "zeroed", 0.65, 0.01))
    np.testing.assert_allclose(read_audio(path, 16000, 5.25, 5.5), whole[84000:88000], atol=1e-4)


@pytest.mark.parametrize("lost_of_second", [0, 2000])
def test_a_hole_between_the_links_of_an_ogg_chain_fails(encode, lost_of_second):
    first, second = (encode(name, "IN").read_bytes() for name in ("1.ogg", "2.ogg"))
    damaged = first[:-9000] + bytes(9000 + lost_of_second) + second[lost_of_second:]
    with pytest.raises(KaeError, match="cannot be known"):
        read_audio(io.BytesIO(damaged), 16000)


def test_a_format_that_cannot_be_read_past_a_hole_is_not_called_truncated(encode):
    content = encode("a.wv", "-stream_loop 4 IN").read_bytes()
    with pytest.raises(KaeError, match="cannot be known"):
        read_audio(io.BytesIO(holed(content, "zeroed", 0.1, 0.1)), 16000)


@pytest.mark.parametrize("flipped_bits", [0x04, 0x40])
def test_one_wrong_timestamp_moves_nothing(encode, flipped_bits):
    path = encode("a.ts", "IN -ar 48000")
    content = bytearray(path.read_bytes())
    header = content.index(b"\0\0\1\xc0", len(content) // 2)
    content[header + 10 + (flipped_bits == 0x40)] ^= flipped_bits  # minutes, or seconds
    np.testing.assert_array_equal(read_audio(io.BytesIO(content), 16000), read_audio(path, 16000))


def test_a_gap_of_hours_within_the_stated_length_is_kept(encode, sound):
    path = encode("a.mka", "IN -af asetpts='PTS+gte(T,3)*7200/TB' -c:a flac")
    np.testing.assert_array_equal(read_audio(path, 16000, 7205), sound[80000:])


@pytest.mark.parametrize("suffix", ["ts", "m2ts"])
def test_the_clock_of_a_transport_stream_may_wrap(encode, caplog, suffix):
    options = "PICTURE IN -ar 48000 -c:a ac3"
    plain, wrapping = encode(f"a.{suffix}", options), encode(f"b.{suffix}", f"{options} -output_ts_offset 95439")
    np.testing.assert_allclose(read_audio(wrapping, 16000)[:95000], read_audio(plain, 16000)[:95000], atol=0.03)
    assert len(read_audio(wrapping, 16000, 5, 5.5)) == 8000
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp3", "-ar 8000"), ("a.mp3", "-ar 22050"), ("a.mp2", "-ar 24000"), ("a.dts", "-ar 48000 -strict -2")],
)
def test_every_frame_of_a_sound_stream_is_known(encode, name, options):
    import av

    with av.open(encode(name, f"IN {options}")) as container:
        assert all(is_one_frame(bytes(packet), container.format.name) for packet in container.demux() if packet.size)


@settings(max_examples=200)
@given(
    st.sampled_from([b"\xff", b"\x0b\x77", b"\x7f\xfe\x80\x01"]),
    st.binary(max_size=12),
    st.sampled_from([*FRAME_BYTES]),
)
def test_no_header_breaks_the_parsers(sync, rest, format_name):
    assert is_one_frame(sync + rest, format_name) in (True, False)
