"""The size, rate and colours of a video that is being made, and how any frame is fitted to them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from typing import Any, Self

import av
import numpy as np
from av.filter import Graph

from kae.video.frames import USUAL_RATE, Frame

PIXEL_FORMAT = "yuv420p"  # the one that every player knows
_HIGHEST_RATE = 120  # a video whose rate varies may state that of its clock, such as 1000
_TURNS: Sequence[list[str]] = (
    [],
    ["transpose=cclock"],
    ["hflip", "vflip"],
    ["transpose=clock"],
)  # by quarters, anticlockwise
# FFmpeg's numbers for the matrices between RGB and YUV.
_BT709, _BT601, _UNSTATED = 1, 6, 2
_MATRICES = {_BT709: "bt709", 5: "bt470", _BT601: "smpte170m", 9: "bt2020"}
_STANDARD_DEFINITION_LINES = 576


@dataclass(frozen=True)
class Screen:
    width: int = 640
    height: int = 360
    rate: Fraction = USUAL_RATE
    matrix: int = _BT709
    primaries: int = _UNSTATED
    transfer: int = _UNSTATED

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Upright, and with square pixels."""
        width, height = map(_even, _shown_size(frame))
        rate = frame.rate if frame.rate <= _HIGHEST_RATE else USUAL_RATE
        return cls(width, height, rate, _matrix(frame.image), frame.image.color_primaries, frame.image.color_trc)

    def black(self) -> Any:
        planes = np.full((self.height * 3 // 2, self.width), 128, np.uint8)
        planes[: self.height] = 16
        return av.VideoFrame.from_ndarray(planes, PIXEL_FORMAT)

    def fitted(self, frames: Iterable[Frame]) -> Iterator[Any]:
        """An image for each frame, as large as fits, between black bars."""
        for _, alike in groupby(frames, lambda frame: (frame.image.width, frame.image.height, frame.image.format.name)):
            first = next(alike)
            graph = self._graph(first)
            for number, frame in enumerate(chain([first], alike)):
                frame.image.pts = number
                graph.push(frame.image)
                yield from _ready(graph)
            graph.push(None)
            yield from _ready(graph)

    def _graph(self, frame: Frame) -> Any:
        image, (width, height) = frame.image, _shown_size(frame)
        zoom = min(self.width / width, self.height / height)
        if (_even(width), _even(height)) == (self.width, self.height):
            zoom = 1  # or making one side even would put bars beside the other
        size = f"{_even(width * zoom)}:{_even(height * zoom)}"
        matrices = f"in_color_matrix={_MATRICES[_matrix(image)]}:out_color_matrix={_MATRICES[self.matrix]}"
        filters = [
            f"buffer=video_size={image.width}x{image.height}:pix_fmt={image.format.name}:time_base=1/25"
            f":colorspace={image.colorspace}:range={image.color_range}",
            *(["bwdif=mode=send_frame"] if image.interlaced_frame else []),
            *_TURNS[_quarters(image)],
            f"scale={size}:{matrices}:out_range=tv",
            f"format={PIXEL_FORMAT}",
            f"pad={self.width}:{self.height}:-1:-1",
            "setsar=1",
            "buffersink",
        ]
        graph = Graph()
        graph.link_nodes(*(graph.add(*text.split("=", 1)) for text in filters)).configure()
        return graph


def _ready(graph: Any) -> Iterator[Any]:
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull()


def _quarters(image: Any) -> int:
    return int(round(image.rotation / 90) % 4)


def _shown_size(frame: Frame) -> tuple[float, float]:
    width, height = frame.image.width * frame.pixel_aspect, frame.image.height
    return (height, width) if _quarters(frame.image) % 2 else (width, height)


def _even(pixels: float) -> int:
    return max(2, round(pixels) // 2 * 2)


def _matrix(image: Any) -> int:
    """Where none is stated, players go by the size."""
    usual = _BT601 if image.height <= _STANDARD_DEFINITION_LINES else _BT709
    return int(image.colorspace) if image.colorspace in _MATRICES else usual
