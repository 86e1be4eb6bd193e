"""Random synthetic sounds, which stand in for the sources that a small corpus lacks."""

from collections.abc import Callable

from kae.arrays import Floats
from kae.augment.synthesis import backgrounds, effects, everyday
from kae.augment.synthesis.studio import Studio

SYNTHESISERS: dict[str, Callable[[Studio], Floats]] = {
    synthesiser.__name__: synthesiser
    for synthesiser in (
        effects.engine,
        effects.skid,
        effects.rotor,
        effects.jet,
        effects.siren,
        effects.crash,
        effects.crowd,
        effects.claps,
        everyday.alarm,
        everyday.shatter,
        everyday.shots,
        everyday.brook,
        everyday.chirps,
        everyday.blower,
        backgrounds.band,
        backgrounds.drone,
        backgrounds.steady,
        backgrounds.weather,
    )
}

__all__ = ["SYNTHESISERS", "Studio"]
