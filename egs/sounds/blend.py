"""Makes the models `wide` and `yamnet` from this recipe's work folder, and puts them into the package."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from kae import storage
from kae.arrays import Floats, Numbers, affine, as_float32
from kae.contexts.model import ContextModel
from kae.corpus import DataSet
from kae.corpus.kaldi import read_data_set
from kae.encoders.network import Network
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.conversion import class_names, convert
from kae.encoders.yamnet.encoder import Hearing, Readout, Yamnet
from kae.encoders.yamnet.weights import GRAPH_FILE
from kae.jobs.scratch import once
from kae.model import Model
from kae.model.folder import KIND, NAMED, stored_form
from kae.model.labels import spelt
from kae.recipe.conf import read_conf
from kae.scorers import YamnetScorer
from kae.scorers.sample import EmbeddingSample
from kae.storage import Stored
from kae.training.blending import blended
from kae.training.network.bank import Bank
from kae.training.network.sampling import embedding_sample
from sounds.choose import network_of, parse_arguments, unchosen
from sounds.clips import commercial_clips, key_effects
from sounds.evidence import Evidence, Opinions
from sounds.hard_cases import RATE
from sounds.prepare import with_ambience
from sounds.readout import WIDTH, class_columns, fit_probe, fit_projection
from sounds.real_clips import real_clips
from sounds.thresholds import Chooser, Mix, Weights

# Of YAMNet's own logits, of the regression on its embedding, and of the network's log odds.
MIXES = {
    "wide": (
        Mix((0.35, 0.25, 0.4), 2.0),
        Mix((0, 0.2, 0.8), 0.5),
        Mix((0.2, 0.2, 0.6), 1.5),
        Mix((0.75, 0.1, 0.15), 2.0),
    ),
    "yamnet": (Mix((1.0, 0, 0), 1.5),),
}
WEIGHTS = {
    "wide": Weights(real_f1=2.5, false_clips=12.0, hard_cases=0.3),
    "yamnet": Weights(real_f1=2.5, false_clips=15.0),
}
HOPS = {"wide": 16, "yamnet": 8}  # rows
LEVEL_MEMORY, LEAST_RISE = 128, 1.1
LEAST_SECONDS = 0.2
CLASS_BIAS = 1.5  # a class that is asked for needs a probability of 0.18
VARIANTS, SAMPLE_ROWS, PROJECTION_MIXTURES, PROBE_MIXTURES = 100, 8000, 800, 4000


class Parts:
    """What the two models are made of. The slow parts are kept in the work folder."""

    def __init__(self, corpus: Path, work: Path, sounds: Sequence[str]) -> None:
        self.corpus, self.work, self.bank = corpus, work, cache(self._bank)
        file = corpus / "../teacher/yamnet.tflite"
        hearing = Hearing(HOPS["wide"], LEVEL_MEMORY, tuple(map(spelt, class_names(file))), 1.0, CLASS_BIAS, LEAST_RISE)
        nothing = np.zeros((WIDTH + 1, len(sounds)), np.float32)
        readout = Readout(class_columns(corpus, sounds, hearing.classes), nothing[0], nothing, nothing[0, :0])
        bare = Yamnet(convert(file), NetworkFrontEnd(RATE), hearing, nothing, tuple(sounds), readout)
        projection = self._kept(
            "projection", lambda: fit_projection(bare, self.bank("commercial"), PROJECTION_MIXTURES)
        )
        self.yamnet = replace(bare, projection=projection)

    def _bank(self, name: str) -> Bank:
        """Of the recipe's set `fit` or `train`, or of those of the clips that may be used commercially."""
        data, unlabelled = (
            read_data_set(self.work / "data" / each) for each in (name.replace("commercial", "train"), "unlabelled")
        )
        recipe = "commercial" if name == "commercial" else "sounds"
        settings = replace(
            read_conf(Path(__file__).parents[1] / recipe / "conf").net, variants=VARIANTS, sample_rows=SAMPLE_ROWS
        )
        if name == "commercial":
            allowed = {path.resolve() for path, _, _ in commercial_clips(self.corpus)}
            data, unlabelled = (_only(own, allowed) for own in (data, unlabelled))
            data = with_ambience(data, unlabelled)
        return Bank.of(data, unlabelled, settings)

    def _kept(self, name: str, make: Callable[[], Numbers]) -> Numbers:
        def save(path: Path) -> None:
            with path.open("wb") as file:
                np.save(file, make())

        return np.load(once(self.work / "blend" / f"{name}.npy", save))

    def probe(self, name: str) -> Floats:
        return self._kept(f"probe_{name}", lambda: fit_probe(self.yamnet, self.bank(name), PROBE_MIXTURES))

    def opinions(self, name: str, probe: Floats, network: Network) -> Opinions:
        yamnet = self.at_hop(HOPS[name])

        def of(samples: Floats) -> Floats:
            features = yamnet.front_end.extract(samples)
            (own,) = network.outputs(features, "sounds")
            inner, logits = yamnet.patch_outputs(features, own if name == "wide" else None)
            by_patch = logits[:, yamnet.readout.classes].max(2), affine(yamnet.projected(inner), probe)
            return np.stack([*(yamnet.by_row(each, len(features)) for each in by_patch), own])

        return of

    def at_hop(self, hop: int) -> Yamnet:
        return replace(self.yamnet, hearing=replace(self.yamnet.hearing, hop=hop))

    def sample(self, encoder: Yamnet, name: str) -> EmbeddingSample:
        bank = self.bank(name)
        sample = embedding_sample(bank, lambda one: encoder.encode_features(one.powers[0]).embeddings)
        return replace(sample, sounds=np.array(list(map(encoder.sounds.index, bank.sounds)), np.int16)[sample.sounds])


def _only(data: DataSet, paths: set[Path]) -> DataSet:
    return replace(data, recordings=[each for each in data.recordings if Path(str(each.audio)).resolve() in paths])


def build(name: str, parts: Parts, wild: Path) -> Model:
    model, is_wide = unchosen(parts.work), name == "wide"
    if not is_wide:  # the lengths were learnt from non-commercial clips
        sounds = (replace(sound, duration=None, min_duration=LEAST_SECONDS) for sound in model.sounds)
        model = replace(model, sounds=tuple(sounds))
    whole, heldout = (blended(network_of(parts.work, each), {}).encoder for each in ("model", "heldout"))
    opinions = (
        parts.opinions(name, parts.probe("train"), whole),
        parts.opinions(name, parts.probe("fit"), heldout),
    )
    evidence = Evidence.of(
        parts.work, real_clips(parts.corpus, wild), model.names, key_effects(parts.corpus), *opinions
    )
    chooser = Chooser(model, evidence, MIXES[name], WEIGHTS[name])
    chooser.choose()
    print(f"{name}\n\n{chooser.text()}\n", flush=True)

    # The last background, which stands for the lack of the others, is no class of YAMNet's.
    beds = dict.fromkeys(model.backgrounds, MIXES[name][0].shares) | {model.names[-1]: (0, 0, 0.4 * is_wide)}
    shares = as_float32([beds.get(sound) or chooser.choices[sound].mix.shares for sound in model.names]).T
    readout = Readout(
        parts.yamnet.readout.classes,
        shares[0],
        parts.probe("train") * shares[1] if is_wide else parts.yamnet.readout.correction,
        shares[2][: len(shares[2]) * is_wide],
    )
    encoder = replace(parts.at_hop(HOPS[name]), readout=readout, network=whole if is_wide else None)
    scorer = YamnetScorer(encoder, parts.sample(encoder, "train" if is_wide else "commercial"))
    contexts = model.contexts if is_wide else _rules_alone(model)
    return replace(chooser.calibrated(), scorer=scorer, contexts=contexts, name=name, non_commercial=is_wide)


def _rules_alone(model: Model) -> Stored:
    """Contexts that were learnt from no audio."""
    learnt = ContextModel.of(model)
    rules = {"rules": learnt.engines["rules"]}
    return ContextModel(learnt.scheme, rules, {"rules": 0.5}, "rules", np.zeros_like(learnt.revision)).store()  # type: ignore[arg-type]


def main() -> None:
    args = parse_arguments(__doc__)
    parts = Parts(args.corpus, args.work, unchosen(args.work).names)
    for name, folder in NAMED.items():
        stored = stored_form(build(name, parts, args.wild))
        own = {file: content for file, content in stored.files.items() if not file.endswith(GRAPH_FILE)}
        storage.save(folder, KIND, replace(stored, files=own), force=True)


if __name__ == "__main__":
    main()
