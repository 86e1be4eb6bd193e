"""Follows docs/editing.md, with the model that ships."""

import re
import shlex
from pathlib import Path

import opentimelineio as otio

from kae import read_labels
from kae.events import Event
from kae.spans.events import covered


def test_the_editors_page(kae, ffmpeg, root, shared, watch, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    stream = shared / "corpus/effects/streams/train/train00.ogg"  # with a cheer from 90 to 98 s
    ffmpeg("-f lavfi -i color=s=32x24:d=18 -ss 84 -t 18 -i", stream, "videos/match.mp4")
    page = (root / "docs/editing.md").read_text()
    for command in re.findall(r"^    kae (.*)", page, re.MULTILINE):
        status, table, message = kae(*shlex.split(command))
        assert status == 0, message
        if "reel.mp4" in command:
            Path("cuts.tsv").write_text(table)
    [cuts] = read_labels("cuts.tsv").values()
    assert covered([Event(5, 13, "the cheer and its run-up")], cuts) > 7.9
    assert abs(watch("reel.mp4").duration - otio.adapters.read_from_file("reel.otio").duration().to_seconds()) < 0.01
    assert "cheer" in [marker.name for marker in otio.adapters.read_from_file("markers/match.xml").tracks.markers]
    assert "[cheer" in Path("captions/match.srt").read_text()
    assert list(Path("clips/cheer").glob("match_*.mp4")) and "Timecode in" in Path("match.html").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert watch("short.mp4").duration <= 10
