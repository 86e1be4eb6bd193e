import shutil
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
import soundfile
from guano import GuanoFile
from hypothesis import given
from hypothesis import strategies as st

from kae import Detector, describe_recording
from kae.audio.bytestream import ByteStream
from kae.audio.clock import SystemClock, stated_clock

MOMENT = datetime(2024, 5, 1, 21, 30, 5)


def start_of(path):
    return describe_recording(path)["start"]


def clock_of(name, data=b""):
    return stated_clock(ByteStream(name, lambda count, offset: data[offset : offset + count], len(data)), 16000)


def with_guano(text):
    return b"RIFF\0\0\0\0WAVEguan" + len(text).to_bytes(4, "little") + text


def test_guano_wins_over_the_name_and_its_expansion_slows_the_clock(toy, tmp_path, kae):
    path, start = shutil.copy(toy.wav, tmp_path / "20200101_000000.wav"), MOMENT.replace(tzinfo=UTC)
    tags = GuanoFile(str(path))
    tags["GUANO|Version"], tags["Timestamp"], tags["TE"] = "1.0", start, 10
    tags.write(make_backup=False)
    found = Detector(toy.model).detect(path, clock=True)
    assert found == Detector(toy.model).detect(toy.wav)
    assert found.timeline.datetime_at(10) == start + timedelta(seconds=1)
    last_row = kae("detect", "--model", toy.folder, path, "--clock")[1].splitlines()[-1]
    dates = [datetime.fromisoformat(cell) - start for cell in last_row.split("\t")[-2:]]
    assert [date.total_seconds() for date in dates] == pytest.approx([1.0, 1.2], abs=0.01)


def test_untidy_guano(caplog):
    clock = clock_of("bat.wav", with_guano(b"GUANO|Version:1.0\r\nTimestamp: 2024-05-01 21:30:05-4:00\r\nTE: ten\0"))
    assert (clock.start, clock.expansion) == (MOMENT.replace(tzinfo=timezone(timedelta(hours=-4))), 1)
    assert "bat.wav: its time expansion 'ten'" in caplog.text


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (f"origination_time=21:30:05 -metadata time_reference={77405 * 16000 + 4000}", "2024-05-01T21:30:05.250000"),
        (f"origination_time=21-30-05 -metadata time_reference={3600 * 16000}", "2024-05-01T21:30:05"),
        (f"time_reference={3600 * 16000}", "2024-05-01T01:00:00"),
        ("time_reference=0", None),
    ],
)
def test_bwf(encode, tags, expected):
    assert (
        start_of(encode("a.wav", f"IN -write_bext 1 -metadata origination_date=2024-05-01 -metadata {tags}"))
        == expected
    )


@pytest.mark.parametrize(("zone", "offset"), [("", "+00:00"), ("+2", "+02:00"), ("-3:30", "-03:30")])
def test_audiomoth(tmp_path, zone, offset):
    with soundfile.SoundFile(tmp_path / "5E90A4D4.WAV", "w", 16000, 1) as file:
        file.comment = f"Recorded at 21:30:05 01/05/2024 (UTC{zone}) by AudioMoth 24A04F085FDF2A3B at medium gain."
        file.write([0.0] * 100)
    assert start_of(tmp_path / "5E90A4D4.WAV") == MOMENT.isoformat() + offset


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SMA01234_20240501_213005.wav", MOMENT),
        ("2024-05-01 21.30.05.m4a", MOMENT),
        ("Recording 2024-05-01 at 9.30.05 PM.mov", MOMENT),
        ("cam20240501213005.mp4", MOMENT),
        ("S1_20240501T213005Z.flac", MOMENT.replace(tzinfo=UTC)),
        ("20240501_213005/take.wav", None),
        ("20241301_213005.wav", None),
        ("01-05-2024 21.30.05.wav", None),
        ("2024-05-01.wav", None),
    ],
)
def test_names(name, expected):
    assert clock_of(name).start == expected


@given(st.text("0129-:T+Z .", max_size=26), st.text("019.e-naif", max_size=5))
def test_any_tags_give_a_usable_clock(timestamp, expansion):
    clock = clock_of(f"2024{timestamp}", with_guano(f"Timestamp: 2024{timestamp}\nTE: {expansion}".encode()))
    assert clock.expansion > 0
    assert clock.start is None or clock.start.year > 1900


def test_a_file_without_a_date_has_empty_cells_and_a_warning(toy, kae):
    status, out, messages = kae("detect", "--model", toy.folder, toy.wav, "--clock")
    assert (status, out.splitlines()[1].split("\t")[-2:]) == (0, ["", ""])
    assert "toy.wav: has no date and time" in messages


def errors_of(arrivals):
    """How far the clock is off, after each pair of the system's seconds and the audio's."""
    now = began = 1.7e9
    clock, errors = SystemClock(lambda: now), []
    for waited, heard in arrivals:
        now = began + waited
        clock.reach(heard)
        errors.append(clock.start.timestamp() + heard - now)
    return errors


def test_a_pipes_clock_gets_over_a_backlog_a_drift_and_a_dropout():
    assert max(map(abs, errors_of((t / 4, 2 + t / 4) for t in range(200))[30:])) < 0.01
    assert max(map(abs, errors_of((t, t * 1.0002) for t in range(10_000)))) < 0.11
    assert max(map(abs, errors_of((t + 30 * (t > 20), t) for t in range(60))[30:])) < 0.01


def test_audio_that_comes_faster_than_life_counts_from_the_start():
    assert errors_of((t, 100 * t) for t in range(20)) == [99 * t for t in range(20)]


def test_a_pipes_clock_follows_summer_time(monkeypatch):
    now = datetime(2024, 3, 31, 0, 59, 58, tzinfo=UTC).timestamp()
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        clock = SystemClock(lambda: now)
        winter, now = clock.start, now + 5
        clock.reach(5)
    time.tzset()
    assert (winter.isoformat()[11:], clock.start.isoformat()[11:]) == ("01:59:58+01:00", "02:59:58+02:00")
