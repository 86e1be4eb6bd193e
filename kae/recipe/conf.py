"""A recipe's settings: the TOML files of `egs/NAME/conf`, whose sections may be spread over them at will."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

from kae.errors import KaeError, check_known
from kae.settings import parse, read_toml
from kae.training.choices import with_given
from kae.training.conf import Conf


def read_tables(folder: Path) -> dict[str, tuple[Path, Any]]:
    """Each section, unparsed, with the file that it is in."""
    tables: dict[str, tuple[Path, Any]] = {}
    for path in sorted(folder.glob("[!.]*.toml")):
        for name, table in read_toml(path).items():
            check_known(str(path), "section", [name], get_type_hints(Conf))
            if name in tables:
                raise KaeError(f"{path}: the section [{name}] is in {tables[name][0].name} too")
            tables[name] = path, table
    return tables


def read_conf(folder: Path, chosen: Mapping[str, Any] | None = None) -> Conf:
    """What was `chosen` from the data holds where the files say nothing."""
    kinds, tables = get_type_hints(Conf), read_tables(folder)
    homes = {name: path for name, (path, _) in tables.items()}
    merged = with_given(chosen or {}, {name: table for name, (_, table) in tables.items()})
    sections = {name: parse(kinds[name], table, f"{homes.get(name, folder)}: {name}") for name, table in merged.items()}
    try:
        return Conf(**sections)
    except KaeError as error:
        raise KaeError(f"{homes['lanes' if str(error).startswith('lanes') else 'decoding']}: {error}") from error
