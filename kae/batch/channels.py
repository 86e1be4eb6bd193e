"""Hears several channels of a recording apart, from one reading of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread

from kae.audio import AudioStream
from kae.audio.decoder import Piece
from kae.detection.windows import MAX_THREADS
from kae.events import Event

Find = Callable[[AudioStream], Iterable[Event]]


class _Abandoned(BaseException):
    pass


class ChannelListener:
    """An analyser pulls its audio, so each runs on a thread of its own, which waits whenever it wants more."""

    def __init__(self, audio: AudioStream, channel: int, find: Find) -> None:
        self.info, self.audio = audio.info, audio.branch(channel, self)
        self._inbox: SimpleQueue[Piece | BaseException | None] = SimpleQueue()
        self._outbox: SimpleQueue[list[Event] | BaseException] = SimpleQueue()
        self._found: list[Event] = []
        self._thread = Thread(target=copy_context().run, args=(self._listen, find), daemon=True)

    def push(self, piece: Piece | None) -> list[Event]:
        """None is the end."""
        if self._thread.ident is None:
            self._thread.start()
            self._answer()
        self._inbox.put(piece)
        return self._answer()

    def close(self) -> None:
        if self._thread.is_alive():
            self._inbox.put(_Abandoned())
            self._thread.join()

    def pieces(self, start: int) -> Iterator[Piece]:
        while True:
            found, self._found = self._found, []
            self._outbox.put(found)
            if (piece := self._inbox.get()) is None:
                return
            if isinstance(piece, BaseException):
                raise piece
            yield piece

    def _answer(self) -> list[Event]:
        if isinstance(answer := self._outbox.get(), BaseException):
            raise answer
        return answer

    def _listen(self, find: Find) -> None:
        try:
            for event in find(self.audio):
                self._found.append(event)
            self._outbox.put(self._found)
        except BaseException as error:
            self._outbox.put(error)


def hear_apart(
    audio: AudioStream, listeners: Sequence[ChannelListener], threads: int
) -> Iterator[tuple[AudioStream, Event]]:
    """Each event, with the stream of its channel."""

    def heard(piece: Piece | None) -> Iterator[tuple[AudioStream, Event]]:
        answers = pool.map(lambda listener: listener.push(piece), listeners)
        return ((own.audio, event) for own, events in zip(listeners, answers, strict=True) for event in events)

    listeners[0].audio.listeners += audio.listeners
    try:
        with ThreadPoolExecutor(min(threads, MAX_THREADS)) as pool:
            for piece in audio.pieces():
                yield from heard(piece)
            yield from heard(None)
        audio.samples_read = listeners[0].audio.samples_read
    finally:
        for listener in listeners:
            listener.close()
