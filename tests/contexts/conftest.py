from types import SimpleNamespace

import numpy as np
import pytest

from kae import Event, read_context_settings, save_model, train_contexts
from kae.audio import write_audio
from kae.labels import write_labels

RATE = 16000
SCENES = {"alarm": ["beep", "beep"], "leak": ["hiss", "hiss", "hiss"], "none": ["beep"]}
SETTINGS = """
gaussians = 2
engine = "bayes"
rules = [{ category = "leak", longest = "hiss" }, { category = "alarm", all = ["beep"] }]
categories = { alarm = ["beep"], leak = [] }
broader = { trouble = ["alarm", "leak"] }
grouping = { gap = 3.0 }
"""


def soundtrack(seed, categories):
    """Scenes of the toy detector's sounds, 4 s apart."""
    rng, events, contexts, time = np.random.default_rng(seed), [], [], 1.0
    for category in categories:
        for label in SCENES[category]:
            events.append(Event(time, round(time + rng.uniform(0.6, 1), 2), label))
            time = round(events[-1].offset + rng.uniform(0.6, 1), 2)
        contexts.append(Event(events[-len(SCENES[category])].onset, events[-1].offset, category))
        time += 3.4
    samples = np.convolve(rng.normal(0, 0.003, round(time * RATE)), np.ones(20), "same")
    for event in events:
        span = np.arange(round(event.onset * RATE), round(event.offset * RATE))
        samples[span] += 0.1 * (np.sin(0.4 * span) if event.label == "beep" else rng.normal(size=len(span)))
    return samples.astype(np.float32), events, contexts


@pytest.fixture(scope="session")
def scenes(toy, tmp_path_factory):
    """The toy detector with contexts, the files that it learned them from, and a recording that it has not heard."""
    folder, contexts = tmp_path_factory.mktemp("scenes"), {}
    for seed in range(4):
        samples, _, contexts[f"{seed}.wav"] = soundtrack(seed, [*SCENES] * 2)
        write_audio(folder / f"{seed}.wav", samples, RATE)
    write_labels(folder / "contexts.tsv", contexts)
    (folder / "contexts.toml").write_text(SETTINGS)
    paths, settings = [folder / name for name in contexts], read_context_settings(folder / "contexts.toml")
    model = train_contexts(paths, folder / "contexts.tsv", toy.model, settings)
    save_model(model, folder / "model")
    samples, events, true = soundtrack(9, ["leak", "none", "alarm", "leak"])
    write_audio(folder / "new.wav", samples, RATE)
    return SimpleNamespace(
        model=model,
        folder=folder / "model",
        paths=paths,
        labels=contexts,
        settings=settings,
        wav=folder / "new.wav",
        samples=samples,
        events=events,
        contexts=true,
    )
