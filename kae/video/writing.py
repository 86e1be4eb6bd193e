"""Writes cuts end to end as an MP4 file, in H.264 and AAC."""

import heapq
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import av

from kae.video.cut import Cut
from kae.video.frames import frames_at
from kae.video.screen import PIXEL_FORMAT, Screen
from kae.video.sound import RATE, sound_of

_PICTURE_QUALITY = {"crf": "18", "preset": "veryfast"}
_SOUND_BIT_RATE = 192_000
_LIMITED_RANGE = 1

Placed = tuple[Cut, Fraction, Fraction]  # with its start and end in the video


def write_video(path: Path, cuts: Sequence[Cut]) -> None:
    """The first cut that has a picture sets the size and the rate. Those that have none are black."""
    screen = next((Screen.of(frame) for cut in cuts for frame in frames_at(cut.source, [cut.onset])), Screen())
    ends = accumulate((max(1, round((cut.offset - cut.onset) * RATE)) for cut in cuts), initial=0)
    placed = [(cut, *span) for cut, span in zip(cuts, pairwise(Fraction(end, RATE) for end in ends), strict=True)]
    # With `file:`, FFmpeg takes no part of the name for a protocol.
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as output:
        picture = _add_picture(output, screen)
        sound = output.add_stream("aac", RATE, layout="stereo", bit_rate=_SOUND_BIT_RATE)
        for frame in heapq.merge(_images(placed, screen), _sounds(placed), key=lambda frame: frame.time):
            output.mux((picture if isinstance(frame, av.VideoFrame) else sound).encode(frame))
        output.mux(picture.encode(None))
        output.mux(sound.encode(None))


def _add_picture(output: Any, screen: Screen) -> Any:
    picture = output.add_stream("h264", screen.rate, _PICTURE_QUALITY)
    codec = picture.codec_context
    codec.width, codec.height, codec.pix_fmt, codec.thread_type = screen.width, screen.height, PIXEL_FORMAT, "AUTO"
    codec.colorspace, codec.color_range = screen.matrix, _LIMITED_RANGE
    codec.color_primaries, codec.color_trc = screen.primaries, screen.transfer
    return picture


def _images(placed: Sequence[Placed], screen: Screen) -> Iterator[Any]:
    """Frames are counted from the start of the whole, so that no rounding adds up. Each shows its own middle."""
    count = max(1, math.floor(placed[-1][2] * screen.rate + 0.01))
    for cut, start, end in placed:
        numbers = range(round(start * screen.rate), count if end == placed[-1][2] else round(end * screen.rate))
        times = (cut.onset + float((number + 0.5) / screen.rate - start) for number in numbers)
        images = screen.fitted(frames_at(cut.source, times))
        for number in numbers:
            image = next(images, None) or screen.black()
            image.pts, image.time_base, image.duration = number, 1 / screen.rate, 1
            image.pict_type = av.video.frame.PictureType.NONE  # or the encoder would copy the source's choice
            yield image


def _sounds(placed: Sequence[Placed]) -> Iterator[Any]:
    position = 0
    for cut, start, end in placed:
        for block in sound_of(cut, int((end - start) * RATE)):
            frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = RATE, position, Fraction(1, RATE)
            position += frame.samples
            yield frame
