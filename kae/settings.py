"""Turns tables from TOML or JSON into typed settings, and names what is wrong with them."""

import dataclasses
import math
import tomllib
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from kae.errors import KaeError, unknown_name

T = TypeVar("T")

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


class SettingsError(KaeError):
    """A setting is wrong. The message says where it is."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{path}: not valid TOML in UTF-8: {error}") from error


def parse(kind: type[T], value: Any, where: str) -> T:
    """Build `kind` from plain data. A dataclass may refuse its values by raising ValueError."""
    return cast(T, _parse(kind, value, where))


def overlay(table: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested tables. Where both have a value, that of `other` holds."""
    both = (key for key in other if isinstance(table.get(key), Mapping) and isinstance(other[key], Mapping))
    return {**table, **other, **{key: overlay(table[key], other[key]) for key in both}}


def require(condition: bool, complaint: str) -> None:
    """For the `__post_init__` of a settings class; `parse` adds the file and section."""
    if not condition:
        raise ValueError(complaint)


def _parse(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, types.UnionType):
        return None if value is None else _parse(arguments[0], value, where)
    if origin is Literal:
        if value not in arguments:
            raise SettingsError(f"{where}: {unknown_name('value', str(value), map(str, arguments))}")
        return value
    if origin in (list, tuple):
        items = _expect(list | tuple, "a list", value, where)
        if origin is tuple and arguments[-1] is not Ellipsis and len(items) != len(arguments):
            raise SettingsError(f"{where}: expected {len(arguments)} values, found {len(items)}")
        return origin(_parse(arguments[0], item, where) for item in items)
    if origin is dict:
        table = _expect(dict, "a table", value, where)
        return {key: _parse(arguments[1], item, f"{where}.{key}") for key, item in table.items()}
    if dataclasses.is_dataclass(kind):
        return _parse_record(kind, _expect(dict, "a table", value, where), where)
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise SettingsError(f"{where}: expected {_KIND_NAMES[kind]}, found {value!r}")
    return value


def _expect(kind: Any, name: str, value: Any, where: str) -> Any:
    if not isinstance(value, kind):
        raise SettingsError(f"{where}: expected {name}, found {value!r}")
    return value


def _parse_record(kind: Any, table: dict[str, Any], where: str) -> Any:
    hints = get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for name in sorted(table.keys() - fields.keys()):
        raise SettingsError(f"{where}: {unknown_name('setting', name, fields)}")
    for name, field in fields.items():
        if name not in table and field.default is field.default_factory is dataclasses.MISSING:
            raise SettingsError(f"{where}: the setting {name!r} is missing")
    try:
        return kind(**{name: _parse(hints[name], item, f"{where}.{name}") for name, item in table.items()})
    except ValueError as error:
        raise SettingsError(f"{where}: {error}") from error
