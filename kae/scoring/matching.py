"""Counts by event: each true event may be paired with one detected event."""

from collections import deque

import numpy as np

from kae.arrays import Ints
from kae.scoring.alignment import Aligned
from kae.scoring.measures import Counts, tally
from kae.spans.table import Spans, starting_between

Pairs = tuple[Ints, Ints]  # numbers of true events, and of their detected partners

_NO_PAIRS = (np.zeros(0, int), np.zeros(0, int))
_ROUNDING = 1e-6


def event_counts(aligned: Aligned, detected: Spans, collar: float, length_share: float) -> Counts:
    """sed_eval's rule: onsets agree within the collar, and offsets within it or a share of the true length."""
    reference = aligned.reference
    earliest, latest = reference.onset - collar - _ROUNDING, reference.onset + collar + _ROUNDING
    true, found = starting_between(reference.recording, earliest, latest, detected.recording + 1j * detected.onset)
    offset_collar = np.maximum(collar, length_share * reference.duration)
    close = np.abs(reference.onset[true] - detected.onset[found]) <= collar
    close &= np.abs(reference.offset[true] - detected.offset[found]) <= offset_collar[true]
    order = np.argsort(true[close] * len(detected) + found[close], kind="stable")
    true, found = true[close][order], found[close][order]

    alike = reference.label[true] == detected.label[found]
    hits = largest_matching(true[alike], found[alike])
    spare = ~np.isin(true, hits[0]) & ~np.isin(found, hits[1])
    substitutions = _as_pairs(_first_come(_candidates(true[spare], found[spare])))
    return pair_counts(aligned, detected, hits, substitutions)


def pair_counts(aligned: Aligned, detected: Spans, hits: Pairs, substitutions: Pairs = _NO_PAIRS) -> Counts:
    reference, shape = aligned.reference, (aligned.units, len(aligned.classes))
    true_unit, found_unit = (aligned.unit_at(spans.recording, spans.onset) for spans in (reference, detected))
    for true, found in (hits, substitutions):
        found_unit[found] = true_unit[true]  # a resample takes both of a pair, or neither
    return Counts(
        tally(true_unit, reference.label, shape),
        tally(found_unit, detected.label, shape),
        tally(true_unit[hits[0]], reference.label[hits[0]], shape),
        np.bincount(true_unit[substitutions[0]], minlength=aligned.units),
    )


def largest_matching(true: Ints, found: Ints) -> Pairs:
    """As many of the allowed pairs as can be had with no event in two."""
    # Starting from the pairs that sed_eval starts from settles ties as it does, on which substitutions depend.
    candidates = _candidates(found, true)
    partner = _first_come(candidates)
    matched = set(partner.values())
    dead_ends: set[int] = set()
    for start in candidates:
        if start not in matched:
            _augment(start, candidates, partner, dead_ends)
    found, true = _as_pairs(partner)
    return true, found


def _candidates(choosers: Ints, choices: Ints) -> dict[int, list[int]]:
    candidates: dict[int, list[int]] = {}
    for chooser, choice in zip(choosers.tolist(), choices.tolist(), strict=True):
        candidates.setdefault(chooser, []).append(choice)
    return candidates


def _first_come(candidates: dict[int, list[int]]) -> dict[int, int]:
    """Each chooser in turn takes its first free choice. Gives the chooser of each choice."""
    partner: dict[int, int] = {}
    for chooser, choices in candidates.items():
        for choice in choices:
            if choice not in partner:
                partner[choice] = chooser
                break
    return partner


def _augment(start: int, candidates: dict[int, list[int]], partner: dict[int, int], dead_ends: set[int]) -> None:
    """Find `start` a partner by the shortest chain of exchanges, if there is one."""
    reached: dict[int, tuple[int, int | None]] = {}  # who wants each choice, and which choice it would give up
    queue: deque[tuple[int, int | None]] = deque([(start, None)])
    while queue:
        chooser, held = queue.popleft()
        for choice in candidates[chooser]:
            if choice in reached or choice in dead_ends:
                continue
            reached[choice] = (chooser, held)
            if choice not in partner:
                passed_on: int | None = choice
                while passed_on is not None:
                    partner[passed_on], passed_on = reached[passed_on]
                return
            queue.append((partner[choice], choice))
    dead_ends.update(reached)


def _as_pairs(partner: dict[int, int]) -> Pairs:
    return np.array(list(partner.values()), int), np.array(list(partner), int)
