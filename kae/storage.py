"""The folder of a stored model of any kind: `model.json`, and plain arrays in `arrays.npz`."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kae.arrays import Numbers
from kae.errors import KaeError, UsageError
from kae.files import checksum, digest, replacing
from kae.migrations import FORMAT_VERSION, migrate
from kae.outputs import check_sealed, check_writable, seal, seal_file
from kae.settings import SettingsError

HEADER = "model.json"
ARRAYS = "arrays.npz"
MAX_MODEL_BYTES = 1 << 30
NON_COMMERCIAL = "non-commercial use only, since it builds on audio that is licensed so"


@dataclass(frozen=True)
class Stored:
    """What a model folder holds. `files` are further parts, by file name."""

    header: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, Numbers] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)

    def __or__(self, other: Stored) -> Stored:
        return Stored(self.header | other.header, {**self.arrays, **other.arrays}, {**self.files, **other.files})

    @property
    def digest(self) -> str:
        """A short name for its exact content."""
        contents = {name: array.tobytes() for name, array in self.arrays.items()} | dict(self.files)
        checksums = {name: checksum(content) for name, content in contents.items()}
        return digest(json.dumps([self.header, checksums], sort_keys=True))

    @classmethod
    def nesting(cls, header: dict[str, Any], parts: Mapping[str, Stored]) -> Stored:
        """Hold other stored things, each under its name."""
        return cls(
            header | {part: stored.header for part, stored in parts.items()},
            {f"{part}.{name}": array for part, stored in parts.items() for name, array in stored.arrays.items()},
            {f"{part}.{name}": content for part, stored in parts.items() for name, content in stored.files.items()},
        )

    def part(self, part: str) -> Stored:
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
    except OSError, ValueError, KeyError, TypeError:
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
        checksums = {name: checksum(draft / name) for name in (ARRAYS, *stored.files)}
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


def version_of(header: Mapping[str, Any]) -> str:
    """A short name for a model's exact content, since the header holds the checksums of the rest."""
    return checksum(json.dumps(header, sort_keys=True).encode())[:12]


@contextmanager
def load(folder: Path, kind: str) -> Iterator[Stored]:
    """Open a model, in today's format. A missing key or bad value met in the `with` block counts as damage."""
    header = read_header(folder)
    if header["kind"] != kind:
        raise KaeError(f"{folder}: holds a {header['kind']}, and this needs a {kind}")
    with refusing_damage(folder):
        files = {}
        for name, saved in header["checksums"].items():
            if Path(name).name != name:
                raise ValueError(f"{name!r} lies outside it")
            files[name] = (folder / name).read_bytes()
            if checksum(files[name]) != saved:
                raise ValueError(f"{name} has changed since it was saved")
        del files[ARRAYS]
        with np.load(folder / ARRAYS, allow_pickle=False) as archive:
            _check_size(folder, sum(member.file_size for member in archive.zip.infolist()))
            arrays = dict(archive)
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} holds NaN or infinity")
        migrate(header, arrays, files)
        yield Stored(header, arrays, files)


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
