"""Times PSDS 1 and 2 and average precision beside sed_scores_eval, and checks that they agree. Needs .ci/peers."""

import argparse
import time
from functools import partialmethod
from unittest.mock import patch

import numpy as np

from kae import Event, score_posteriors
from kae.labels import Labels
from kae.spans.posteriors import Posteriors

CLASSES = [f"class{number}" for number in range(10)]
HOP, FRAMES = 0.064, 156  # of a clip, as DCASE's baseline gives them


def make_clips(count: int) -> tuple[Labels, dict[str, Posteriors]]:
    """Three events a clip, whose scores stand out of smoothed noise by varying amounts."""
    rng, edges = np.random.default_rng(0), (np.arange(FRAMES + 1) * HOP).round(3)
    reference, tables = dict[str, list[Event]](), {}
    for name in map(str, range(count)):
        values, reference[name] = rng.normal(size=(FRAMES, len(CLASSES))), []
        for column in rng.choice(len(CLASSES), 3, replace=False):
            onset, offset = sorted(rng.choice(9900, 2, replace=False) / 1000)
            reference[name].append(Event(onset, offset, CLASSES[column]))
            values[(edges[1:] > onset) & (edges[:-1] < offset), column] += rng.uniform(0, 4)
        tables[name] = Posteriors(CLASSES, values, edges).smoothed(0.45)
    return reference, tables


def run_peer(reference: Labels, tables: dict[str, Posteriors]) -> tuple[float, list[float]]:
    from pandas import DataFrame
    from sed_scores_eval import intersection_based, segment_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    data = (
        {name: create_score_dataframe(table.values, table.edges, CLASSES) for name, table in tables.items()},
        {name: [(e.onset, e.offset, e.label) for e in events] for name, events in reference.items()},
        {name: table.edges[-1] for name, table in tables.items()},
    )
    cross_triggers, start = {"cttc_threshold": 0.3, "alpha_ct": 0.5}, time.process_time()
    # Its kernel refuses the read-only views that pandas 3 gives.
    with patch.object(DataFrame, "to_numpy", partialmethod(DataFrame.to_numpy, copy=True)):
        scores = [
            intersection_based.psds(*data, dtc_threshold=0.7, gtc_threshold=0.7, alpha_st=1)[0],
            intersection_based.psds(*data, dtc_threshold=0.1, gtc_threshold=0.1, alpha_st=1, **cross_triggers)[0],
            segment_based.average_precision(*data, segment_length=1.0)[0]["mean"],
        ]
    return time.process_time() - start, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=1000, help="of ten seconds")
    sides = make_clips(parser.parse_args().clips)
    start = time.process_time()
    result = score_posteriors(*sides)
    ours, our_scores = time.process_time() - start, [result.psds1, result.psds2, result.average_precision]
    theirs, their_scores = run_peer(*sides)
    print(f"Seconds of CPU time: sed_scores_eval {theirs:.2f}, kae {ours:.2f}, {theirs / ours:.0f} times as fast")
    if not np.allclose(our_scores, their_scores, rtol=0, atol=1e-9):
        raise SystemExit(f"the scores differ: {our_scores} and {their_scores}")
    print("Both give PSDS 1 {:.4f}, PSDS 2 {:.4f} and average precision {:.4f}".format(*our_scores))


if __name__ == "__main__":
    main()
