"""YAMNet's weights in the user's cache. They are the only thing that kae ever downloads."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from kae import storage
from kae.errors import KaeError
from kae.files import remove
from kae.messages import log
from kae.storage import Stored

URL = (
    "https://raw.githubusercontent.com/tensorflow/tflite-support/dd3362ea685bb7ab1f7268c81ec567d3b720ae57/"
    "tensorflow_lite_support/cc/test/testdata/task/audio/yamnet_audio_classifier_with_metadata.tflite"
)
GRAPH_FILE = "yamnet.onnx"
KIND = "copy of YAMNet"


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("KAE_CACHE") or user_cache_path("kae"), "yamnet")


def yamnet_graph() -> bytes:
    """From the cache, into which it is downloaded if it is missing or damaged."""
    with suppress(KaeError), storage.load(cache_folder(), KIND) as stored:
        return stored.files[GRAPH_FILE]
    with tempfile.TemporaryDirectory() as scratch:
        return _keep(_download(Path(scratch)))


def fetch(source: Path | str | None = None) -> Path:
    """Put YAMNet into the cache, from a copy of the makers' file or else from their address. Gives its folder."""
    if source is None:
        yamnet_graph()
    else:
        _keep(Path(source))
    return cache_folder()


def _download(scratch: Path) -> Path:
    import pooch

    from kae.encoders.yamnet.conversion import CHECKSUM

    url = os.environ.get("KAE_YAMNET_URL") or URL
    log.info("Downloading YAMNet (4 MB, Apache-2.0) from %s", url)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, CHECKSUM, "yamnet.tflite", scratch, progressbar=sys.stderr.isatty()))
    except (OSError, ValueError) as error:  # the latter for a wrong checksum
        raise KaeError(
            f"{url}: the download of YAMNet failed ({' '.join(str(error).split())}). "
            "Try again, or get that file in another way and run: kae fetch wide --from FILE"
        ) from error


def _keep(makers_file: Path) -> bytes:
    """It is kept as a graph, since converting it takes longer than hearing ten minutes."""
    from kae.encoders.yamnet.conversion import convert

    graph, folder = convert(makers_file), cache_folder()
    try:
        for name in (storage.HEADER, storage.ARRAYS, GRAPH_FILE):  # `save` would refuse to replace damaged ones
            remove(folder / name)
        storage.save(folder, KIND, Stored(files={GRAPH_FILE: graph}))
    except (OSError, KaeError) as error:
        raise KaeError(f"{folder}: cannot hold YAMNet ({error}); name another folder in KAE_CACHE") from error
    return graph
