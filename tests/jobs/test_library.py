"""What a program with threads of its own calls."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

from kae.audio import find_recordings, write_audio
from kae.batch.spread import run_batch
from kae.batch.work import Failure, Work
from kae.jobs import Runner
from kae.messages import collected_warnings, log


@pytest.fixture(autouse=True)
def no_forks(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"))


@dataclass(frozen=True)
class Peaks:
    by_block: list[float]


def test_a_batch_carries_any_result_and_keeps_it_for_a_rerun(tmp_path):
    for number in range(4):
        write_audio(tmp_path / f"in/{number}.wav", np.full(800, number / 4), 8000)
    (tmp_path / "in/bad.wav").write_text("no sound")
    (tmp_path / "scratch").mkdir()
    analysed = []

    def peaks(recording, audio, threads):
        analysed.append(recording.name)
        return Peaks([block.max() for block in audio])

    work, recordings = Work(peaks, Peaks, None, scratch=tmp_path / "scratch"), find_recordings([tmp_path / "in"])
    first, again = (list(run_batch(work, recordings, Runner(jobs=2))) for _ in range(2))

    assert [result.value for result in first[:4]] == [Peaks([number / 4]) for number in range(4)]
    assert isinstance(first[4], Failure)
    assert again == first
    assert len(analysed) == 4


def test_jobs_leave_the_logger_alone_and_each_thread_gets_its_own_warnings(caplog):
    meeting, handlers = threading.Barrier(3), list(logging.getLogger("kae").handlers)

    def collect(name):
        with collected_warnings() as warnings:
            meeting.wait()
            log.warning(name)
            meeting.wait()
        return warnings

    with ThreadPoolExecutor(2) as pool:
        collected = pool.map(collect, "ab")
        meeting.wait()
        log.warning("mine")
        assert logging.getLogger("kae").handlers == handlers
        meeting.wait()
        assert list(collected) == [["a"], ["b"]]
    assert caplog.messages == ["mine"]


def test_an_error_in_a_threaded_job_is_raised():
    with pytest.raises(ZeroDivisionError):
        Runner(jobs=2).map(lambda number: 1 / number, [2, 1, 0], "dividing")
