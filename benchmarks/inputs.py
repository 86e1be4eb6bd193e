"""The audio and the model that the benchmarks share. Each is made once, in the work folder."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import ROOT, run
from kae.arrays import Floats
from kae.audio import media_files, read_audio, write_audio
from kae.corpus.kaldi import read_data_set
from kae.data.archives import read_scp
from kae.events import Event
from kae.features.front_end import ClassicFrontEnd
from kae.files import replacing
from kae.jobs import Runner
from kae.labels import read_labels
from kae.model import Model, load_model, save_model
from kae.recipe.conf import read_conf
from kae.search.grammar import Grammar
from kae.training.hmm import HmmSettings
from kae.training.mixtures import StandardisedFrames, train_mixtures

RATE = 16000
LAP = 5400  # seconds
CLIP_SECONDS, CLIP_COUNT = 5, 2000


@dataclass(frozen=True)
class Inputs:
    """The audio is that of the test streams, on which nothing was trained or tuned."""

    corpus: Path
    work: Path
    wild: Path | None = None  # the folder into which the real clips were gathered

    @property
    def yamnet_file(self) -> Path:
        return self.corpus / "../teacher/yamnet.tflite"

    @cached_property
    def _streams(self) -> dict[Path, Floats]:
        return {Path(path): read_audio(path, RATE) for path in media_files(self.corpus / "effects/streams/test")}

    def recording(self, seconds: int) -> Path:
        """The first LAP seconds of the streams, repeated as far as need be."""
        path = self.work / f"{seconds}s.wav"
        if not path.exists():
            with replacing(path) as draft, soundfile.SoundFile(draft, "w", RATE, 1, "PCM_16") as file:
                lap = np.clip(np.concatenate(list(self._streams.values()))[: LAP * RATE], -1, 1)
                while file.frames < seconds * RATE:
                    file.write(lap[: seconds * RATE - file.frames])
        return path

    @property
    def hour(self) -> Path:
        return self.recording(3600)

    @cached_property
    def hour_reference(self) -> list[Event]:
        labels, start, events = read_labels(self.corpus / "effects/streams/test/events.tsv"), 0.0, []
        for path, samples in self._streams.items():
            events += [replace(e, onset=e.onset + start, offset=e.offset + start) for e in labels[path.name]]
            start += len(samples) / RATE
        return [event for event in events if event.offset <= 3600]

    @property
    def clips(self) -> Path:
        """A folder of short files, which together are `recording(CLIP_SECONDS * CLIP_COUNT)`."""
        folder = self.work / "clips"
        if not folder.exists():
            blocks = soundfile.blocks(self.recording(CLIP_SECONDS * CLIP_COUNT), CLIP_SECONDS * RATE)
            with replacing(folder) as draft:
                for index, block in enumerate(islice(blocks, CLIP_COUNT)):
                    write_audio(draft / f"{index:04d}.wav", block, RATE)
        return folder

    @property
    def paper_folder(self) -> Path:
        """A model of the paper's size, on the 29 features alone, trained on the effects recipe's soundtracks."""
        folder, recipe = self.work / "paper-model", self.work / "effects"
        if not folder.exists():
            options = ["--egs", "effects", "--corpus", self.corpus / "effects", "--work", recipe, "--stop-stage", "1"]
            run(["env", f"KAE_PYTHON={sys.executable}", ROOT / "run.sh", *map(str, options)])
            conf, data = read_conf(ROOT / "egs/effects/conf"), read_data_set(recipe / "data/train_mixed")
            backgrounds = data.backgrounds
            settings = {
                label: HmmSettings(states=10, gaussians=128) if label in backgrounds else HmmSettings(states=8)
                for label in data.labels
            }
            settings = {label: replace(own, frames_per_gaussian=10) for label, own in settings.items()}
            features = read_scp(recipe / "feats/gmm/train_mixed/feats.scp")
            model = train_mixtures(
                StandardisedFrames.of(data, features, ClassicFrontEnd()), settings, Runner(), recipe / "hmms"
            )
            save_model(replace(model, grammar=Grammar(conf.groups)), folder)
        return folder

    @cached_property
    def paper_model(self) -> Model:
        return load_model(self.paper_folder)
