"""Times `kae report` on a long recording, and gives the size of the page."""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import soundfile

from benchmarks.timing import KAE, all_cores, time_command
from kae.audio import media_files, read_audio

RATE = 16_000


def join(sources: list[str], samples: int, target: Path) -> None:
    with soundfile.SoundFile(target, "w", RATE, 1) as joined:
        for source in cycle(sources):
            joined.write(read_audio(source, RATE)[: samples - joined.frames].clip(-1, 1))
            if joined.frames >= samples:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder, such as ../shared/corpus/effects/streams/train")
    parser.add_argument("--hours", type=float, default=2)
    parser.add_argument("--page", type=Path, help="keep the page here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        film, page = Path(folder, "film.wav"), args.page or Path(folder, "film.html")
        join(media_files(args.recordings), round(args.hours * 3600 * RATE), film)
        cost = time_command([KAE, "report", film, "-o", page], all_cores(), 1)
        print(f"{args.hours:g} h: a page of {page.stat().st_size / 1e6:.1f} MB; {cost}")


if __name__ == "__main__":
    main()
