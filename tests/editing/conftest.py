import shutil
import subprocess
from types import SimpleNamespace

import av
import numpy as np
import pytest


@pytest.fixture(scope="session")
def ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")

    def run(*words):
        """Text is split into words, and paths are not. It gives the last."""
        split = [part for word in words for part in (word.split() if isinstance(word, str) else [word])]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *split], check=True)
        return split[-1]

    return run


@pytest.fixture(scope="session")
def film(ffmpeg, toy, tmp_path_factory):
    """The toy detector's recording, with a picture at 29.97 frames a second and a drop-frame timecode."""
    path = tmp_path_factory.mktemp("film") / "it's: a film.mov"
    picture = "-f lavfi -i color=white:s=32x24:r=30000/1001:d=14 -i"
    return ffmpeg(picture, toy.wav, "-c:v libx264 -c:a pcm_s16le -timecode 10:00:00;00", path)


@pytest.fixture(scope="session")
def watch():
    def decode(path):
        with av.open(path) as container:
            picture, sound = container.streams.video[0], container.streams.audio[0]
            frames = list(container.decode(picture, sound))
            return SimpleNamespace(
                codecs=(picture.codec_context.name, sound.codec_context.name),
                rate=picture.average_rate,
                duration=container.duration / av.time_base,
                images=np.array([f.to_ndarray(format="rgb24") for f in frames if isinstance(f, av.VideoFrame)], int),
                sound=np.hstack([f.to_ndarray() for f in frames if isinstance(f, av.AudioFrame)]),
            )

    return decode
