import numpy as np
import pytest

from kae.events import Event


@pytest.fixture
def random_case():
    """A reference with overlaps, and detections that are near it, mislabelled or made up."""

    def make(seed, recordings=3, events=25, seconds=30.0, labels="abcd"):
        rng = np.random.default_rng(seed)
        reference, detected = {}, {}

        def event(onset, length, label):
            onset = round(max(0.0, float(onset)), 2)
            return Event(onset, round(onset + max(0.01, float(length)), 2), str(label))

        def fresh():
            return event(rng.uniform(0, seconds), rng.exponential(1.5), rng.choice(list(labels)))

        for number in range(recordings):
            true = [fresh() for _ in range(rng.integers(events + 1))]
            found = [fresh() for _ in range(rng.integers(events // 3 + 1))]
            for original in true:
                for _ in range(rng.integers(3)):
                    label = original.label if rng.random() < 0.7 else rng.choice(list(labels))
                    found.append(
                        event(original.onset + rng.normal(0, 0.15), original.duration + rng.normal(0, 0.3), label)
                    )
            reference[f"{number}.wav"], detected[f"{number}.wav"] = (
                true,
                [found[i] for i in rng.permutation(len(found))],
            )
        return reference, detected

    return make
