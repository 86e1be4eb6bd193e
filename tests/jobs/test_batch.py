import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

from kae.audio import read_audio, write_audio

COMMAND = [sys.executable, str(Path(__file__).with_name("loud_seconds.py"))]
NAMES = [f"in/{number:02}.wav" for number in range(20)]


def record(name, level=0.5, seconds=3):
    write_audio(Path(name), np.repeat([0, level] + [0] * (seconds - 2), 8000), 8000)


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    for number, name in enumerate(NAMES):
        record(name, (number + 1) / 32)
    Path("model").mkdir()
    Path("model/model.json").write_text("one")


def run(*words, **options):
    done = subprocess.run([*COMMAND, "--nj", "2", *words], capture_output=True, text=True, **options)
    return done.returncode, done.stdout, done.stderr


@contextmanager
def start(*words, **options):
    with subprocess.Popen([*COMMAND, "--nj", "2", *words], stderr=PIPE, start_new_session=True, **options) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()


def analysed(*, forget=False):
    """The name, threads and worker of each analysis so far."""
    path = Path("analysed")
    rows = [line.split("\t") for line in path.read_text().splitlines()] if path.exists() else []
    if forget:
        path.unlink(missing_ok=True)
    return sorted(rows)


def redone():
    return [name for name, _, _ in analysed(forget=True)]


def first_column(table):
    return [line.split("\t")[0] for line in table.splitlines()[1:]]


def test_many_files_are_spread_and_keep_their_order():
    status, table, messages = run("in")
    assert (status, first_column(table), messages) == (0, NAMES, "")
    assert len({worker for _, _, worker in analysed()}) == 2
    assert {threads for _, threads, _ in analysed()} == {"1"}
    assert run("in", "--nj", "1")[1] == table


def test_a_long_file_gets_the_threads():
    record("long.wav", seconds=60)
    run("long.wav")
    run(NAMES[0], "long.wav")
    assert [threads for _, threads, _ in analysed()] == ["1", "2", "2"]


def test_bad_files_do_not_stop_the_rest():
    record("crash.wav")
    record("bug.wav")
    Path("text.wav").write_text("no sound here")
    bad = ["crash.wav", "bug.wav", "text.wav", "missing.wav"]
    status, table, messages = run(*bad, "in")
    assert (status, first_column(table)) == (1, NAMES)
    assert [line.split(": ")[2] for line in messages.splitlines()] == [*bad, "4 of 24 files failed"]
    assert messages.endswith(", ".join(bad) + "\n")


def test_when_all_fail_the_old_output_stays():
    assert run(NAMES[0], "-o", "out.tsv")[0] == 0
    old = Path("out.tsv").read_text()
    assert run("missing.wav", "-o", "out.tsv") == (1, "", "kae: error: missing.wav: No such file or directory\n")
    assert run("missing.wav", "lost.wav", "-o", "out.tsv")[0] == 1
    assert Path("out.tsv").read_text() == old
    assert not list(Path().glob(".*"))


def test_odd_and_equal_names_get_their_own_outputs_and_clips():
    names = ["a/x.wav", "b/x.wav", "b/x.flac", "-dash.wav", "it's [a] $HOME; 犬.wav", "a:b|.wav", "caf\udce9.wav"]
    for name in names:
        record(name)
    words = ["--format", "audacity", "-o", "out", "--clips", "clips", "--label", "../..", "--", *names]
    assert run(*words, errors="surrogateescape") == (0, "", "")
    assert len(list(Path("out").rglob("*.txt"))) == len(list(Path("clips").glob("*/*.wav"))) == len(names)


def test_the_output_may_be_a_pipe_or_a_new_folder():
    assert first_column(run("in", "-o", "/dev/stdout")[1]) == NAMES
    assert run(NAMES[0], "-o", "new/", "--format", "srt")[0] == 0
    assert Path("new/00.srt").is_file()


def test_clips_hold_the_events_and_are_no_input_to_a_rerun():
    samples = np.zeros(70 * 8000)
    for second in (0, 32, 33, 69):  # the second of them lies across two blocks
        samples[second * 8000 :][:8000] = np.random.default_rng(second).integers(-999, 999, 8000) / 32768
    write_audio(Path("d/a.wav"), samples, 8000)
    first = run("d", "--clips", "d/clips")
    assert run("d", "--clips", "d/clips") == first
    subprocess.run([*COMMAND, "-", "--clips", "d/clips"], input=Path("d/a.wav").read_bytes(), check=True)
    for name in ("a", "stdin"):
        clips = sorted(Path("d/clips/loud").glob(f"{name}_*"))
        assert clips[1].name == f"{name}_00032.000-00033.000.wav"
        np.testing.assert_array_equal([read_audio(c, None) for c in clips], samples.reshape(70, -1)[[0, 32, 33, 69]])


@pytest.mark.parametrize(
    "words",
    [
        "in -o in/../in/03.wav",
        "in -o link.tsv",
        "-o in/00.wav in/01.wav",
        "wav.scp -o wav.scp",
        "in/00.wav audio.txt -o . --format audacity",
        "- -o audio.txt",
        "in -o model/model.json",
        "in --format srt",
        "in -o new/",
        "in -o new.wav",
        "in -o new.rttm",
        "in --cmd slurm",
    ],
)
def test_wrong_calls_are_refused_and_overwrite_nothing(words):
    Path("link.tsv").symlink_to(NAMES[5])
    Path("wav.scp").write_text(f"a {NAMES[0]}\n")
    Path("audio.txt").write_bytes(Path(NAMES[0]).read_bytes())
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with Path("audio.txt").open() as stdin:
        status, _, messages = run(*words.split(), stdin=stdin)
    assert (status, messages.count("\n")) == (2, 1)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_a_wav_scp_runs_commands_only_on_request():
    Path("wav.scp").write_text(f"piped cat {NAMES[0]} |\nplain {NAMES[1]}\n")
    assert run("wav.scp")[0] == 1
    assert not analysed()
    assert first_column(run("wav.scp", "--allow-pipes")[1]) == ["piped", "plain"]


def test_a_pipe_prints_each_event_at_once_and_ends_like_the_file():
    wav = Path(NAMES[0]).read_bytes()
    with start("-", "--format", "json", stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        process.stdin.write(wav[:-16000])
        text = b""
        while b"onset" not in text:
            text += process.stdout.readline()
        text += process.communicate(wav[-16000:])[0]
    assert text.decode() == run(NAMES[0], "--format", "json")[1].replace(NAMES[0], "-")


@pytest.mark.parametrize("end", ["Ctrl-C", "SIGTERM", "SIGKILL", "closed pipe"])
def test_a_stop_is_quiet_and_leaves_no_workers(end, wait_until):
    stalls = [Path(f"{name}.stall") for name in NAMES[:2]]
    for stall in stalls:
        stall.touch()
    with start(*NAMES[:2], stdout=PIPE) as process:
        wait_until(lambda: len(analysed()) == 2)
        if end == "closed pipe":
            process.stdout.close()
            stalls[0].unlink()
        elif end == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.send_signal(getattr(signal, end))
        assert process.stderr.read() == b""  # which returns only when every worker has let go of the pipe
    assert process.returncode == {"Ctrl-C": 130, "closed pipe": 141, "SIGTERM": -15, "SIGKILL": -9}[end]


def kill_before_the_last_file(wait_until):
    stall = Path(f"{NAMES[-1]}.stall")
    stall.touch()
    with start("in", "-o", "out.json", "--nj", "1") as process:
        wait_until(lambda: len(analysed()) == len(NAMES))
        process.kill()
    stall.unlink()
    analysed(forget=True)
    assert not Path("out.json").exists()


@pytest.mark.parametrize(
    ("change", "again"), [("nothing", NAMES[-1:]), ("file", [NAMES[3], NAMES[-1]]), ("model", NAMES), ("option", NAMES)]
)
def test_a_rerun_does_only_what_is_missing_or_changed(wait_until, change, again):
    kill_before_the_last_file(wait_until)
    options = ["--label", "other"] if change == "option" else []
    if change == "file":
        before = Path(NAMES[3]).stat()
        record(NAMES[3], 0.9)
        os.utime(NAMES[3], ns=(before.st_atime_ns, before.st_mtime_ns))
    if change == "model":
        Path("model/model.json").write_text("two")
    assert run("in", "-o", "out.json", *options)[0] == 0
    assert redone() == again
    if again != NAMES:
        assert Path("out.json").read_text() == run("in", "--format", "json")[1]
    assert not list(Path().glob(".*"))


def test_a_rerun_after_a_failure_takes_only_the_failed_file_and_repeats_warnings():
    Path(NAMES[0]).write_bytes(Path(NAMES[0]).read_bytes()[:-99])
    assert run("in", "late.wav", "-o", "out.tsv")[0] == 1
    assert first_column(Path("out.tsv").read_text()) == NAMES
    analysed(forget=True)
    record("late.wav")
    status, _, messages = run("in", "late.wav", "-o", "out.tsv")
    assert (status, redone()) == (0, ["late.wav"])
    assert f"{NAMES[0]}: truncated" in messages


@pytest.mark.parametrize(("room", "missing"), [(600, []), (100, NAMES)], ids=["for each result", "for none"])
def test_a_rerun_after_a_full_disk(room, missing):
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    status, _, messages = run("in", "-o", "out.tsv", preexec_fn=allow_little)
    assert (status, messages.count("\n"), Path("out.tsv").exists()) == (1, 1, False)
    analysed(forget=True)
    assert run("in", "-o", "out.tsv")[0] == 0
    assert redone() == missing
    assert Path("out.tsv").read_text() == run("in")[1]


def test_a_refused_call_leaves_what_there_is_to_resume():
    assert run("in", "missing.wav", "-o", "out.json")[0] == 1
    analysed(forget=True)
    assert run("in", "-o", "out.json", "--format", "srt", "--channel", "0")[0] == 2
    assert run("in", "missing.wav", "-o", "out.json")[0] == 1
    assert redone() == []


def test_two_runs_at_once_leave_a_whole_output():
    with start("in", "-o", "out.tsv") as one, start("in", "-o", "out.tsv") as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert Path("out.tsv").read_text() == run("in")[1]


def test_slurm_equals_local_though_a_job_is_cancelled(slurm, wait_until):
    stall = Path(f"{NAMES[10]}.stall")
    stall.touch()
    with start("in", "missing.wav", "--cmd", "slurm", "-o", "my out.json") as process:
        wait_until(lambda: NAMES[10] in [row[0] for row in analysed()])
        subprocess.run(["scancel", next(job for name, _, job in analysed() if name == NAMES[10])], check=True)
        wait_until(lambda: [row[0] for row in analysed()].count(NAMES[10]) == 2)
        stall.unlink()
        assert b"1 of 21 files failed" in process.stderr.read()
    assert redone() == sorted([*NAMES, NAMES[10]])
    assert Path("my out.json").read_text() == run("in", "--format", "json")[1]
    assert sorted(path.name for path in Path("my out.json.logs").iterdir()) == ["batch.1.log", "batch.2.log"]


def test_slurm_rerun_clears_orphans_and_does_only_what_is_missing(slurm, wait_until):
    stall = Path(f"{NAMES[-1]}.stall")
    stall.touch()
    words = ["in", "--cmd", "slurm", "-o", "out.tsv", "--nj", "1"]
    with start(*words) as process:
        wait_until(lambda: len(analysed()) == len(NAMES))
        process.kill()
    orphan = analysed(forget=True)[0][2]
    with start(*words) as process:
        wait_until(analysed)
        wait_until(lambda: orphan not in subprocess.check_output(["squeue", "-h", "-o%A"], text=True).split())
        stall.unlink()
    assert (process.returncode, redone()) == (0, NAMES[-1:])
    assert Path("out.tsv").read_text() == run("in")[1]


def test_an_extension_of_no_format_is_pointed_out():
    status, _, messages = run(NAMES[0], "-o", "out.xlsx")
    assert status == 0 and "written as tsv" in messages
    assert run(NAMES[0], "-o", "out.xlsx", "--format", "csv") == (0, "", "")
