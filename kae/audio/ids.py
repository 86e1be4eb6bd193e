"""Short names for recordings."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def make_ids(paths: Iterable[str | Path]) -> list[str]:
    """One id per path, fit for a Kaldi key or a file name: its stem, with the folders it takes to tell it apart."""
    parts = [[re.sub(r"[^\w.+-]+", "_", part) for part in (*Path(p).parent.parts, Path(p).stem)] for p in paths]
    depths = [1] * len(parts)
    while True:
        ids = ["-".join(own[-depth:]).lstrip("._-")[-60:] or "_" for own, depth in zip(parts, depths, strict=True)]
        # Folded, since some file systems do not tell case apart.
        rivals = defaultdict(list)
        for index, key in enumerate(ids):
            rivals[key.casefold()].append(index)
        separable = (group for group in rivals.values() if len({tuple(parts[index][:-1]) for index in group}) > 1)
        deeper = [index for group in separable for index in group if depths[index] < len(parts[index])]
        if not deeper:
            break
        for index in deeper:
            depths[index] += 1
    taken = set(rivals)
    for key, group in rivals.items():
        number = 1
        for index in group[1:]:
            while f"{key}-{(number := number + 1)}" in taken:
                pass
            ids[index] += f"-{number}"
            taken.add(f"{key}-{number}")
    return ids
