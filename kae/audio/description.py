"""What a recording holds, for people to choose a track or a channel by."""

from contextlib import ExitStack, closing
from typing import Any

from kae.audio.clock import stated_clock
from kae.audio.container import Container
from kae.audio.decoders import open_decoder
from kae.audio.ffmpeg import picture_of
from kae.audio.sources import Source, open_bytes
from kae.audio.tracks import describe_tracks
from kae.errors import KaeError
from kae.messages import collected_warnings


def describe_recording(source: Source) -> dict[str, Any]:
    """As plain values, with None for what the file does not state."""
    with open_bytes(source) as stream, ExitStack() as cleanup:
        name = stream.name
        if stream.size is None:
            raise KaeError(f"{name}: is a pipe, and only a file can be described")
        with collected_warnings():  # of the tracks that are not heard
            info = open_decoder(stream, None, cleanup).info
        clock = stated_clock(stream, info.rate)
        with closing(Container(stream, seekable=True)) as container:
            video, tracks = picture_of(container.input), describe_tracks(container.input)
            codec = None if video is None else video.codec_context
            picture = f"{codec.width}x{codec.height}" if codec else None
    return {
        "filename": name,
        "duration": info.duration and round(info.duration, 3),
        "picture": picture,
        "frame_rate": info.frame_rate and round(float(info.frame_rate), 3),
        "timecode": info.timecode,
        "time_reference": info.time_reference,
        "start": clock.start and clock.start.isoformat(),
        "time_expansion": None if clock.expansion == 1 else clock.expansion,
        "tracks": tracks,
    }
