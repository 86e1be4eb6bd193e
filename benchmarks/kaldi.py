"""kae beside Kaldi and hmmlearn on one core, with the same model, graph and audio."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import RATE, Inputs
from benchmarks.timing import KAE, ROOT, run, show, time_call, time_command
from kae import _core
from kae.arrays import Floats, Ints, starts_of
from kae.audio import read_audio
from kae.data.archives import read_archive, write_archive
from kae.detection.decoder import Decoder
from kae.detection.windows import score_blocks
from kae.gmm.kaldi import mixture_text
from kae.gmm.mixture import Mixture
from kae.gmm.selection import nearest
from kae.model import Model, Scorer
from kae.model.detector_model import MAX_DELAY
from kae.model.kaldi import write_for_kaldi
from kae.scorers.gmm import GmmScorer
from kae.scoring import frame_scores
from kae.spans.frames import frames_of
from kae.training.hmm import Hmm, baum_welch
from kae.training.tuning import with_decoding

HEADER = ["One core, an hour of audio", "peer", "peer s", "kae s", "times as fast"]


def program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path=ROOT / ".tools/kaldi/bin")
    if not path:
        raise SystemExit(f"needs Kaldi's {name}; .ci/install-kaldi installs it")
    return path


def row(work: str, peer: str, theirs: float, ours: float) -> list[str]:
    return [work, peer, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}"]


def usual_background(scorer: GmmScorer) -> Mixture:
    return next(mixture for mixture in scorer.bank.mixtures if len(mixture) == 128)


def best_path(decoder: Decoder, scorer: Scorer, features: Floats) -> Ints:
    search = decoder.search()
    return np.concatenate([*map(search.push, score_blocks(scorer, features)), search.finish()])


def beside_kaldi(inputs: Inputs) -> None:
    model, folder = inputs.paper_model, inputs.work / "kaldi"
    quick, exact, decoder = model.scorer, model.scorer.exact(), Decoder(model)
    assert isinstance(quick, GmmScorer)
    samples = read_audio(inputs.hour, RATE)
    features = quick.features(samples)
    frames = quick.standardise(features)
    write_for_kaldi(model, folder)
    write_archive(folder / "frames.ark", None, [("hour", frames)])
    (folder / "wav.scp").write_text(f"hour {inputs.hour}\n", encoding="utf-8")
    run([program("fstcompile"), folder / "graph.fst.txt", folder / "graph.fst"])
    run([program("gmm-copy"), folder / "final.mdl", folder / "binary.mdl"])

    framing = ["--dither=0", "--frame-length=30", "--frame-shift=15"]
    archives = [f"ark:{folder / name}.ark" for name in ("frames", "sounds", "alignment")]
    files = [folder / "binary.mdl", folder / "graph.fst"]
    mfcc = time_command([program("compute-mfcc-feats"), *framing, f"scp:{folder / 'wav.scp'}", "ark:/dev/null"])
    decoding = time_command(
        [program("gmm-decode-faster"), f"--acoustic-scale={model.decoding.scale}", *files, *archives]
    )
    both = ("features and decoding", mfcc.seconds + decoding.seconds)

    def searching(scorer: Scorer) -> float:
        return time_call(partial(best_path, decoder, scorer, features))

    def detecting(*options: str | Path) -> float:
        return time_command([KAE, "detect", *options, inputs.hour]).seconds

    print(f"{quick.columns} states, {len(quick.bank.gaussians)} Gaussians, {_core.instruction_set()}")
    extracting = time_call(lambda: quick.features(read_audio(inputs.hour, RATE)))
    show(
        [
            HEADER,
            row("Scoring and search, exact", "gmm-decode-faster", decoding.seconds, searching(exact)),
            row("Scoring and search, with selection", "gmm-decode-faster", decoding.seconds, searching(quick)),
            row("kae detect --exact", *both, detecting("--model", inputs.paper_folder, "--exact")),
            row("kae detect", *both, detecting("--model", inputs.paper_folder)),
            row("kae detect, shipped network", *both, detecting()),
            row("All 29 features, from the file", "compute-mfcc-feats", mfcc.seconds, extracting),
            em_pass(usual_background(quick), frames, folder),
            training_pass(model, frames, inputs),
        ]
    )
    ours = time_command([KAE, "detect", "--model", inputs.paper_folder, inputs.hour], repeats=5).cpu_seconds
    theirs = mfcc.cpu_seconds + decoding.cpu_seconds
    print(f"By CPU time, kae detect takes {ours:.2f} s and Kaldi {theirs:.2f} s: {theirs / ours:.1f} times as fast")
    print(f"Kaldi's peak memory: {mfcc.megabytes:.0f} MB for features, {decoding.megabytes:.0f} MB for decoding")
    kaldi_path = dict(read_archive(folder / "alignment.ark"))["hour"] - 1
    compare_paths(decoder, {"exact": exact, "with selection": quick}, features, kaldi_path, inputs)


def compare_paths(decoder: Decoder, scorers: dict[str, Scorer], features: Floats, kaldi: Ints, inputs: Inputs) -> None:
    labels = {name: decoder.owners[best_path(decoder, scorer, features)] for name, scorer in scorers.items()}
    rows = [["Scores", "frames labelled as by exact scoring", "frame macro F1"]]
    for name, scorer in scorers.items():
        f1 = frame_scores({"hour": inputs.hour_reference}, {"hour": decoder.decode(scorer.scores(features))}).macro.f1
        rows.append([name, f"{(labels[name] == labels['exact']).mean():.2%}", f"{f1:.4f}"])
    show(rows)
    unbounded = best_path(Decoder(with_decoding(decoder.model, max_delay=MAX_DELAY)), scorers["exact"], features)
    print(f"Frames in Kaldi's very state, with exact scores and a long max_delay: {(unbounded == kaldi).mean():.2%}\n")


def em_pass(mixture: Mixture, frames: Floats, folder: Path) -> list[str]:
    (folder / "mixture.txt").write_text(mixture_text(mixture), encoding="utf-8")
    archive = folder / "frames.ark"
    theirs = time_command([program("gmm-global-acc-stats"), folder / "mixture.txt", f"ark:{archive}", "/dev/null"])
    ours = time_call(lambda: mixture.updated(mixture.accumulate(dict(read_archive(archive))["hour"]), 0.01))
    return row(f"One EM pass, {len(mixture)} Gaussians", "gmm-global-acc-stats", theirs.seconds, ours)


def training_pass(model: Model, frames: Floats, inputs: Inputs) -> list[str]:
    """One iteration on the hour's events of the first effect. hmmlearn needs equally many Gaussians per state."""
    from hmmlearn.hmm import GMMHMM

    assert isinstance(model.scorer, GmmScorer)
    sound = model.sounds[0]
    sequences = [
        frames[frames_of(event.onset, event.offset, model.hop_seconds)]
        for event in inputs.hour_reference
        if event.label == sound.name
    ]
    own, lengths = np.concatenate(sequences), [len(sequence) for sequence in sequences]
    mixtures = model.scorer.bank.mixtures[: sound.states]
    size = max(map(len, mixtures))
    hmm = Hmm(sound.topology, tuple(mixture.split(size, np.random.default_rng(0)) for mixture in mixtures))

    class Warm(GMMHMM):
        def _init(self, *_: object) -> None:  # its own runs k-means even when the parameters are given
            self._init_covar_priors()
            self._fix_priors_shape()

    def theirs() -> None:
        peer = Warm(sound.states, size, covariance_type="diag", n_iter=1, implementation="scaling")
        peer.n_features, peer.startprob_, peer.transmat_ = len(own[0]), hmm.topology.initial, hmm.topology.transitions
        peer.weights_, peer.means_, peer.covars_ = (
            np.array([getattr(mixture, name) for mixture in hmm.mixtures], float)
            for name in ("weights", "means", "variances")
        )
        with np.errstate(all="ignore"):
            peer.fit(own, lengths)

    ours = time_call(lambda: baum_welch(hmm, own, starts_of(lengths), 0.01))
    theirs_seconds = time_call(theirs)
    name = f"Baum-Welch, {len(own)} frames of {sound.name}"
    return [name, "hmmlearn GMMHMM", f"{theirs_seconds:.3f}", f"{ours:.4f}", f"{theirs_seconds / ours:.0f}"]


def kernels(inputs: Inputs) -> None:
    """Operations are those that the textbook form needs, so exponentials and data movement count as waste."""
    run(["cc", "-O2", "-march=native", "-ffp-contract=fast", ROOT / "benchmarks/peak.c", "-o", inputs.work / "peak"])
    peak = float(run([inputs.work / "peak"]))
    scorer = inputs.paper_model.scorer
    assert isinstance(scorer, GmmScorer) and scorer.selection
    samples = read_audio(inputs.recording(600), RATE)
    frames, bank, selection = scorer.standardise(scorer.features(samples)), scorer.bank, scorer.selection
    mixture, scores, decoder = usual_background(scorer), bank.scores(frames), Decoder(inputs.paper_model)
    per_gaussian, size = 4 * frames.size, scorer.standardise.front_end.framing.fft_size
    listed = np.diff(selection.first[:, [0, -1]])[nearest(selection.centres, frames)].mean() + len(selection.centres)
    work: dict[str, tuple[float, Callable[[], object]]] = {
        "mixture scores, exact": (per_gaussian * len(bank.gaussians), lambda: bank.scores(frames)),
        f"mixture scores, {listed:.0f} selected": (per_gaussian * listed, lambda: selection.scores(bank, frames)),
        "EM statistics": (2 * per_gaussian * len(mixture), lambda: mixture.accumulate(frames)),
        "features (their two FFTs)": (5 * size * np.log2(size) * len(frames), lambda: scorer.features(samples)),
        "search": (2 * len(inputs.paper_model.graphs[0].sources) * len(frames), lambda: decoder.search().push(scores)),
    }
    fastest = _core.instruction_set()
    rows = [[f"Seconds an hour; peak {peak:.0f} GFLOP/s", *_core.instruction_sets(), f"{fastest}: share of peak"]]
    for name, (operations, function) in work.items():
        seconds = {}
        for instruction_set in reversed(_core.instruction_sets()):
            _core.use_instruction_set(instruction_set)
            seconds[instruction_set] = time_call(function)
        share = operations / seconds[fastest] / peak / 1e9
        rows.append([name, *(f"{6 * seconds[name]:.2f}" for name in _core.instruction_sets()), f"{share:.0%}"])
    show(rows)
