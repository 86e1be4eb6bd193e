"""Names of recordings and of labels, which two files rarely spell alike."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product

_EXTENSION = re.compile(r"(?<=[^/])\.(?=\d*[A-Za-z])[A-Za-z0-9]{2,5}$")
_LONGEST_SYMBOL = 2  # phones and song syllables, such as `s` and `S`, differ by case on purpose


class FileStem(str):
    """The name of a recording whose label file does not name it: that file's own name, less the extension."""


class ScpPath(str):
    """The path that a wav.scp gives for a recording. Tables may call that recording by its `key` instead."""

    key: str


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def match_recordings(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Map each of `names` to the one of `others` that is the same recording, where there is one.

    Equal paths, and the keys of a wav.scp, match first. Then ever more leading folders, and the extension, are left
    out; such a shortened name matches only if it is unique on both sides.
    """
    ours, theirs = list(names), list(others)
    matches = {name: name for name in set(ours) & set(theirs)}
    taken = set(matches)
    for name, other in [*_by_key(ours, theirs), *(pair[::-1] for pair in _by_key(theirs, ours))]:
        if name not in matches and other not in taken:
            matches[name] = other
            taken.add(other)
    if len(matches) == min(len(ours), len(theirs)):
        return matches
    our_paths, their_paths = _paths(ours), _paths(theirs)
    deepest = max(len(parts) for parts in our_paths[0] + their_paths[0])
    for depth, our_parts, their_parts in product(range(deepest, 0, -1), our_paths, their_paths):
        candidates = _by_unique_tail(theirs, their_parts, depth)
        for tail, name in _by_unique_tail(ours, our_parts, depth).items():
            if name not in matches and tail in candidates and candidates[tail] not in taken:
                matches[name] = candidates[tail]
                taken.add(candidates[tail])
    return matches


def names_conflict(name: str, other: str) -> bool:
    """Whether two matched names differ by more than an extension, or folders that one of them leaves out."""
    if name == other or _by_key([name], [other]) or _by_key([other], [name]):
        return False
    (ours, theirs), (our_bare, their_bare) = _paths([name, other])
    if not {ours[-1], our_bare[-1]} & {theirs[-1], their_bare[-1]}:
        return True
    folders = zip(reversed(ours[:-1]), reversed(theirs[:-1]), strict=False)
    return any(our != their and our and their for our, their in folders)


def components(name: str) -> list[str]:
    """A path's folders and file name, without the leading dots that the names of label files leave out."""
    path = posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return [part.lstrip(".") for part in path.split("/")]


def _by_key(paths: list[str], keys: list[str]) -> list[tuple[str, str]]:
    by_key = {path.key: path for path in paths if isinstance(path, ScpPath)}
    return [(by_key[key], key) for key in keys if key in by_key]


def _paths(names: list[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Each name's components: with its extension, and without."""
    paths = list(map(components, names))
    return paths, [[*folders, without_extension(file)] for *folders, file in paths]


def _by_unique_tail(names: list[str], paths: list[list[str]], depth: int) -> dict[str, str]:
    tails = ["/".join(parts[-depth:]) for parts in paths]
    uses = Counter(tails)
    return {tail: name for tail, name in zip(tails, names, strict=True) if uses[tail] == 1}


def respellings(uses: Mapping[str, int]) -> dict[str, str]:
    """Map labels that differ from another only in case, spacing or Unicode form to the most used spelling."""
    usual: dict[str, str] = {}
    changes = {}
    for label in sorted(uses, key=lambda label: (uses[label], label), reverse=True):
        plain = " ".join(unicodedata.normalize("NFKC", label).split())
        key = plain.casefold() if len(plain) > _LONGEST_SYMBOL else unicodedata.normalize("NFC", label)
        spelling = usual.setdefault(key, label)
        if spelling != label:
            changes[label] = spelling
    return changes
