"""How time and memory go with the cores, the files, the length, the codec and the number of effects."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import CLIP_COUNT, CLIP_SECONDS, LAP, RATE, Inputs
from benchmarks.kaldi import best_path
from benchmarks.timing import KAE, Cost, run, show, time_call, time_command
from kae.audio import read_audio
from kae.detection.decoder import Decoder
from kae.labels import read_labels
from kae.model import SHIPPED
from kae.scorers.gmm import GmmScorer
from kae.search.grammar import Grammar
from kae.training.hmm import Hmm
from kae.training.mixtures import assemble


def models(inputs: Inputs) -> dict[str, Path]:
    return {"shipped network": SHIPPED, "paper-size mixtures": inputs.paper_folder}


def detect(inputs: Inputs, model: Path, audio: Path, cores: int = 1) -> tuple[Cost, Path]:
    if audio.is_file():
        run(["cksum", audio])  # into the page cache, since a long run is timed only once
    output = inputs.work / f"events-{audio.stem}-{cores}.tsv"
    return time_command([KAE, "detect", "--model", model, audio, "-o", output], cores), output


def cores_and_files(inputs: Inputs) -> None:
    sources = {"an hour": inputs.hour, "10,000 s": inputs.recording(CLIP_SECONDS * CLIP_COUNT)}
    sources |= {"2,000 files of 5 s": inputs.clips, "15 hours": inputs.recording(10 * LAP)}
    for name, model in models(inputs).items():
        rows, alone = [[f"kae detect, {name}", "one core", "two cores", "times as fast", "same events"]], {}
        for title, audio in sources.items():
            (one, first), (two, second) = (detect(inputs, model, audio, cores) for cores in (1, 2))
            same = "yes" if first.read_bytes() == second.read_bytes() else "NO"
            rows.append([title, str(one), str(two), f"{one.seconds / two.seconds:.2f}", same])
            alone[title] = one.seconds
        show(rows)
        print(f"2,000 files take {alone['2,000 files of 5 s'] / alone['10,000 s']:.2f} times as long as one\n")


def length(inputs: Inputs) -> None:
    """The long recording is the short one ten times over, so its last lap must give the events of its second."""
    rows = [["kae detect, one core", "1.5 hours", "15 hours", "time ratio", "events of lap 2 found again in lap 10"]]
    for name, model in models(inputs).items():
        (short, _), (long, output) = (detect(inputs, model, inputs.recording(laps * LAP)) for laps in (1, 10))
        (events,) = read_labels(output).values()
        second, last = (
            {
                (round(event.onset - start, 3), round(event.offset - start, 3), event.label)
                for event in events
                if start <= event.onset < start + LAP - 60
            }
            for start in (LAP, 9 * LAP)
        )
        exact = f"{len(second & last)} of {len(second)}"
        rows.append([name, str(short), str(long), f"{long.seconds / short.seconds:.1f}", exact])
    show(rows)


def codecs(inputs: Inputs) -> None:
    """Needs the ffmpeg program, which is also the peer: it only decodes, on one core."""
    rows = [["An hour at 44.1 kHz in stereo", "ffmpeg, to 16 kHz mono", "kae detect", "ratio", "on two cores", "ratio"]]
    ffmpeg = ["ffmpeg", "-v", "error", "-nostdin"]
    for suffix in ("wav", "mp3", "mp4"):
        piece, path = (inputs.work / f"stereo-{name}.{suffix}" for name in ("piece", "hour"))
        if not path.exists():
            run([*ffmpeg, "-y", "-i", inputs.recording(600), "-ar", "44100", "-ac", "2", "-aac_coder", "fast", piece])
            run([*ffmpeg, "-stream_loop", "5", "-i", piece, "-c", "copy", path])
        theirs = time_command([*ffmpeg, "-i", path, "-ar", "16000", "-ac", "1", "-f", "null", "-"])
        ours = (detect(inputs, SHIPPED, path, cores)[0] for cores in (1, 2))
        cells = (cell for cost in ours for cell in (str(cost), cost.over(theirs)))
        rows.append([suffix, str(theirs), *cells])
    show(rows)


def many_effects(inputs: Inputs) -> None:
    """A synthetic model: copies of the paper-size effects, each moved a little, in groups of ten."""
    paper, rng = inputs.paper_model, np.random.default_rng(0)
    scorer = paper.scorer
    assert isinstance(scorer, GmmScorer)
    mixtures = iter(scorer.bank.mixtures)
    hmms = {s.name: Hmm(s.topology, tuple(next(mixtures) for _ in range(s.states))) for s in paper.sounds}
    backgrounds = {name: hmms.pop(name) for name in list(hmms) if name not in paper.effects}
    features = scorer.features(read_audio(inputs.recording(600), RATE))
    rows = [["Effects", "states", "graph states", "arcs", "exact scoring and search, s an hour", "ms a state"]]
    for copies in (1, 3, 10):
        effects = {
            f"{name}{copy}": replace(
                hmm, mixtures=tuple(replace(m, means=m.means + rng.normal(0, 0.1, m.means.shape)) for m in hmm.mixtures)
            )
            for copy in range(copies)
            for name, hmm in hmms.items()
        }
        groups = {str(copy): [f"{name}{copy}" for name in hmms] for copy in range(copies)}
        model = replace(assemble(scorer.standardise, effects | backgrounds, backgrounds), grammar=Grammar(groups))
        seconds = time_call(partial(best_path, Decoder(model), model.scorer, features))
        costs = (f"{6 * seconds:.2f}", f"{6000 * seconds / model.scorer.columns:.1f}")
        sizes = (len(effects), model.scorer.columns, *model.graph_size.values())
        rows.append([*map(str, sizes), *costs])
    show(rows)
