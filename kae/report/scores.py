"""The scores of a system as text, JSON and a page, with its worst mistakes to listen to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kae.audio import Source, probe, read_audio
from kae.errors import KaeError
from kae.events import Detections
from kae.labels import Labels, match_recordings
from kae.messages import log
from kae.outputs import check_output, write_output
from kae.report.media import GOOD_BIT_RATE, Spectrogram, encode_sound, listening_rate, picture_rate
from kae.report.pages import page_text
from kae.scoring import (
    Evaluation,
    Mistake,
    PosteriorScores,
    ScoreSettings,
    find_mistakes,
    report_json,
    report_text,
    score,
    score_posteriors,
    text,
)
from kae.scoring.curves import NoClassError
from kae.spans.posteriors import Posteriors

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


class MistakeGroup(NamedTuple):
    name: str
    total: int
    worst: list[_Excerpt]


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
    posteriors: Mapping[str, Posteriors] | None = None,
    force: bool = False,
) -> Evaluation:
    """Write `score.txt`, `score.json` and `score.html`. `audio` gives the file of each recording.

    The spectrograms reach up to `band` Hz: by default what the detector heard, if its lists of events tell.
    """
    plain, document, page = (folder / f"score.{ending}" for ending in ("txt", "json", "html"))
    for path in (plain, document, page):
        check_output(path, force)
    result = score(reference, detected, regions, labels, ScoreSettings(frame=step))
    try:
        curves = score_posteriors(reference, posteriors, regions, labels) if posteriors else None
    except NoClassError as error:
        curves = None
        log.warning("the posteriors are not scored: %s", error)
    mistakes = worst_mistakes(reference, detected, audio, regions, labels, band)
    write_output(plain, report_text(result, curves), force)
    write_output(document, report_json(result, curves), force)
    write_output(page, scores_page(title, result, curves, mistakes), force)
    return result


def scores_page(
    title: str, result: Evaluation | None, curves: PosteriorScores | None, mistakes: Sequence[MistakeGroup] = ()
) -> str:
    return page_text("scores.html", title=title, result=result, curves=curves, text=text, groups=mistakes)


def worst_mistakes(
    reference: Labels,
    detected: Labels,
    audio: Mapping[str, Source],
    regions: Labels | None = None,
    labels: Sequence[str] | None = None,
    band: float | None = None,
) -> list[MistakeGroup]:
    misses, false_alarms = find_mistakes(reference, detected, regions, labels)
    heard = (events.timeline.band or 0 for events in detected.values() if isinstance(events, Detections))
    band = band or max(heard, default=None)
    return [
        MistakeGroup("misses", len(misses), _examples(misses, reference, audio, band)),
        MistakeGroup("false alarms", len(false_alarms), _examples(false_alarms, detected, audio, band)),
    ]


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
