"""A batch command for the tests. It finds the loud seconds, lists what it analyses, and misbehaves on request."""

import argparse
import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kae.cli import batch
from kae.console import run_politely
from kae.events import Event


@dataclass(frozen=True, slots=True)
class Loud(Event):
    parts: tuple[Event, ...] = ()


@dataclass
class LoudSeconds:
    label: str
    rate, event_type = 8000, Loud
    vocabulary = property(lambda self: {})

    def events(self, audio, threads):
        job = os.environ.get("SLURM_ARRAY_JOB_ID")
        worker = f"{job}_{os.environ['SLURM_ARRAY_TASK_ID']}" if job else os.environ.get("SLURM_JOB_ID", os.getpid())
        with Path("analysed").open("a", errors="replace") as file:
            print(audio.name, threads, worker, sep="\t", file=file)
        while Path(f"{audio.name}.stall").exists():
            time.sleep(0.01)
        if "crash" in audio.name:
            os.kill(os.getpid(), signal.SIGKILL)
        if "bug" in audio.name:
            raise IndexError("oops")
        waiting, second = np.zeros(0), 0.0
        for block in audio:
            waiting = np.concatenate([waiting, block])
            while len(waiting) >= audio.rate:
                if peak := np.float32(waiting[: audio.rate].max()):
                    yield Loud(second, second + 1, self.label, peak, parts=(Event(second, second + 0.5, "half"),))
                waiting, second = waiting[audio.rate :], second + 1


def main():
    parser = argparse.ArgumentParser()
    batch.add_arguments(parser)
    parser.add_argument("--label", default="loud")
    parser.set_defaults(model=Path("model"))
    args = parser.parse_args()
    return batch.run(args, LoudSeconds(args.label), about={"model": Path("model/model.json").read_text()})


if __name__ == "__main__":
    sys.exit(run_politely(main))
