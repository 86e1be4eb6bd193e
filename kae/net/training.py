"""Trains a network on mixtures of clips."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from kae.arrays import Floats
from kae.augment import Clip
from kae.errors import KaeError
from kae.net.bank import Bank
from kae.net.checkpoint import Checkpoint
from kae.net.eight_bits import in_eight_bits
from kae.net.examples import ROWS, make_batch
from kae.net.export import to_onnx, weights_of
from kae.net.learner import Learner
from kae.net.network import REACH, Network
from kae.net.runtime import Runtime
from kae.net.sample import InnerSample
from kae.net.scorer import NetScorer
from kae.net.settings import NetSettings
from kae.progress import progress

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 40
DECAY_SHARE = 0.7  # of the steps, over which the learning rate falls to 0
SAMPLE_ROWS_PER_EXAMPLE = 6
SAMPLE_DISTRACTOR_SHARES = (0.0, 1.0, 1.0, 1.0)


def train_network(
    clips: Sequence[Clip],
    effects: Sequence[str],
    backgrounds: Sequence[str],
    settings: NetSettings,
    checkpoint_dir: Path,
    start_from: NetScorer | None = None,
    final: bool = False,
) -> NetScorer:
    """The scorer's columns are `effects`, then `backgrounds`. Silence counts as the last background.

    The clips are at `settings.rate`. With `start_from`, that network takes `settings.further_steps` more steps.
    A `final` network is turned to 8 bits, after which it cannot be trained further.
    """
    if not effects or not backgrounds:
        raise KaeError("a network needs at least one effect and one background")
    steps = settings.further_steps if start_from else settings.steps
    # A continued run draws other variants and examples than those its network has seen.
    settings = replace(settings, seed=2 * settings.seed + bool(start_from))
    bank = Bank(clips, effects, backgrounds, settings)
    checkpoint = Checkpoint(checkpoint_dir, _fingerprint(clips, bank, start_from))
    with _torch_state(settings):
        network = Network(len(bank.sounds), len(bank.kinds), settings.channels, settings.width, settings.dropout)
        if start_from:
            _inherit(network, bank, start_from)
        _learn(Learner(network, settings), bank, steps, checkpoint)
    graph = to_onnx(network)
    if final:
        rng = np.random.default_rng([settings.seed, 3])
        graph = in_eight_bits(graph, *(make_batch(bank, 4 * settings.batch, rng) for _ in range(2)))
    log_priors, sample = _survey(Runtime(graph), bank)
    return NetScorer(graph, settings.rate, REACH, bank.sounds, bank.kinds, log_priors, sample)


def _fingerprint(clips: Sequence[Clip], bank: Bank, start_from: NetScorer | None) -> str:
    digest = hashlib.sha256(ascii((bank.settings, bank.sounds)).encode() + (start_from.graph if start_from else b""))
    for clip in clips:
        digest.update(ascii((clip.label, clip.source, clip.name)).encode() + clip.samples.tobytes())
    return digest.hexdigest()


@contextmanager
def _torch_state(settings: NetSettings) -> Iterator[None]:
    """Seed torch and fix its threads, and leave both as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            yield
    finally:
        torch.set_num_threads(threads)


def _inherit(network: Network, bank: Bank, parent: NetScorer) -> None:
    weights, state = weights_of(parent.graph), network.state_dict()
    if not weights.keys() <= state.keys():
        raise KaeError("the network to start from is in 8 bits, and cannot be trained further")
    for name, value in weights.items():
        head = name.partition(".")[0]
        if head in ("sounds", "kinds") and value.shape[1:] == state[name].shape[1:]:
            for index, label in enumerate(getattr(parent, head)):
                if label in getattr(bank, head):
                    state[name][getattr(bank, head).index(label)] = value[index]
        elif parent.rate == bank.settings.rate and value.shape == state[name].shape:
            state[name].copy_(value)
        else:
            raise KaeError("the network to start from has another rate, channels or width than the settings")


def _learn(learner: Learner, bank: Bank, steps: int, checkpoint: Checkpoint) -> None:
    settings = bank.settings
    steps_done = checkpoint.resume(learner)
    losses = []
    with progress("training the network", steps - steps_done, "step") as advance:
        for step in range(steps_done, steps):
            # Seeded by the step, so that a resumed run equals an unbroken one.
            rng = np.random.default_rng([settings.seed, 1, step])
            torch.manual_seed(int(rng.integers(1 << 62)))
            pace = min((step + 1) / min(WARM_UP_STEPS, steps / 5), 1, (1 - step / steps) / DECAY_SHARE)
            losses.append(learner.step(make_batch(bank, settings.batch, rng), settings.learning_rate * pace))
            if not np.isfinite(losses[-1]):
                raise KaeError(f"training diverged at step {step + 1}; lower the network's learning_rate")
            if (step + 1) % settings.checkpoint_steps == 0 or step + 1 == steps:
                checkpoint.save(learner, step + 1)
                logger.info("step %d of %d: loss %.3f", step + 1, steps, np.mean(losses))
                losses.clear()
            advance(1)


def _survey(runtime: Runtime, bank: Bank) -> tuple[Floats, InnerSample]:
    """How often training shows each sound, as logarithms, and a sample of the inner features."""
    rng = np.random.default_rng([bank.settings.seed, 2])
    counts = np.full(len(bank.sounds), 10.0)
    picks = []
    for _ in range(-(-bank.settings.sample_rows // SAMPLE_ROWS_PER_EXAMPLE)):
        counts += np.bincount(make_batch(bank, 1, rng).sounds[0], minlength=len(counts))
        # Distractors are the most varied sounds, and an added sound is most like them.
        example = make_batch(bank, 1, rng, SAMPLE_DISTRACTOR_SHARES)
        sounds, kinds = example.sounds[0], example.kinds[0]
        (inner,) = runtime.run(["inner"], example.quick[0], example.sharp[0])
        chances = np.where(kinds > len(bank.effects), 3.0, 1.0)
        rows = rng.choice(ROWS, SAMPLE_ROWS_PER_EXAMPLE, replace=False, p=chances / chances.sum())
        picks.append((inner[rows], sounds[rows], kinds[rows]))
    return np.log(counts / counts.sum()).astype(np.float32), InnerSample.of(
        *map(np.concatenate, zip(*picks, strict=True))
    )
