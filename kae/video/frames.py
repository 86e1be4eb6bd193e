"""Reads the picture of a recording, on the timeline that its sound has."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import av

from kae.audio import Source
from kae.audio.container import Container
from kae.audio.ffmpeg import frame_rate_of, origin_of, picture_of
from kae.audio.sources import open_bytes
from kae.errors import KaeError

USUAL_RATE = Fraction(25)
_FIRST_MARGIN = 2.0  # seconds


class Frame(NamedTuple):
    time: float
    image: Any
    pixel_aspect: float
    rate: Fraction  # of its video


def frames_at(source: Source, times: Iterable[float]) -> Generator[Frame]:
    """The frame that a player shows at each of the rising times. A recording without a picture gives none."""
    times = iter(times)
    if (first := next(times, None)) is None:
        return
    with closing(_frames_from(source, first)) as frames:
        shown = coming = next(frames, None)
        for time in chain([first], times) if shown else ():
            while coming and coming.time <= time:
                shown, coming = coming, next(frames, None)
            assert shown
            yield shown


def _frames_from(source: Source, time: float) -> Generator[Frame]:
    """In a file without an index, a seek may land after the key frame that is needed, and is then tried earlier."""
    margin = 0.0
    while True:
        with _opened(source) as (name, container):
            if (video := picture_of(container.input)) is None:
                return
            # In MPEG's program streams, the first frames after a seek may have wrong times.
            start = time - margin - (_FIRST_MARGIN if container.input.format.name == "mpeg" else 0)
            frames = _decoded(container, video, start) if video.codec_context else iter(())
            first = next(frames, None)
            if first and (first.time <= time or start <= 0):
                yield first
                yield from frames
                return
            if start <= 0:
                raise KaeError(f"{name}: its picture is damaged, or in a codec that FFmpeg cannot decode")
        margin = max(_FIRST_MARGIN, 4 * margin)


@contextmanager
def _opened(source: Source) -> Iterator[tuple[str, Container]]:
    with open_bytes(source) as stream, closing(Container(stream, seekable=True)) as container:
        yield stream.name, container


def _decoded(container: Container, video: Any, start: float) -> Iterator[Frame]:
    origin, tick, rate = origin_of(container.input), float(video.time_base), frame_rate_of(video) or USUAL_RATE
    pixel_aspect = float(video.sample_aspect_ratio or 1)
    if start > 0:
        with suppress(av.FFmpegError):  # then it is read from the beginning
            container.input.seek(int((origin + start) / tick), stream=video)
    video.codec_context.thread_type = "AUTO"
    time = None
    for packet in container.packets([video]):
        with suppress(av.FFmpegError):  # the frame before a damaged one stays on show
            for image in video.codec_context.decode(packet):
                # AVI states only the order of decoding, and nothing for the frames that come out at the end.
                stamp = image.dts if container.input.format.name == "avi" else image.pts
                time = stamp * tick - origin if stamp is not None else None if time is None else time + 1 / rate
                if time is not None:
                    yield Frame(time, image, pixel_aspect, rate)
