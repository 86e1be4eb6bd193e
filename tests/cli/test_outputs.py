"""No command or function replaces a file unless kae wrote it and nobody has changed it since."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from kae import Detector, Event, KaeError, read_labels, save_model, write_labels
from kae.labels import FORMATS
from kae.labels.formats import WRITERS

CALLS = [
    "detect --model model a.wav -o out.tsv",
    "detect --model model a.wav b.wav -o out.json",
    "segment a.wav -o out.srt",
    "score truth.tsv truth.tsv -o out.txt",
    "report --model model a.wav -o out.html",
]


@pytest.fixture(autouse=True)
def folder(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(toy.folder, "model")
    for name in ("a.wav", "b.wav"):
        shutil.copy(toy.wav, name)
    Path("truth.tsv").write_text("a.wav\t1\t2\tbeep\n")


@pytest.fixture(params=["attributes", "no attributes"])
def file_system(request, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    if request.param == "no attributes":
        monkeypatch.setattr(os, "setxattr", unsupported)
        monkeypatch.setattr(os, "getxattr", unsupported)


def visible():
    return sorted(path.name for path in Path().glob("[!.]*"))


@pytest.mark.parametrize("call", CALLS)
def test_only_an_unchanged_output_is_replaced_without_force(kae, file_system, call):
    words, before = call.split(), visible()
    output = Path(words[-1])
    output.write_text("my thesis")
    status, _, messages = kae(*words)
    assert (status, output.read_text()) == (2, "my thesis")
    assert f"{output}: was not written by" in messages and "--force" in messages

    assert kae(*words, "--force")[0] == 0
    output.chmod(0o640)
    assert kae(*words)[0] == 0
    assert (stat.S_IMODE(output.stat().st_mode), visible()) == (0o640, sorted([*before, output.name]))

    edited = output.read_text().replace("0", "1", 1)
    output.write_text(edited)
    status, _, messages = kae(*words)
    assert (status, output.read_text()) == (2, edited) and "changed since" in messages


@pytest.mark.parametrize("mine", ["1\t2\tmine\n", ""])
def test_own_labels_in_a_folder_stop_the_whole_batch(kae, mine):
    Path("b.txt").write_text(mine)
    words = ["detect", "--model", "model", "a.wav", "b.wav", "--format", "audacity", "-o", "./"]
    assert (kae(*words)[0], Path("b.txt").read_text(), Path("a.txt").exists()) == (2, mine, False)
    Path("b.txt").unlink()
    assert [kae(*words)[0], kae(*words)[0]] == [0, 0]


def test_an_edited_clip_is_kept(kae):
    words = ["detect", "--model", "model", "a.wav", "--clips", "clips"]
    assert [kae(*words)[0], kae(*words)[0]] == [0, 0]
    clip = min(Path("clips").glob("*/*.wav"))
    clip.write_bytes(b"trimmed by ear")
    assert kae(*words)[0] != 0 and clip.read_bytes() == b"trimmed by ear"
    assert kae(*words, "--force")[0] == 0 and clip.read_bytes().startswith(b"RIFF")


def test_an_edited_model_is_kept(kae, toy, file_system):
    words = ["remove", "--model", "model", "hiss", "-o", "fewer"]
    assert [kae(*words)[0], kae(*words)[0]] == [0, 0]
    header = Path("fewer/model.json")
    header.write_text(edited := header.read_text().replace('"penalty": 6.0', '"penalty": 9.0'))
    with pytest.raises(KaeError, match="changed since"):
        save_model(toy.model, "fewer")
    assert (kae(*words)[0], header.read_text()) == (2, edited)
    assert kae(*words, "--force")[0] == 0


def test_the_api_keeps_files_too(toy):
    with pytest.raises(KaeError, match="force=True"):
        write_labels("truth.tsv", {"a.wav": toy.EVENTS})
    write_labels("truth.tsv", {"a.wav": toy.EVENTS}, force=True)
    write_labels("truth.tsv", {"a.wav": toy.EVENTS[:1]})
    assert read_labels("truth.tsv") == {"a.wav": list(toy.EVENTS[:1])}


def test_a_file_that_is_edited_during_the_work_is_kept():
    def events():
        Path("out.tsv").write_text("typed meanwhile")
        yield Event(1, 2, "dog")

    with pytest.raises(KaeError, match="--force"):
        write_labels("out.tsv", {"a.wav": events()})
    assert Path("out.tsv").read_text() == "typed meanwhile"


@pytest.mark.parametrize("name", ["out.tsv", "x" * 250 + ".tsv"])
def test_an_empty_file_as_from_mktemp_is_filled(kae, name):
    Path(name).touch(0o600)
    assert kae("segment", "a.wav", "b.wav", "-o", name)[0] == 0
    assert Path(name).read_text().startswith("filename")


@pytest.mark.parametrize("format", [name for name in FORMATS if WRITERS[name].holds_many])
@pytest.mark.parametrize("command", ["detect --model model", "segment"])
def test_an_input_that_fails_keeps_its_earlier_rows(kae, command, format):
    Path("a.wav").rename("=a b.wav")
    words = [*command.split(), "=a b.wav", "b.wav", "--format", format, "--nj", 1, "-o", "out"]
    assert kae(*words)[0] == 0
    whole = Path("out").read_text()
    Path("=a b.wav").unlink()
    status, _, messages = kae(*words)
    assert (status, Path("out").read_text()) == (1, whole) and "keeps its earlier results" in messages


@pytest.mark.parametrize(("command", "format"), [("classify", "tsv"), ("classify", "json"), ("contexts", "json")])
def test_kept_rows_have_all_their_fields(kae, root, command, format):
    model = root / "tests" / {"classify": "classification", "contexts": "contexts"}[command] / "stored"
    words = [command, "--model", model, "a.wav", "b.wav", "--nj", 1, "-o", f"out.{format}"]
    words += ["--all", "--engine", "rules"] if command == "contexts" else []
    assert kae(*words)[0] == 0
    whole = Path(f"out.{format}").read_text()
    assert "a.wav" in whole and (format == "tsv" or json.loads(whole)["events"])
    Path("a.wav").write_text("damaged")
    assert (kae(*words)[0], Path(f"out.{format}").read_text()) == (1, whole)


@pytest.mark.parametrize("redirection", [">", ">>"])
@pytest.mark.parametrize("call", ["segment a.wav -o /dev/stdout", "score truth.tsv truth.tsv -o /dev/fd/1"])
def test_a_redirected_standard_output_is_added_to(call, redirection):
    script = f'{{ echo first; "$0" -m kae {call}; echo last; }} {redirection} log.txt'
    subprocess.run(["sh", "-c", script, sys.executable], check=True)
    first, *middle, last = Path("log.txt").read_text().splitlines()
    assert (first, last) == ("first", "last") and len(middle) > 2


@pytest.mark.parametrize(
    "call",
    [
        "detect missing.wav -o a.wav.d/out.tsv",
        "detect missing.wav lost.wav --format srt -o /proc/out",
        "detect missing.wav --clips /proc/clips",
        "report missing.wav -o /proc/out.html",
        "score missing.tsv missing.tsv -o /proc/out.txt",
        "train missing -o /proc/model",
        "add dog missing.wav -o /proc/model",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(kae, call):
    Path("a.wav.d").touch()
    status, _, messages = kae(*call.split())
    assert status == 1 and "cannot be written" in messages and "missing" not in messages


def test_namesakes_get_only_the_folders_that_tell_them_apart(toy):
    names = ["/data/.cache/monday/a.wav", "/other/.tuesday/a.wav", "/data/b.wav", "/data/b.mp3", "/data/.c.wav"]
    write_labels("out", dict.fromkeys(names, toy.EVENTS), "audacity")
    written = sorted(path.relative_to("out").as_posix() for path in Path("out").rglob("*.txt"))
    assert written == ["b.mp3.txt", "b.wav.txt", "c.txt", "monday/a.txt", "tuesday/a.txt"]


def test_the_list_from_detect_is_written_as_the_command_writes_it(kae, toy):
    write_labels("api.tsv", Detector("model").detect("a.wav"))
    assert Path("api.tsv").read_text() == kae("detect", "--model", "model", "a.wav")[1]
    write_labels("take.csv", list(toy.EVENTS))
    assert read_labels("take.csv") == {"take": list(toy.EVENTS)}
