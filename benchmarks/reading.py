"""Times reading a recording at 16 kHz in several formats, beside FFmpeg's decoding alone. Needs the ffmpeg program."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av

from kae.audio import open_audio, probe

STEREO = ["-ar", "44100", "-ac", "2"]
FORMATS = {
    "16 kHz mono.wav": ["-ar", "16000", "-ac", "1"],
    "16 kHz mono.flac": ["-ar", "16000", "-ac", "1", "-sample_fmt", "s16"],
    "44.1 kHz stereo.wav": STEREO,
    "44.1 kHz stereo.mp3": [*STEREO, "-b:a", "128k"],
    "44.1 kHz stereo AAC.mp4": [*STEREO, "-b:a", "128k", "-aac_coder", "fast"],
}


def read(path: Path) -> None:
    with open_audio(path, 16000) as audio:
        for _ in audio:
            pass


def decode(path: Path) -> None:
    with av.open(path) as container:
        for _ in container.decode(audio=0):
            pass


def seconds_per_hour(work: Callable[[Path], None], path: Path) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work(path)
        times.append(time.process_time() - start)
    return min(times) * 3600 / (probe(path).duration or 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="some minutes of real audio")
    recording = parser.parse_args().recording
    print(f"{'CPU seconds per hour':<26}{'kae':>8}{'decoding':>10}{'MB per hour':>13}")
    with tempfile.TemporaryDirectory() as folder:
        for name, options in FORMATS.items():
            path = Path(folder, name)
            subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-i", recording, *options, path], check=True)
            ours, theirs = seconds_per_hour(read, path), seconds_per_hour(decode, path)
            megabytes = path.stat().st_size / 1e6 * 3600 / (probe(path).duration or 0)
            print(f"{name:<26}{ours:8.2f}{theirs:10.2f}{megabytes:13.0f}")


if __name__ == "__main__":
    main()
