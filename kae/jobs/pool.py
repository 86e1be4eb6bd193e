"""Bounded pools of threads, and of forked workers that never outlive their parent.

The standard pools of processes cannot stop a running task, and one worker's crash takes the others' work with it.
"""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from kae.jobs.job import Crash, limit_openmp


def run_threaded[T](work: Callable[[int], T], count: int, workers: int) -> Generator[tuple[int, T]]:
    """As `run_forked`. Closing this waits for the tasks that have begun."""
    pool = ThreadPoolExecutor(workers, initializer=limit_openmp)
    try:
        indices = {pool.submit(work, index): index for index in range(count)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_forked[T](work: Callable[[int], T], count: int, workers: int) -> Generator[tuple[int, T | Crash]]:
    """Yield `(index, work(index))` for each index below `count`, as they finish. Closing this kills the workers."""
    lifeline = os.pipe()
    processes: dict[Any, int] = {}  # by connection
    busy: dict[Any, int] = {}
    waiting = iter(range(count))

    def assign(connection: Connection | None) -> None:
        if (index := next(waiting, None)) is None:
            return
        if connection is None:
            connection, process = _fork(work, lifeline)
            processes[connection] = process
        busy[connection] = index
        with suppress(ConnectionError):  # a dead worker shows when its answer is read
            connection.send(index)

    try:
        for _ in range(min(workers, count)):
            assign(None)
        while busy:
            connection: Any = wait(list(busy))[0]
            index = busy.pop(connection)
            try:
                result = connection.recv()
            except EOFError, OSError:
                result = Crash(_describe_exit(os.waitpid(processes.pop(connection), 0)[1]))
                connection.close()
                connection = None
            if isinstance(result, OSError):
                raise result
            assign(connection)
            yield index, result
    finally:
        for descriptor in lifeline:
            os.close(descriptor)
        for process in processes.values():
            os.kill(process, signal.SIGKILL)
        for connection, process in processes.items():
            os.waitpid(process, 0)
            connection.close()


def _fork(work: Callable[[int], object], lifeline: tuple[int, int]) -> tuple[Connection, int]:
    ours, theirs = Pipe()
    sys.stdout.flush()
    sys.stderr.flush()
    # Ctrl-C reaches the whole group. Workers keep it blocked, and leave it to the parent to end them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        if (process := os.fork()) == 0:
            _serve(work, theirs, lifeline)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    theirs.close()
    return ours, process


def _serve(work: Callable[[int], object], connection: Connection, lifeline: tuple[int, int]) -> NoReturn:
    try:
        os.close(lifeline[1])
        threading.Thread(target=_exit_with_parent, args=(lifeline[0],), daemon=True).start()
        while True:
            index = connection.recv()
            try:
                result = work(index)
            except OSError as error:  # such as a full disk, which is no fault of this task
                result = error
            connection.send(result)
    except EOFError, ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # never return into the parent's code, whose clean-up is not ours to run


def _exit_with_parent(lifeline: int) -> None:
    """Only the parent holds the pipe's other end, so the read returns when the parent is gone, however it went."""
    os.read(lifeline, 1)
    os._exit(1)


def _describe_exit(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    return f"its process was ended by {signal.Signals(-code).name}" if code < 0 else f"its process exited with {code}"
