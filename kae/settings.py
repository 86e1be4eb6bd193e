"""Turns tables from TOML or JSON into typed settings, and names what is wrong with them."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kae.errors import KaeError, unknown_name

T = TypeVar("T")

# msgspec's names for types, in the words of a settings file.
_TYPE_NAMES = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "array": "a list",
    "object": "a table",
}


class SettingsError(KaeError):
    """A setting is wrong. The message says where it is."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{path}: not valid TOML in UTF-8: {error}") from error


def parse(kind: type[T], value: Any, where: str) -> T:
    """Build `kind` from plain data. A dataclass may refuse its values by raising ValueError."""
    try:
        parsed = msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        complaint, _, place = str(error).partition(" - at `$")
        complaint = re.sub(r"`(\w+)( \| null)?`", lambda name: _TYPE_NAMES.get(name[1], repr(name[1])), complaint)
        raise SettingsError(f"{where}{place.removesuffix('`')}: {complaint[:1].lower()}{complaint[1:]}") from error
    _check_given(value, parsed, where)
    return parsed


def overlay(table: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested tables. Where both have a value, that of `other` holds."""
    both = (key for key in other if isinstance(table.get(key), Mapping) and isinstance(other[key], Mapping))
    return {**table, **other, **{key: overlay(table[key], other[key]) for key in both}}


def require(condition: bool, complaint: str) -> None:
    """For the `__post_init__` of a settings class; `parse` adds the file and section."""
    if not condition:
        raise ValueError(complaint)


def _check_given(given: Any, parsed: Any, where: str) -> None:
    """Refuse what msgspec lets pass: a name that is no field of its dataclass, and a number that is not finite."""
    if isinstance(given, float) and not math.isfinite(given):
        raise SettingsError(f"{where}: expected a number, got {given}")
    if isinstance(given, list | tuple):
        for given_item, parsed_item in zip(given, parsed, strict=True):
            _check_given(given_item, parsed_item, where)
    elif isinstance(given, Mapping):
        known = {part.name: getattr(parsed, part.name) for part in fields(parsed)} if is_dataclass(parsed) else parsed
        for name, item in given.items():
            if name not in known:
                raise SettingsError(f"{where}: {unknown_name('setting', name, known)}")
            _check_given(item, known[name], f"{where}.{name}")
