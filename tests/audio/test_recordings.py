import errno
import os
from pathlib import Path

import pytest

from kae.audio import ShellCommand, find_recordings
from kae.errors import KaeError


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_folders_are_searched_in_order_without_strays_or_circles():
    for name in ["d/b [1].WAV", "d/a/z.mp4", "d/._b.wav", "d/notes.txt", "d/.cache/c.wav", "d/wav"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("d/a/loop").symlink_to("..")
    names = [recording.name for recording in find_recordings(["./d/", "missing", "-", "missing"])]
    assert names == ["./d/a/z.mp4", "./d/b [1].WAV", "missing", "-"]


def test_an_empty_folder_is_an_error():
    with pytest.raises(KaeError, match="no audio"):
        find_recordings(["."])


def test_wav_scp_as_windows_saves_it():
    Path("wav.scp").write_bytes("\ufeffb\tsome folder/ä $x.wav \r\n\r\na -\r\n".encode())
    assert find_recordings(["wav.scp"]) == [("b", Path("some folder/ä $x.wav")), ("a", Path("-"))]


def test_commands_need_permission():
    Path("wav.scp").write_text("a a.wav\nb touch ran |\n")
    with pytest.raises(KaeError, match=r"wav\.scp:2: .*--allow-pipes"):
        find_recordings(["wav.scp"])
    assert find_recordings(["wav.scp"], allow_pipes=True)[1].source == ShellCommand("touch ran")
    assert find_recordings(["touch ran |"], allow_pipes=True)[0].source == "touch ran |"
    assert not Path("ran").exists()


def test_one_key_for_two_files_is_refused():
    Path("1.scp").write_text("a a.wav\n")
    Path("2.scp").write_text("a b.wav\n")
    with pytest.raises(KaeError, match=r"2\.scp: the name 'a' already stands for a\.wav"):
        find_recordings(["1.scp", "2.scp"])


def test_bad_links_and_closed_folders_fail_alone(kae, toy, monkeypatch):
    Path("d/closed").mkdir(parents=True)
    Path("d/good.wav").symlink_to(toy.wav)
    for name, target in {"loop.wav": "loop.wav", "gone.wav": "x", "disk": "x", "notes.txt": "notes.txt"}.items():
        Path("d", name).symlink_to(target)

    def refusing(function):  # since modes do not stop root
        def call(path, *arguments, **options):
            if path == "d/closed":
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(os, "open", refusing(os.open))
    status, table, messages = kae("detect", "--model", toy.folder, "d", "--nj", 1, "--clips", "clips")
    assert (status, table.count("d/good.wav")) == (1, len(toy.EVENTS))
    assert "d/closed: Permission denied" in messages
    assert "4 of 5 files failed: d/closed, d/disk, d/gone.wav, d/loop.wav" in messages
