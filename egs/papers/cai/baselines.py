"""Ways to label frames without the Grammar Network, to show what it adds."""

from collections.abc import Sequence

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.detection.decoder import Decoder
from kae.events import Event
from kae.model import Model
from kae.search.sounds import Sound

WINDOW_SECONDS = 1.0


def window_scores(model: Model, scores: Floats) -> tuple[Floats, float]:
    """Each HMM's mean log-likelihood in windows that overlap by half, as [window, sound], and the windows' step."""
    step = round(WINDOW_SECONDS / 2 / model.hop_seconds)
    first_columns = starts_of([sound.states for sound in model.sounds])
    means = np.empty((-(-len(scores) // step), len(model.sounds)))
    for index, sound in enumerate(model.sounds):
        own = as_float32(scores[:, first_columns[index] : first_columns[index + 1]])
        anywhere = np.full(sound.states, 1 / sound.states)  # a window may begin in mid-sound
        for number in range(len(means)):
            window = own[max(0, number * step - step // 2) : (number + 1) * step + step // 2]
            total = _core.forward_backward(window, as_int32([0, len(window)]), anywhere, sound.topology.transitions)[2]
            means[number, index] = total / len(window)
    return means, step * model.hop_seconds


def best_by_window(model: Model, means: Floats, step: float, bias: float) -> list[Event]:
    is_effect = np.array([not sound.background for sound in model.sounds])
    return _effects(model.sounds, (means + bias * is_effect).argmax(1), step)


def best_by_frame(model: Model, scores: Floats) -> list[Event]:
    """The best sound of each lane."""
    decoder, events = Decoder(model), []
    merits = decoder.padded(scores) + np.array([sound.bias for sound in decoder.sounds])[decoder.owners]
    for lane in model.lanes:
        winners = decoder.owners[np.where(np.isin(decoder.owners, lane.members), merits, -np.inf).argmax(1)]
        events += _effects(decoder.sounds, winners, model.hop_seconds)
    return events


def _effects(sounds: Sequence[Sound], winners: Ints, step: float) -> list[Event]:
    starts = np.flatnonzero(np.diff(winners, prepend=-1)).tolist()
    runs = zip(starts, [*starts[1:], len(winners)], (sounds[winners[start]] for start in starts), strict=True)
    return [Event(start * step, end * step, sound.name) for start, end, sound in runs if not sound.background]
