"""The scores of a system as text, JSON and a page, with its worst mistakes to listen to."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kae.audio import Source, probe, read_audio
from kae.errors import KaeError
from kae.files import write_text
from kae.labels import Labels, match_recordings
from kae.report.media import GOOD_BIT_RATE, Spectrogram, encode_sound, listening_rate
from kae.report.pages import write_page
from kae.scoring import Evaluation, Mistake, ScoreSettings, evaluation_text, find_mistakes, score, text, to_json

log = logging.getLogger(__name__)

_SHOWN = 12
_SHOWN_PER_LABEL = 3
_MARGIN = 0.5  # seconds heard before and after
_LONGEST_CLIP = 10.0


@dataclass(frozen=True)
class _Example:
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
) -> Evaluation:
    """Write `score.txt`, `score.json` and `score.html`. `audio` gives the file of each recording."""
    result = score(reference, detected, regions, labels, ScoreSettings(frame=step))
    write_text(folder / "score.txt", evaluation_text(result))
    write_text(folder / "score.json", to_json(result))
    misses, false_alarms = find_mistakes(reference, detected, regions, labels)
    write_page(
        folder / "score.html",
        "scores.html",
        title=title,
        result=result,
        text=text,
        groups=[
            ("misses", len(misses), _examples(misses, reference, audio)),
            ("false alarms", len(false_alarms), _examples(false_alarms, detected, audio)),
        ],
    )
    return result


def _examples(mistakes: list[Mistake], side: Labels, audio: Mapping[str, Source]) -> list[_Example]:
    names = match_recordings(side, audio)
    seen: Counter[str] = Counter()
    places = []
    for mistake in mistakes:
        # Mistakes of other labels go before a label's fourth.
        places.append(seen[mistake.event.label] // _SHOWN_PER_LABEL)
        seen[mistake.event.label] += 1
    chosen = sorted(sorted(range(len(mistakes)), key=places.__getitem__)[:_SHOWN])
    worst = (mistakes[index] for index in chosen)
    return [_heard(one, audio[names[one.recording]]) if one.recording in names else _Example(one) for one in worst]


def _heard(mistake: Mistake, source: Source) -> _Example:
    event = mistake.event
    start = max(0.0, event.onset - _MARGIN)
    try:
        rate = listening_rate(probe(source).rate)
        samples = read_audio(source, rate, start, min(event.offset + _MARGIN, start + _LONGEST_CLIP))
    except (KaeError, OSError) as error:
        log.warning("the page has no sound for a mistake: %s", error)
        return _Example(mistake)
    if not len(samples):
        return _Example(mistake)
    spectrogram = Spectrogram(rate)
    spectrogram.add(samples)
    first, last = (min(1.0, (time - start) * rate / len(samples)) for time in (event.onset, event.offset))
    return _Example(
        mistake, encode_sound(samples, rate, GOOD_BIT_RATE), spectrogram.tiles(len(samples))[0], (first, last)
    )
