"""Turns tables from TOML or JSON into typed settings, and names what is wrong with them."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Meta

from kae.errors import KaeError, check_known

# `parse` holds settings to the ranges of their types.
Count = Annotated[int, Meta(ge=1)]
Seed = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
ShareUnderOne = Annotated[float, Meta(ge=0, lt=1)]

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


def parse[T](kind: type[T], value: Any, where: str) -> T:
    """Build `kind` from plain data. A dataclass may refuse its values by raising ValueError."""
    _check_given(kind, value, where)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        complaint, _, place = str(error).partition(" - at `$")
        complaint = re.sub(r"`(\w+)( \| null)?`", lambda name: _TYPE_NAMES.get(name[1], repr(name[1])), complaint)
        raise SettingsError(f"{where}{place.removesuffix('`')}: {complaint[:1].lower()}{complaint[1:]}") from error


def overlay(table: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested tables. Where both have a value, that of `other` holds."""
    both = (key for key in other if isinstance(table.get(key), Mapping) and isinstance(other[key], Mapping))
    return {**table, **other, **{key: overlay(table[key], other[key]) for key in both}}


def require(condition: object, complaint: str) -> None:
    """`parse` adds the file and section to the complaint, and the loading of a model its folder."""
    if not condition:
        raise ValueError(complaint)


def _check_given(kind: Any, given: Any, where: str) -> None:
    """Refuse unknown names and infinite numbers, which msgspec lets pass, and what it would refuse without a name."""
    if isinstance(given, float) and not math.isfinite(given):
        raise SettingsError(f"{where}: expected a number, got {given}")
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType, Annotated):
        for part in parts:
            _check_given(part, given, where)
    elif origin is Literal and isinstance(given, str):
        check_known(where, "choice", [given], parts, SettingsError)
    elif isinstance(given, list | tuple):
        for item in given:
            _check_given(parts[0] if parts else Any, item, where)
    elif isinstance(given, Mapping) and origin is dict:
        for name, item in given.items():
            parse(parts[1], item, f"{where}.{name}")
    elif isinstance(given, Mapping) and is_dataclass(kind):
        kinds = {field.name: field.type for field in fields(kind)}
        check_known(where, "setting", given, kinds, SettingsError)
        for name, item in given.items():
            _check_given(kinds[name], item, f"{where}.{name}")
