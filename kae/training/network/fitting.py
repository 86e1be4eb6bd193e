"""Trains a network on mixtures of clips."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch

from kae.corpus import DataSet
from kae.encoders.network import Network
from kae.encoders.runtime import Runtime
from kae.errors import KaeError
from kae.messages import log
from kae.progress import progress
from kae.scorers import NetScorer, Scorer
from kae.training.network.architecture import REACH, ConvNet
from kae.training.network.bank import Bank
from kae.training.network.eight_bits import in_eight_bits
from kae.training.network.examples import make_batch
from kae.training.network.export import to_onnx
from kae.training.network.learner import Learner
from kae.training.network.lessons import Lessons
from kae.training.network.sampling import embedding_sample
from kae.training.network.settings import NetSettings

WARM_UP_STEPS = 40
DECAY_SHARE = 0.7  # of the steps, over which the learning rate falls to 0


def train_network(
    data: DataSet,
    unlabelled: DataSet | None,
    settings: NetSettings,
    checkpoint: Path,
    start_from: Scorer | None = None,
    eight_bits: bool = False,
) -> NetScorer:
    """The scorer's columns are the effects, then the backgrounds. Only a teacher makes use of `unlabelled`."""
    bank = Bank.of(data, unlabelled if settings.teacher else None, settings)
    return scorer_of(fit_weights(bank, checkpoint, start_from), bank, eight_bits)


def fit_weights(bank: Bank, checkpoint: Path, start_from: Scorer | None = None) -> ConvNet:
    """Go on from the `checkpoint` if there is one, which must have been left by the same data and settings."""
    settings = bank.settings
    with _torch_state(settings):
        sizes = len(bank.sounds), len(bank.kinds), settings.channels, settings.width
        network = ConvNet(*sizes, settings.dropout, taught=bool(settings.teacher))
        if start_from:
            _inherit(network, bank, start_from)
        _learn(Learner(network, settings), bank, checkpoint)
    return network


def scorer_of(network: ConvNet, bank: Bank, eight_bits: bool) -> NetScorer:
    graph = to_onnx(network, bank.front_end)
    if eight_bits:
        rng = np.random.default_rng([bank.settings.seed, 3])
        graph = in_eight_bits(graph, *(make_batch(bank, 4 * bank.settings.batch, rng) for _ in range(2)))
    encoder = Network(graph, bank.front_end, REACH, tuple(bank.sounds), tuple(bank.kinds), overlapping=True)
    state = network.state_dict()
    weights = {name: value.cpu().contiguous().numpy() for name, value in state.items() if value.is_floating_point()}
    runtime = Runtime(graph)
    sample = embedding_sample(bank, lambda one: np.sqrt(runtime.run(["inner"], one.quick[0], one.sharp[0])[0]))
    return NetScorer(encoder, np.zeros(len(bank.sounds), np.float32), sample, weights)


@contextmanager
def _torch_state(settings: NetSettings) -> Iterator[None]:
    """Seed torch and fix its threads, and leave both as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            torch.manual_seed(settings.seed)
            yield
    finally:
        torch.set_num_threads(threads)


def _inherit(network: ConvNet, bank: Bank, parent: Scorer) -> None:
    """The output layers inherit the rows of the sounds and kinds that the parent has too."""
    state = network.state_dict()
    if not (isinstance(parent, NetScorer) and parent.weights):
        raise KaeError("the model to start from must be a network as training left it, from a release after 0.1.0")
    for name, array in parent.weights.items():
        value, layer = torch.tensor(array), name.partition(".")[0]
        if layer in ("opinions", "imitator") and not bank.settings.teacher:
            continue
        first_shared, layer = int(layer in ("sounds", "opinions", "kinds")), layer.replace("opinions", "sounds")
        fits = name in state and value.shape[first_shared:] == state[name].shape[first_shared:]
        if not fits or parent.encoder.front_end != bank.front_end:
            raise KaeError("the network to start from has another rate, channels or width than the settings")
        if not first_shared:
            state[name].copy_(value)
            continue
        for row, label in zip(value, getattr(parent.encoder, layer), strict=True):
            if label in getattr(bank, layer):
                state[name][getattr(bank, layer).index(label)] = row


def _learn(learner: Learner, bank: Bank, checkpoint: Path) -> None:
    settings, steps = bank.settings, bank.settings.steps
    steps_done = learner.resume(checkpoint)
    losses = []
    with (
        progress("training the network", steps - steps_done, "step") as advance,
        closing(Lessons(bank).course(steps_done)) as lessons,
    ):
        for step, lesson in enumerate(lessons, steps_done):
            torch.manual_seed(int(np.random.default_rng([settings.seed, 4, step]).integers(1 << 62)))
            pace = min((step + 1) / min(WARM_UP_STEPS, steps / 5), 1, (1 - step / steps) / DECAY_SHARE)
            losses.append(learner.step(lesson, settings.learning_rate * pace))
            if (step + 1) % settings.checkpoint_steps == 0 or step + 1 == steps:
                if not np.isfinite(loss := float(torch.stack(losses).mean())):
                    raise KaeError(f"training diverged by step {step + 1}; lower the network's learning_rate")
                learner.save(checkpoint, step + 1)
                log.info("step %d of %d: loss %.3f", step + 1, steps, loss)
                losses.clear()
            advance(1)
