"""Divides labelled things by their sources, so that none is both learnt from and judged on."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from kae.arrays import Ints
from kae.corpus.recording import Clip, Example
from kae.files import digest


def by_label[T: (Clip, Example)](items: Iterable[T]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.label].append(item)
    return dict(groups)


def hold_out[T: (Clip, Example)](items: Sequence[T], share: float, seed: int = 0) -> tuple[list[T], list[T]]:
    """Split into kept and held items by whole sources, holding about `share` of each label's sources.

    Every label keeps at least one source, so a label with a single source has nothing held.
    """
    sources = {label: {item.source for item in group} for label, group in by_label(items).items()}
    held: set[str] = set()
    for label in sorted(sources, key=lambda label: (len(sources[label]), label)):
        wanted = max(1, round(share * len(sources[label]))) if share > 0 else 0
        # Ordered by hash, so that adding a clip does not reshuffle the others.
        for source in sorted(sources[label], key=lambda name: digest(seed, name)):
            if len(sources[label] & held) >= wanted:
                break
            if all(len(own - held) > 1 for own in sources.values() if source in own):
                held.add(source)
    return [item for item in items if item.source not in held], [item for item in items if item.source in held]


def deal_folds(classes: Sequence[int], sources: Sequence[Hashable], count: int) -> Ints:
    """For cross-validation, each item's fold. Whole sources go to the fold that has least of their classes.

    No fold takes all the items of a class; a source that would cause that gets -1.
    """
    contents: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for source, index in zip(sources, classes, strict=True):
        contents[source][index] += 1
    totals = np.bincount(classes)
    loads, fold_of = np.zeros((count, len(totals)), int), {}
    for source, counts in contents.items():
        own, sizes = list(counts), list(counts.values())
        fold = np.lexsort((loads.sum(1), loads[:, own].sum(1)))[0]
        if (loads[fold, own] + sizes < totals[own]).all():
            loads[fold, own] += sizes
            fold_of[source] = fold
    return np.array([fold_of.get(source, -1) for source in sources])
