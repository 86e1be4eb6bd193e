"""The scores of a system as text, JSON and a page, with its worst mistakes to listen to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kae.audio import Source, probe, read_audio
from kae.errors import KaeError
from kae.events import Detections
from kae.labels import Labels, match_recordings
from kae.messages import log
from kae.outputs import check_output, write_output
from kae.report.media import GOOD_BIT_RATE, Spectrogram, encode_sound, listening_rate, picture_rate
from kae.report.pages import write_page
from kae.scoring import Evaluation, Mistake, ScoreSettings, evaluation_text, find_mistakes, score, text, to_json

_SHOWN = 12
_SHOWN_PER_LABEL = 3
_MARGIN = 0.5  # seconds heard before and after
_LONGEST_CLIP = 10.0


@dataclass(frozen=True)
class _Excerpt:
    mistake: Mistake
    sound: str | None = None
    image: str = ""
    extent: tuple[float, float] = (0, 1)  # of the event, as shares of the clip


def write_scores(
    folder: Path,
    reference: Labels,
    detected: Labels,
    audio: Mapping[str, Source],
    regions: Labels | None = None,
    labels: Sequence[str] | None = None,
    *,
    title: str = "Scores",
    step: float = ScoreSettings().frame,
    band: float | None = None,
    force: bool = False,
) -> Evaluation:
    """Write `score.txt`, `score.json` and `score.html`. `audio` gives the file of each recording.

    The spectrograms reach up to `band` Hz: by default what the detector heard, if its lists of events tell.
    """
    plain, document, page = (folder / f"score.{ending}" for ending in ("txt", "json", "html"))
    for path in (plain, document, page):
        check_output(path, force)
    result = score(reference, detected, regions, labels, ScoreSettings(frame=step))
    misses, false_alarms = find_mistakes(reference, detected, regions, labels)
    heard = (events.timeline.band or 0 for events in detected.values() if isinstance(events, Detections))
    band = band or max(heard, default=None)
    write_output(plain, evaluation_text(result), force)
    write_output(document, to_json(result), force)
    write_page(
        page,
        "scores.html",
        force,
        title=title,
        result=result,
        text=text,
        groups=[
            ("misses", len(misses), _examples(misses, reference, audio, band)),
            ("false alarms", len(false_alarms), _examples(false_alarms, detected, audio, band)),
        ],
    )
    return result


def _examples(mistakes: list[Mistake], side: Labels, audio: Mapping[str, Source], band: float | None) -> list[_Excerpt]:
    names = match_recordings(side, audio)
    seen: Counter[str] = Counter()
    places = []
    for mistake in mistakes:
        # Mistakes of other labels go before a label's fourth.
        places.append(seen[mistake.event.label] // _SHOWN_PER_LABEL)
        seen[mistake.event.label] += 1
    chosen = sorted(sorted(range(len(mistakes)), key=places.__getitem__)[:_SHOWN])
    worst = (mistakes[index] for index in chosen)
    return [
        _with_sound(one, audio[names[one.recording]], band) if one.recording in names else _Excerpt(one)
        for one in worst
    ]


def _with_sound(mistake: Mistake, source: Source, band: float | None) -> _Excerpt:
    event = mistake.event
    start = max(0.0, event.onset - _MARGIN)
    try:
        rate = picture_rate(round(2 * band)) if band else listening_rate(probe(source).rate)
        samples = read_audio(source, rate, start, min(event.offset + _MARGIN, start + _LONGEST_CLIP))
    except (KaeError, OSError) as error:
        log.warning("the page has no sound for a mistake: %s", error)
        return _Excerpt(mistake)
    if not len(samples):
        return _Excerpt(mistake)
    spectrogram = Spectrogram(rate)
    spectrogram.add(samples)
    first, last = (min(1.0, (time - start) * rate / len(samples)) for time in (event.onset, event.offset))
    return _Excerpt(
        mistake, encode_sound(samples, rate, GOOD_BIT_RATE), spectrogram.tiles(len(samples))[0], (first, last)
    )
