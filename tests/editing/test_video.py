from fractions import Fraction

import numpy as np
import pytest

from kae.audio import AudioOptions, write_audio
from kae.errors import KaeError
from kae.video import Cut, write_video
from kae.video.sound import RATE, sound_of

# Black and silent, but for a flash and a beep from 3 to 3.2 s, and again from 7 s. The beep is on the left.
FLASHES = (
    "-f lavfi -i color=black:s=32x24:r=25:d=8,drawbox=c=white:t=fill:enable='gte(mod(n,100),75)*lt(mod(n,100),80)' "
    "-f lavfi -i aevalsrc='0.5*sin(6000*t)*between(mod(t,4),3,3.2)|0':s=48000:d=8"
)
# Red on the left and blue on the right.
HALVES = "-f lavfi -i color=blue:s=64x32:r=10:d=0.5,drawbox=w=32:c=red:t=fill -f lavfi -i sine=d=0.5"
RED, BLUE, BLACK = (255, 0, 0), (0, 0, 255), (0, 0, 0)


def starts(is_on, rate):
    times = np.flatnonzero(is_on) / rate
    return times[np.diff(times, prepend=-1) > 0.1].tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v libx264 -g 100"),
        ("a.ts", "-c:v libx264 -g 100 -sc_threshold 0 -output_ts_offset 500"),
        ("a.mkv", "-c:v libx264 -vf mpdecimate -fps_mode vfr -c:a flac"),
        ("a.avi", "-c:v mpeg4 -c:a pcm_s16le"),
        ("a.mpg", "-c:v mpeg2video -bf 2 -flags +ildct -vf setfield=tff"),
    ],
)
def test_picture_and_sound_stay_together(ffmpeg, watch, tmp_path, name, options):
    source = ffmpeg(FLASHES, options, tmp_path / name)
    write_video(tmp_path / "draft", [Cut(source, 6.6, 7.6), Cut(source, 2.4, 3.4)])
    seen = watch(tmp_path / "draft")
    assert (seen.codecs, seen.rate, len(seen.images)) == (("h264", "aac"), 25, 50)
    assert np.flatnonzero(seen.images.mean((1, 2, 3)) > 128).tolist() == [*range(10, 15), *range(40, 45)]
    assert starts(seen.sound[0] > 0.2, RATE) == pytest.approx([0.4, 1.6], abs=0.025)
    assert np.abs(seen.sound[1]).max() < 0.01


def test_many_cuts_between_frames_do_not_drift(ffmpeg, watch, tmp_path):
    source = ffmpeg(FLASHES, "-c:v mjpeg -c:a pcm_s16le", tmp_path / "a.mov")
    write_video(tmp_path / "out.mp4", [Cut(source, 0.5, 0.555)] * 12 + [Cut(source, 2.9, 3.5)])
    seen = watch(tmp_path / "out.mp4")
    assert starts(seen.sound[0] > 0.2, RATE) == pytest.approx([0.76], abs=0.002)
    assert starts(seen.images.mean((1, 2, 3)) > 128, 25) == pytest.approx([0.76], abs=0.021)


def test_the_first_video_sets_the_screen_and_others_fit_it(ffmpeg, watch, toy, tmp_path):
    wide = ffmpeg(HALVES, "-c:v libx264 -pix_fmt yuv444p10le", tmp_path / "wide.mp4")
    upright = ffmpeg(HALVES, "-c:v libx264 -r 30000/1001", tmp_path / "phone.mp4")
    content = upright.read_bytes()  # as ffmpeg's option for this differs by version
    unturned, clockwise = (np.array(m, ">i4").tobytes() for m in ([65536, 0, 0, 0, 65536], [0, 65536, 0, -65536, 0]))
    header = content.index(b"tkhd")
    upright.write_bytes(content[:header] + content[header:].replace(unturned, clockwise, 1))
    write_video(tmp_path / "out.mp4", [Cut(toy.wav, 2, 2.4), Cut(upright, 0, 0.4), Cut(wide, 0, 0.4)])
    seen = watch(tmp_path / "out.mp4")
    assert (seen.rate, seen.images.shape) == (Fraction(30000, 1001), (35, 64, 32, 3))
    sound_only, turned, padded = seen.images[6::12]
    assert sound_only.max() < 8
    assert np.allclose([turned[8, 16], turned[56, 16]], [RED, BLUE], atol=12)
    assert np.allclose([padded[4, 16], padded[32, 6], padded[32, 26]], [BLACK, RED, BLUE], atol=12)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("-vf setsar=3/2 -c:v libx264", (32, 96)),
        ("-vf scale=63:33,setsar=1 -c:v png", (32, 62)),
        ("-vf scale=out_color_matrix=bt709:out_range=pc -colorspace bt709 -color_range pc -c:v libx264", (32, 64)),
    ],
)
def test_shapes_and_colours_are_kept(ffmpeg, watch, tmp_path, options, size):
    write_video(tmp_path / "out.mp4", [Cut(ffmpeg(HALVES, options, tmp_path / "a.mov"), 0, 0.2)])
    image = watch(tmp_path / "out.mp4").images[0]
    assert image.shape[:2] == size
    assert np.allclose([image[16, 0], image[16, -1]], [RED, BLUE], atol=8)


def test_sound_fades_at_both_ends_and_is_filled_up(tmp_path):
    write_audio(tmp_path / "a.wav", np.tile([0.5, 0.25], (RATE, 1)), RATE)
    sound = np.hstack(list(sound_of(Cut(tmp_path / "a.wav", 0.2, 0.7), RATE // 2)))
    assert sound[0, [0, 240, 480, -481, -241, -1]] == pytest.approx([0, 0.25, 0.5, 0.5, 0.25, 0], abs=1e-4)
    right = np.hstack(list(sound_of(Cut(tmp_path / "a.wav", 0.5, 1.5, AudioOptions(channel=1)), RATE)))
    assert right.shape == (2, RATE) and right[:, [1000, 30_000]].tolist() == [[0.25, 0], [0.25, 0]]


def test_a_picture_that_cannot_be_decoded_is_an_error(film, tmp_path):
    (tmp_path / "a.mov").write_bytes(film.read_bytes().replace(b"avc1", b"none"))
    with pytest.raises(KaeError, match=r"a\.mov: its picture is damaged, or in a codec"):
        write_video(tmp_path / "out.mp4", [Cut(tmp_path / "a.mov", 5, 6)])


def test_clips_keep_the_picture_on_request(kae, toy, film, watch, tmp_path):
    status, table, _ = kae("detect", "--model", toy.folder, film, toy.wav, "--clips", tmp_path, "--picture", "--nj", 1)
    rows = [row.split("\t") for row in table.splitlines() if row.startswith(str(film))]
    assert status == 0 and len(rows) == len(list(tmp_path.glob("*/*.wav"))) == len(toy.EVENTS)
    for _, onset, offset, label, _ in rows:
        [clip] = tmp_path.glob(f"{label}/*{onset}-*.mp4")
        seen = watch(clip)
        assert seen.duration == pytest.approx(float(offset) - float(onset), abs=0.03)
        assert seen.images.min() > 240 and seen.sound.std() > 0.05
