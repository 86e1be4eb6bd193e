"""Errors that are the user's to fix: the command prints them as one line, with no traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class KaeError(Exception):
    """Bad input. The message names the file and the cause."""


class UsageError(KaeError):
    """A wrong call, which the command answers with exit status 2."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Word the complaint about a misspelt name, with the nearest valid one."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    hint = f"; the nearest is {by_folded[nearest[0]]!r}" if nearest else ""
    return f"unknown {kind} {name!r}{hint}"


def check_known(
    where: str, kind: str, names: Iterable[str], valid: Collection[str], error: type[Exception] = KaeError
) -> None:
    for name in names:
        if name not in valid:
            raise error(f"{where}: {unknown_name(kind, name, valid)}".removeprefix(": "))
