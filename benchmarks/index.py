"""`kae index` beside `kae detect`, and a search of a thousand hours beside a plain read of their vectors."""

import shutil
from pathlib import Path

import numpy as np

import kae
from benchmarks.inputs import Inputs
from benchmarks.timing import KAE, LONG, REPEATS, Cost, show, time_call, time_command
from kae.index.listening import Heard

HOURS = 1000


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir() if file.is_file())


def _grow(index: kae.Index) -> None:
    """Each further hour is the first with a little noise, so that no two steps score alike."""
    rng = np.random.default_rng(0)
    with index.catalogue() as catalogue:
        (entry,), events = catalogue.entries(), [event for _, event in catalogue.events("time")]
        with catalogue.open_vectors()[0] as file:
            codes = np.frombuffer(file.read(), np.int8) // 8 * 7
        for hour in range(1, HOURS):
            heard = Heard(events, [], (codes + rng.integers(-8, 9, len(codes), np.int8)).tobytes())
            catalogue.add(f"{entry.path}.{hour}", entry.state, entry.options, heard, entry.timeline)
            if hour % 100 == 0:
                catalogue.commit()
        catalogue.commit()


def _read(index: kae.Index) -> None:
    buffer = bytearray(1 << 18)
    with next(index.folder.glob("vectors*")).open("rb", 0) as file:
        while file.readinto(buffer):
            pass


def indexing(inputs: Inputs) -> None:
    folder, rows = inputs.work / "index", [["One core", "kae detect", "kae index", "ratio", "MB an hour"]]
    for title, path, hours in (
        ("five hours", inputs.recording(5 * 3600), 5),
        ("2,000 files", inputs.clips, 10_000 / 3600),
        ("an hour", inputs.hour, 1),
    ):
        rounds: list[list[Cost]] = []
        while not rounds or (len(rounds) < REPEATS and rounds[0][0].seconds < LONG / 2):
            shutil.rmtree(folder, ignore_errors=True)
            rounds.append([time_command([KAE, *w, path], repeats=1) for w in (["detect"], ["index", "-o", folder])])
        detecting, building = map(min, zip(*rounds, strict=True))
        ratio = building.over(detecting)
        rows.append([title, str(detecting), str(building), ratio, f"{_size(folder) / hours / 1e6:.2f}"])
    show(rows)
    index, example = kae.Index(folder), min((inputs.corpus / "office/clips/train/keys").iterdir())
    _grow(index)
    plain, ours = time_call(lambda: _read(index)), time_call(lambda: index.search(example))
    command = time_command([KAE, "search", folder, "--like", example])
    show(
        [
            [f"{HOURS:,} hours", "plain read", "search", "ratio", "kae search"],
            ["", f"{plain:.2f} s", f"{ours:.2f} s", f"{ours / plain:.1f}", command],
        ]
    )
    shutil.rmtree(folder)
