"""The page for one recording: its spectrogram and sound, with what was found in it."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioOptions, open_audio
from kae.audio.stream import DEFAULT_OPTIONS
from kae.audio.tape import pieces
from kae.events import Event, Timeline
from kae.features.spectrum import mel_edges
from kae.jobs import available_cores
from kae.messages import log
from kae.outputs import check_output
from kae.progress import progress
from kae.report.media import COLUMNS_PER_SECOND, GOOD_BIT_RATE, Spectrogram, encode_sound, picture_rate, speed_up
from kae.report.pages import write_page
from kae.scoring import Mistake, Scores, find_mistakes, frame_scores
from kae.spans.timecode import Timecode

# The sound is stored in pieces, of which the browser decodes only those that it plays.
_PIECE_SECONDS = 10
_PIECES_IN_HAND = 8
_SOUND_BITS = 8 * 10_500_000
_LOW_BIT_RATE = 8_000
_LOWEST_EVENT_BIT_RATE = 11_000
_MOST_COLUMNS = 75_000
_TILE_COLUMNS = 4000


class _Sound(NamedTuple):
    opus: str
    speed: int


@dataclass(frozen=True)
class Findings:
    effects: Sequence[Event]
    backgrounds: Sequence[Event] = ()
    contexts: Sequence[Event] = ()
    source: str = ""  # the model or the file that they come from


def write_timeline(
    page: Path,
    recording: str | Path,
    findings: Findings,
    reference: Sequence[Event] | None = None,
    regions: Sequence[Event] | None = None,
    *,
    rate: int = 16_000,
    options: AudioOptions = DEFAULT_OPTIONS,
    force: bool = False,
) -> None:
    """Write the page. `rate` sets the band that it shows and, as far as ears hear it, plays."""
    check_output(page, force)
    rate = picture_rate(rate)
    media, timeline = _media(recording, rate, options, [*findings.effects, *(reference or ())])
    lanes, frames = _lanes(findings, reference, regions)
    timecode = Timecode(timeline) if timeline.frame_rate or timeline.time_reference else None
    if timecode:
        _add_timecodes((event for lane in lanes for event in lane["events"]), timecode)
    last = max((event["offset"] for lane in lanes for event in lane["events"]), default=0)
    if last > media["duration"] + 1:
        log.warning("%s: lasts %.1f s, but its labels go on until %.1f s", recording, media["duration"], last)
    write_page(
        page,
        "timeline.html",
        force,
        options=options,
        title=Path(recording).name,
        findings=findings,
        frames=frames,
        timecode=timecode,
        frequencies=_frequencies(rate),
        data=media | {"lanes": lanes, "extent": max(last, media["duration"])},
    )


def _lanes(
    findings: Findings, reference: Sequence[Event] | None, regions: Sequence[Event] | None
) -> tuple[list[dict[str, Any]], Scores | None]:
    lanes = {"effect": _records(findings.effects)}
    backgrounds = _records(findings.backgrounds)
    frames = None
    if reference is not None:
        # Backgrounds are judged only where the reference labels them.
        labelled = {event.label for event in reference}
        judged = [index for index, event in enumerate(findings.backgrounds) if event.label in labelled]
        detected = {"": [*findings.effects, *(findings.backgrounds[index] for index in judged)]}
        scored = None if regions is None else {"": regions}
        misses, false_alarms = find_mistakes({"": reference}, detected, scored)
        frames = frame_scores({"": reference}, detected, scored)
        lanes["reference"] = _records(reference)
        _mark(lanes["reference"], misses, "missed")
        _mark(lanes["effect"] + [backgrounds[index] for index in judged], false_alarms, "false alarm")
    others = {"background": backgrounds, "context": _records(findings.contexts), "region": _records(regions or ())}
    lanes |= {kind: events for kind, events in others.items() if events}
    return [{"kind": kind, "events": events} for kind, events in lanes.items()], frames


def _records(events: Iterable[Event]) -> list[dict[str, Any]]:
    return [
        {
            "onset": round(event.onset, 6),
            "offset": round(event.offset, 6),
            "label": event.label,
            "confidence": None if event.confidence is None else round(event.confidence, 3),
        }
        for event in events
    ]


def _add_timecodes(records: Iterable[dict[str, Any]], timecode: Timecode) -> None:
    for record in records:
        first, length = timecode.frames_of(Event(record["onset"], record["offset"], ""))
        record["timecodes"] = [timecode.text(first), timecode.text(first + length)]


def _mark(records: list[dict[str, Any]], mistakes: list[Mistake], error: str) -> None:
    for mistake in mistakes:
        records[mistake.index] |= {"error": error, "instead": mistake.instead}


def _media(
    recording: str | Path, rate: int, options: AudioOptions, events: Sequence[Event]
) -> tuple[dict[str, Any], Timeline]:
    with open_audio(recording, rate, options) as audio:
        expected = audio.duration or sum(map(len, audio)) / rate
    bit_rates = plan_bit_rates(expected, events)
    frames = _PIECE_SECONDS * COLUMNS_PER_SECOND
    least = min(frames, math.ceil(expected * COLUMNS_PER_SECOND / _MOST_COLUMNS))
    pooling = next(divisor for divisor in range(least, frames + 1) if frames % divisor == 0)
    spectrogram = Spectrogram(rate, pooling)
    coded: list[Future[_Sound | None]] = []
    with (
        open_audio(recording, rate, options) as audio,
        progress("page", expected, "s") as advance,
        ThreadPoolExecutor(min(available_cores(), _PIECES_IN_HAND)) as pool,
    ):
        for number, piece in enumerate(pieces(audio, _PIECE_SECONDS * rate)):
            bit_rate = bit_rates.get(number, _LOW_BIT_RATE)  # the header may understate the duration
            coded.append(pool.submit(_sound, piece, rate, bit_rate))
            spectrogram.add(piece)
            if number >= _PIECES_IN_HAND:
                coded[number - _PIECES_IN_HAND].result()
            advance(len(piece) / rate)
    sounds = [sound.result() for sound in coded]
    if None in sounds:
        log.warning("%s: too long to embed whole; the page plays the events first, and as much else as fits", recording)
    return _media_record(audio.position, sounds, spectrogram, pooling), audio.timeline


def _sound(piece: Floats, rate: int, bit_rate: int) -> _Sound | None:
    speed = speed_up(rate, bit_rate)
    return _Sound(encode_sound(piece, rate, bit_rate, speed), speed) if bit_rate else None


def excerpt_media(samples: Floats, rate: int) -> dict[str, Any]:
    """The same for a stretch that is short enough to show in full."""
    spectrogram = Spectrogram(rate)
    spectrogram.add(samples)
    sounds = [_sound(piece, rate, GOOD_BIT_RATE) for piece in pieces([samples], _PIECE_SECONDS * rate)]
    return _media_record(len(samples) / rate, sounds, spectrogram, 1) | {"frequencies": _frequencies(rate).tolist()}


def _frequencies(rate: int) -> Floats:
    """Those that are named beside a spectrogram, from the top."""
    return mel_edges(9, 0, rate / 2)[1::2][::-1]


def _media_record(
    duration: float, sounds: Sequence[_Sound | None], spectrogram: Spectrogram, pooling: int
) -> dict[str, Any]:
    return {
        "duration": duration,
        "pieceSeconds": _PIECE_SECONDS,
        "pieces": sounds,
        "columnSeconds": pooling / COLUMNS_PER_SECOND,
        "tileColumns": _TILE_COLUMNS,
        "tiles": spectrogram.tiles(_TILE_COLUMNS),
    }


def plan_bit_rates(duration: float, events: Sequence[Event]) -> dict[int, int]:
    """Share the room for sound among the pieces: events get the better quality, and are the last to be left out."""
    count = math.ceil(duration / _PIECE_SECONDS)
    urgency = np.zeros(count)
    for event in events:
        first = int(event.onset // _PIECE_SECONDS)
        during = urgency[first : math.ceil(event.offset / _PIECE_SECONDS)]
        during[:] = np.maximum(during, 1)
        during[:1] = np.maximum(during[:1], 2 + (1 if event.confidence is None else event.confidence))
    room, eventful = _SOUND_BITS / _PIECE_SECONDS, int(np.count_nonzero(urgency))
    for_events = (room - _LOW_BIT_RATE * (count - eventful)) / max(1, eventful)
    for_events = np.clip(for_events, _LOWEST_EVENT_BIT_RATE, GOOD_BIT_RATE)
    for_others = np.clip((room - for_events * eventful) / max(1, count - eventful), _LOW_BIT_RATE, GOOD_BIT_RATE)
    order = np.argsort(-urgency, kind="stable")
    bit_rates = np.where(urgency[order] > 0, for_events, for_others).astype(int)
    return dict(zip(order.tolist(), (bit_rates * (np.cumsum(bit_rates) <= room)).tolist(), strict=True))
