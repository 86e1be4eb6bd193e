"""Applies the settings that need no training."""

from dataclasses import replace

from kae.errors import check_known
from kae.model import Model
from kae.search.grammar import Grammar, count_transitions
from kae.training.blending import blended
from kae.training.conf import Conf
from kae.training.trainers import Sets
from kae.training.tuning import with_decoding


def configured(model: Model, conf: Conf, sets: Sets) -> Model:
    """A wrong setting raises ValueError."""
    counts = None
    if conf.transitions.kind == "counted":
        check_known("transitions.counted_in", "set", [conf.transitions.counted_in], sets, ValueError)
        recordings = sets[conf.transitions.counted_in]().exclusive_events.values()
        counts = count_transitions([event.label for event in events] for events in recordings)
        if not counts:
            raise ValueError(f"transitions.counted_in: no recording of {conf.transitions.counted_in!r} has two sounds")
    check_known("min_durations", "sound", conf.min_durations, model.names, ValueError)
    reporting = conf.reporting
    families = {name: family for family, members in reporting.families.items() for name in members}
    named = [
        *families,
        *reporting.captions,
        *reporting.on_request,
        *reporting.biases,
        *reporting.penalties,
        *reporting.teacher_shares,
    ]
    check_known("reporting", "sound", named, model.names, ValueError)
    sounds = tuple(
        replace(
            sound,
            min_duration=conf.min_durations.get(sound.name, sound.min_duration),
            bias=sound.bias + reporting.biases.get(sound.name, 0),
            penalty=reporting.penalties.get(sound.name, sound.penalty),
            family=families.get(sound.name, ""),
            caption=reporting.captions.get(sound.name, ""),
            on_request=sound.name in reporting.on_request,
        )
        for sound in model.sounds
    )
    non_commercial = model.non_commercial or conf.licence.non_commercial
    model = replace(model, sounds=sounds, grammar=Grammar(conf.groups, counts), non_commercial=non_commercial)
    if reporting.teacher_shares:
        model = replace(model, scorer=blended(model.scorer, reporting.teacher_shares))
    return with_decoding(replace(model, calibration=reporting.calibration or model.calibration), **conf.decoding)
