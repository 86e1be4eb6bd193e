"""The page that lists the pages of a folder of recordings."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kae.report.pages import write_page
from kae.report.timeline import Findings


class Listed(NamedTuple):
    name: str
    page: Path
    findings: Findings


def write_listing(path: Path, title: str, pages: Sequence[Listed], force: bool) -> None:
    rows = [
        {
            "name": name,
            "link": "./" + quote(os.fsencode(os.path.relpath(page, path.parent))),
            "effects": Counter(event.label for event in findings.effects).most_common(),
            "contexts": Counter(event.label for event in findings.contexts).most_common(),
        }
        for name, page, findings in pages
    ]
    write_page(path, "listing.html", force, title=title, source=pages[0].findings.source, rows=rows)
