"""Cuts stretches of recordings into a video."""

from kae.video.cut import Cut
from kae.video.writing import write_video

__all__ = ["Cut", "write_video"]
