import pytest

from kae.errors import KaeError, UsageError
from kae.events import Event
from kae.labels import CLIP_COLUMNS, match_recordings, open_writer, read_labels, write_labels

DOG = [Event(1, 2, "dog")]


@pytest.mark.parametrize(
    ("names", "others", "expected"),
    [
        (["x/a.wav"], ["a.flac", "b.wav"], {"x/a.wav": "a.flac"}),
        (
            ["./x/a.wav", "y/a.wav"],
            ["data/y/a.wav", "data/x/a.wav"],
            {"./x/a.wav": "data/x/a.wav", "y/a.wav": "data/y/a.wav"},
        ),
        (["x/a.wav", "y/a.wav"], ["a.wav"], {}),
        (["x/a.wav", "y/a.wav"], ["x/a.wav", "z/a.wav"], {"x/a.wav": "x/a.wav"}),
        (["a.wav", "a.mp3"], ["x/a.mp3", "x/a.wav"], {"a.wav": "x/a.wav", "a.mp3": "x/a.mp3"}),
        (["take.one", "site.001"], ["take.one.wav", "site.002.wav"], {"take.one": "take.one.wav"}),
        (["C:\\birds\\caf\u00e9.wav"], ["cafe\u0301.wav"], {"C:\\birds\\caf\u00e9.wav": "cafe\u0301.wav"}),
        ([], ["a.wav"], {}),
    ],
)
def test_matching(names, others, expected):
    assert match_recordings(names, others) == expected
    assert match_recordings(others, names) == {theirs: ours for ours, theirs in expected.items()}


@pytest.mark.parametrize("format", ["audacity", "raven", "textgrid", "srt", "edl"])
def test_a_folder_holds_equal_names_and_reads_back(tmp_path, format):
    names = ["x/a.wav", "../y/a.wav", "x/b.wav", "x/b.mp3", "/elsewhere/take.2.wav"]
    recordings = {name: [Event(number, 9, "dog")] for number, name in enumerate(names)}
    write_labels(tmp_path / "out", recordings, format)
    found = read_labels(tmp_path / "out")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert sorted(events[0].onset for events in found.values()) == [0, 1, 2, 3, 4]
    assert all(found[key] == recordings[name] for name, key in match_recordings(names, found).items())


@pytest.mark.parametrize("format", ["tsv", "csv", "json", "ctm"])
def test_one_name_that_is_not_utf8_does_not_spoil_a_table(tmp_path, caplog, format):
    recordings = {"a.wav": DOG, "caf\udce9.wav": DOG}
    write_labels(tmp_path / f"out.{format}", recordings)
    assert read_labels(tmp_path / f"out.{format}") == recordings
    assert "not in UTF-8" in caplog.messages[0]


def test_a_folder_of_recordings_and_other_files(tmp_path):
    for name in ("a.wav", "README.txt", "regions.tsv", "._a.txt"):
        (tmp_path / name).write_text("no labels here")
    with pytest.raises(KaeError, match="no label files"):
        read_labels(tmp_path)
    write_labels(tmp_path / "a.txt", {"a": DOG})
    assert read_labels(tmp_path) == {"a": DOG}
    write_labels(tmp_path / "a.srt", {"a": DOG})
    with pytest.raises(KaeError, match="labels the recording 'a' too"):
        read_labels(tmp_path)
    write_labels(tmp_path / "events.tsv", {"b.wav": DOG})
    with pytest.raises(KaeError, match="competes with"):
        read_labels(tmp_path)


def test_standard_output_gets_each_event_at_once(capsys):
    def events():
        yield DOG[0]
        assert capsys.readouterr().out.endswith("-\t1.000\t2.000\tdog\t\n")

    with open_writer(None, ["-"]) as writer:
        writer.write("-", events())


def test_a_failed_recording_leaves_no_rows_and_a_failed_run_no_file(tmp_path):
    def failing():
        yield DOG[0]
        raise KaeError("damaged")

    with open_writer(tmp_path / "out.json", ["bad", "good"]) as writer:
        with pytest.raises(KaeError):
            writer.write("bad", failing())
        writer.write("good", DOG)
    with pytest.raises(KaeError):
        write_labels(tmp_path / "out.json", {"other": DOG, "bad": failing()})
    assert read_labels(tmp_path / "out.json") == {"good": DOG}


def test_wrong_calls(tmp_path):
    with pytest.raises(UsageError, match="give a folder"):
        write_labels(tmp_path / "out.srt", {"a": DOG, "b": DOG})
    with pytest.raises(UsageError, match="is a folder"):
        write_labels(tmp_path, {"a": DOG})
    with pytest.raises(UsageError, match="needs times"):
        write_labels(tmp_path / "out.srt", {"a": DOG}, columns=CLIP_COLUMNS)
    assert not list(tmp_path.iterdir())
