"""The settings of a training, by section, as a recipe's TOML files and `kae train --settings` give them."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, Literal

from kae.augment import MixSettings
from kae.contexts.settings import ContextSettings
from kae.corpus.data_set import BACKGROUND_NAMES
from kae.features.front_end import ClassicFrontEnd
from kae.model import Calibration, Decoding
from kae.settings import NotNegative, Seed, SettingsError, Share, ShareUnderOne, parse
from kae.training.hmm import HmmSettings
from kae.training.network.settings import NetSettings
from kae.training.perceptrons import MlpSettings
from kae.training.tuning import TuningSettings


@dataclass(frozen=True)
class Sounds:
    backgrounds: list[str] = field(default_factory=lambda: list(BACKGROUND_NAMES))  # others are effects


@dataclass(frozen=True)
class Mixing:
    minutes: NotNegative = 0.0  # of soundtracks to mix from the clips; 0 uses the recordings as they are
    seed: Seed = 0
    mix: MixSettings = field(default_factory=MixSettings)
    scenes: dict[str, dict[str, float]] | None = None


@dataclass(frozen=True)
class HeldOut(Mixing):
    share: ShareUnderOne = 0.25  # of each sound's sources


@dataclass(frozen=True)
class ContextMixing:
    minutes: NotNegative = 0.0  # of further soundtracks like the development set's, to learn contexts from
    quiet_minutes: NotNegative = 0.0  # of backgrounds alone, which show what false effects look like
    speed: tuple[float, float] = (0.9, 1.1)

    def __post_init__(self) -> None:
        MixSettings(speed=self.speed)


@dataclass(frozen=True)
class Gmm:
    seed: int = 0
    effects: HmmSettings = field(default_factory=HmmSettings)
    backgrounds: HmmSettings = field(default_factory=lambda: HmmSettings(states=10, gaussians=128))
    sounds: dict[str, dict[str, Any]] = field(default_factory=dict)  # what differs for single sounds

    def __post_init__(self) -> None:
        for name in self.sounds:
            self.of(name, background=False)

    def of(self, name: str, background: bool) -> HmmSettings:
        pool = asdict(self.backgrounds if background else self.effects)
        return parse(HmmSettings, pool | self.sounds.get(name, {}), f"gmm.sounds.{name}")


@dataclass(frozen=True)
class Tuning:
    gmm: TuningSettings = field(default_factory=TuningSettings)
    mlp: TuningSettings = field(default_factory=TuningSettings)
    net: TuningSettings = field(default_factory=TuningSettings)


@dataclass(frozen=True)
class Transitions:
    kind: Literal["groups", "counted"] = "groups"
    counted_in: str = "train"  # a data set


@dataclass(frozen=True)
class Reporting:
    families: dict[str, list[str]] = field(default_factory=dict)  # names that `--labels` takes for several effects
    captions: dict[str, str] = field(default_factory=dict)  # what `--captions` shows in place of a sound's name
    on_request: list[str] = field(default_factory=list)  # effects that are reported only when `--labels` names them
    biases: dict[str, float] = field(default_factory=dict)  # added to the tuned log priors
    penalties: dict[str, float] = field(default_factory=dict)  # for starting a sound, on top of the common one
    teacher_shares: dict[str, Share] = field(default_factory=dict)  # of a network's log odds, against its labels'
    calibration: Calibration | None = None  # takes the place of what was fitted


@dataclass(frozen=True)
class Unknown:
    reject: bool = False  # whether a gate holds the effects down where the audio is unlike them all


@dataclass(frozen=True)
class Output:
    frame_scores: bool = False  # also write decode/scores.scp, for Kaldi's decode-faster-mapped
    median_filter: NotNegative = 0.0  # seconds over which the posteriors are smoothed
    dev_posteriors: bool = False  # also write those of the development set, on which to choose that filter


@dataclass(frozen=True)
class Licence:
    non_commercial: bool = False  # whether some of the training audio is licensed for such use only


@dataclass(frozen=True)
class Conf:
    sounds: Sounds = field(default_factory=Sounds)
    development: HeldOut = field(default_factory=HeldOut)
    augmentation: Mixing = field(default_factory=Mixing)
    features: ClassicFrontEnd = field(default_factory=ClassicFrontEnd)
    gmm: Gmm = field(default_factory=Gmm)
    mlp: MlpSettings = field(default_factory=MlpSettings)
    net: NetSettings = field(default_factory=NetSettings)
    tuning: Tuning = field(default_factory=Tuning)
    lanes: dict[str, list[str]] = field(default_factory=dict)  # effects that exclude each other
    groups: dict[str, list[str]] = field(default_factory=dict)
    transitions: Transitions = field(default_factory=Transitions)
    decoding: dict[str, Any] = field(default_factory=dict)  # takes the place of what was tuned
    min_durations: dict[str, NotNegative] = field(default_factory=dict)
    reporting: Reporting = field(default_factory=Reporting)
    unknown: Unknown = field(default_factory=Unknown)
    output: Output = field(default_factory=Output)
    licence: Licence = field(default_factory=Licence)
    contexts: ContextSettings = field(default_factory=ContextSettings)
    context_mixing: ContextMixing = field(default_factory=ContextMixing)

    def __post_init__(self) -> None:
        parse(Decoding, self.decoding, "decoding")
        for name, count in Counter(chain(*self.lanes.values())).most_common(1):
            if count > 1:
                raise SettingsError(f"lanes: {name!r} is in more than one")
