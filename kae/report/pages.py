"""Fills the templates."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kae import __version__
from kae.outputs import write_output


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def write_page(path: Path, template: str, force: bool = False, **values: Any) -> None:
    write_output(path, page_text(template, **values), force)


def page_text(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("kae.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["clock"] = clock
    return environment.get_template(template).render(version=__version__, **values)
