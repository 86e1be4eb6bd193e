"""Opens a container with FFmpeg, and reads its packets past any damage."""

import os
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import av

from kae.audio.bytestream import ByteStream
from kae.errors import KaeError

_MOST_FAILURES_IN_PLACE = 1000


class Container:
    def __init__(self, stream: ByteStream, seekable: bool) -> None:
        # FFmpeg gets the bytes and no name. So the content alone decides the format, and a playlist can open nothing.
        options = {"protocol_whitelist": "fd"}
        if seekable and stream.peek(4, 8) == b"AVI ":
            options["fflags"] = "+sortdts"  # read by the index, which alone places the audio after a hole
        if not seekable:
            source: Any = SimpleNamespace(read=stream.read)
            options["analyzeduration"] = str(av.time_base // 2)
            self._position = lambda: stream.position
        elif (descriptor := stream.descriptor) is None:
            source = stream.as_file()
            self._position = source.tell
        else:
            source = "fd:"
            options["fd"] = str(descriptor)
            os.lseek(descriptor, 0, os.SEEK_SET)
            self._position = lambda: os.lseek(descriptor, 0, os.SEEK_CUR)
        try:
            self.input: Any = av.open(source, "r", container_options=options)
        except av.FFmpegError as error:
            cause = f"not audio or video, or too damaged to read ({error.strerror})"
            raise KaeError(f"{stream.name}: {cause}") from error
        self.damaged = False

    def close(self) -> None:
        self.input.close()

    def packets(self, tracks: Sequence[Any]) -> Iterator[Any]:
        """The last packet of each track is empty."""
        wanted = {track.index for track in tracks}
        for other in self.input.streams:
            if other.index not in wanted:
                other.discard = av.stream.Discard.all
        failures, failed_at = 0, None
        while failures < _MOST_FAILURES_IN_PLACE:
            try:
                yield from self.input.demux(*tracks)
                return
            except IndexError:  # from PyAV, at the end of a file in which a stream appeared midway
                return
            except av.FFmpegError:
                # A demuxer searches only so far for the end of a hole, and searches on if it is asked again.
                self.damaged = True
                failures = failures + 1 if self._position() == failed_at else 0
                failed_at = self._position()
