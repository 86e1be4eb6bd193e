from dataclasses import replace

import numpy as np

from kae import Detector
from kae.training.contexts.examples import hear
from kae.data import DataDir, Utterance
from kae.recipe.conf import Conf, ContextMixing, HeldOut
from kae.recipe.listening import hear_further_soundtracks, hear_set
from kae.recipe.run import Run
from kae.recipe.sets import DataSet


def test_jobs_hear_what_one_process_hears(toy, tmp_path):
    detector, first = Detector(toy.folder), Detector(toy.folder).detect(toy.wav)[0]
    spans = {first.label: (first.onset, first.offset), "noise": (0.0, first.onset)}
    utterances = [Utterance(f"s{n}-{label}", "toy", *spans[label], label, f"s{n}") for n in range(3) for label in spans]
    train = DataSet(DataDir({"toy": toy.wav}, utterances))
    development = HeldOut(scenes={"busy": {first.label: 1}})
    conf = Conf(development=development, context_mixing=ContextMixing(minutes=1, quiet_minutes=0.2))
    run = Run(tmp_path, None, tmp_path, "gmm", "local", 2, conf)
    train.write(run.data("train"))
    train.only(utterances[:2]).write(run.data("fit"))

    own, by_job = hear(detector, toy.wav).stretch, hear_set(detector, train, run.runner, "train")["toy"].stretch
    assert own.events == by_job.events
    assert np.array_equal(own.frames, by_job.frames)

    spread, alone = (hear_further_soundtracks(detector, replace(run, jobs=jobs)) for jobs in (2, 1))
    assert [(each.sources, bool(each.contexts)) for each in spread] == [(0, True), (1, True), (0, False), (1, False)]
    assert [each.stretch.events for each in spread] == [each.stretch.events for each in alone]
