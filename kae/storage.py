"""The folder of a stored model of any kind: `model.json`, and plain arrays in `arrays.npz`."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kae.arrays import Floats
from kae.errors import KaeError, UsageError
from kae.files import replacing
from kae.outputs import check_sealed, check_writable, seal, seal_file
from kae.settings import SettingsError

FORMAT_VERSION = 1
HEADER = "model.json"
ARRAYS = "arrays.npz"
MAX_MODEL_BYTES = 1 << 30
NON_COMMERCIAL = "non-commercial use only, since it builds on audio that is licensed so"
# Release 0.1.0 did not record the caveat. Its models carry it if they hold that release's network.
_FIRST_SHIPPED_NETWORK = "b3723ec80672f06804d0d24f058e874be57c5b6219486d01cecd237d7fbdbfa0"


@dataclass(frozen=True)
class Stored:
    """What a model folder holds. `files` are further parts, by file name."""

    header: dict[str, Any]
    arrays: Mapping[str, Floats]
    files: Mapping[str, bytes]

    @classmethod
    def nesting(cls, header: dict[str, Any], parts: Mapping[str, "Stored"]) -> "Stored":
        """Hold other stored things, each under its name."""
        return cls(
            header | {part: stored.header for part, stored in parts.items()},
            {f"{part}.{name}": array for part, stored in parts.items() for name, array in stored.arrays.items()},
            {f"{part}.{name}": content for part, stored in parts.items() for name, content in stored.files.items()},
        )

    def part(self, part: str) -> "Stored":
        """The reverse of `nesting`."""
        prefix = f"{part}."
        return Stored(
            self.header.get(part, {}),
            {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)},
            {name.removeprefix(prefix): content for name, content in self.files.items() if name.startswith(prefix)},
        )


def check_destination(folder: Path, force: bool = False) -> None:
    """Refuse to replace anything but an empty folder or a model, which without `force` must be as kae saved it.

    Call it before long work too.
    """
    check_writable(folder.resolve().parent, folder)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UsageError(f"{folder}: is a file, and a model is a folder")
    try:
        own = {HEADER, *json.loads((folder / HEADER).read_bytes())["checksums"]}
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    for name in sorted({entry.name for entry in folder.iterdir()} - own - {".DS_Store", seal_file(Path(HEADER)).name}):
        raise UsageError(f"{folder}: holds {name!r}, which is no part of a kae model; choose another folder")
    if own and not force:
        check_sealed(folder / HEADER, folder)


def save(folder: Path, kind: str, stored: Stored, force: bool = False) -> None:
    check_destination(folder, force)
    for name, array in stored.arrays.items():
        if not np.isfinite(array).all():
            raise KaeError(f"{folder}: not saved, because training left NaN or infinity in {name}")
    with replacing(folder) as draft:
        draft.mkdir()
        np.savez(draft / ARRAYS, allow_pickle=False, **stored.arrays)
        for name, content in stored.files.items():
            (draft / name).write_bytes(content)
        checksums = {name: _checksum((draft / name).read_bytes()) for name in (ARRAYS, *stored.files)}
        header = {"format_version": FORMAT_VERSION, "kind": kind, **stored.header, "checksums": checksums}
        (draft / HEADER).write_text(json.dumps(header, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        seal(draft / HEADER, draft / HEADER)


def read_header(folder: Path) -> dict[str, Any]:
    """Read `model.json`, whose `kind` says what the model is."""
    if not (folder / HEADER).is_file():
        raise KaeError(f"{folder}: not a kae model, since it has no {HEADER}")
    with refusing_damage(folder):
        _check_size(folder, sum(entry.stat().st_size for entry in folder.iterdir()))
        header: dict[str, Any] = json.loads((folder / HEADER).read_bytes())
        if header["format_version"] > FORMAT_VERSION:
            raise KaeError(
                f"{folder}: saved by a newer kae (format {header['format_version']}; "
                f"this one reads up to {FORMAT_VERSION}); upgrade kae"
            )
        if not isinstance(header["kind"], str):
            raise ValueError("its kind is not text")
        return header


def is_non_commercial(header: Mapping[str, Any]) -> bool:
    return bool(header.get("non_commercial", _FIRST_SHIPPED_NETWORK in header["checksums"].values()))


def version_of(header: Mapping[str, Any]) -> str:
    """A short name for a model's exact content, since the header holds the checksums of the rest."""
    return _checksum(json.dumps(header, sort_keys=True).encode())[:12]


@contextmanager
def load(folder: Path, kind: str) -> Iterator[Stored]:
    """Open a model. A missing key or a bad value met inside the `with` block is reported as damage."""
    header = read_header(folder)
    if header["kind"] != kind:
        raise KaeError(f"{folder}: holds a {header['kind']}, and this needs a {kind}")
    with refusing_damage(folder):
        files = {}
        for name, checksum in header["checksums"].items():
            if Path(name).name != name:
                raise ValueError(f"{name!r} lies outside it")
            files[name] = (folder / name).read_bytes()
            if _checksum(files[name]) != checksum:
                raise ValueError(f"{name} has changed since it was saved")
        del files[ARRAYS]
        with np.load(folder / ARRAYS, allow_pickle=False) as archive:
            _check_size(folder, sum(member.file_size for member in archive.zip.infolist()))
            arrays = dict(archive)
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} holds NaN or infinity")
        yield Stored(header, arrays, files)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_size(folder: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise KaeError(f"{folder}: larger than the limit of {MAX_MODEL_BYTES >> 20} MiB for a model")


@contextmanager
def refusing_damage(folder: Path | str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise KaeError(f"{folder}: damaged model: {error} is missing") from error
    except (
        SettingsError,
        OSError,
        EOFError,
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        zipfile.BadZipFile,
    ) as error:
        raise KaeError(f"{folder}: damaged model: {error}") from error
