"""Opens a review of an index, or of recordings, for which it keeps an index beside the table."""

import os
from collections.abc import Iterable
from pathlib import Path

from kae.audio import AudioOptions
from kae.audio.stream import DEFAULT_OPTIONS
from kae.errors import KaeError, UsageError
from kae.files import hidden_beside, remove
from kae.index.building import build_index
from kae.index.folder import Index, is_index
from kae.jobs import Runner
from kae.model import Model, load_model
from kae.review.session import Session
from kae.review.table import ReviewTable

Paths = Iterable[Path | str] | Path | str


def serve_review(
    paths: Paths,
    labels: Path | str,
    model: Model | Path | str | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    options: AudioOptions = DEFAULT_OPTIONS,
    runner: Runner | None = None,
) -> None:
    """Serve the page until this is interrupted. Decisions go into the table `labels`, after any that it holds."""
    try:
        from kae.review.server import serve
    except ModuleNotFoundError as error:
        raise KaeError(f"a review needs {error.name}: pip install 'kae[review]'") from error
    serve(open_session(paths, labels, model, options, runner), port, browser)


def open_session(
    paths: Paths,
    labels: Path | str,
    model: Model | Path | str | None = None,
    options: AudioOptions = DEFAULT_OPTIONS,
    runner: Runner | None = None,
) -> Session:
    given = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    table = ReviewTable(Path(labels))
    if any(map(is_index, given)):
        if len(given) > 1 or model is not None or options != DEFAULT_OPTIONS:
            raise UsageError("an index is reviewed alone, with the model and the channels that it was made with")
        return Session(Index(given[0]), table)
    folder, model = hidden_beside(table.path, "index"), load_model(model)
    if is_index(folder) and not Index(folder).is_of(model):
        remove(folder)
    changes = build_index(given, folder, model, options=options, runner=runner, only=True)
    if not (changes.heard or changes.unchanged or changes.moved):
        raise KaeError("none of the recordings could be read")
    return Session(Index(folder), table)
