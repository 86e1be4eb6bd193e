"""A recipe's settings: the TOML files of `egs/NAME/conf`, whose sections may be spread over them at will."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_type_hints

from kae.augment import MixSettings
from kae.errors import KaeError, unknown_name
from kae.features.front_end import FrontEnd
from kae.gmm.hmm import HmmSettings
from kae.model import Decoding
from kae.net.settings import NetSettings
from kae.settings import parse, read_toml, require
from kae.training.tuning import TuningSettings


@dataclass(frozen=True)
class Sounds:
    backgrounds: list[str] = field(default_factory=lambda: ["background", "noise", "silence"])  # others are effects


@dataclass(frozen=True)
class Mixing:
    minutes: float = 0.0  # of soundtracks to mix from the clips; 0 uses the recordings as they are
    seed: int = 0
    mix: MixSettings = field(default_factory=MixSettings)
    scenes: dict[str, dict[str, float]] | None = None

    def __post_init__(self) -> None:
        require(self.minutes >= 0 and self.seed >= 0, "minutes and seed cannot be negative")


@dataclass(frozen=True)
class HeldOut(Mixing):
    share: float = 0.25  # of each sound's sources

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.share < 1, "share must be at least 0 and under 1")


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
    net: TuningSettings = field(default_factory=TuningSettings)


@dataclass(frozen=True)
class Transitions:
    kind: Literal["groups", "counted"] = "groups"
    counted_in: str = "train"  # a data set


@dataclass(frozen=True)
class Output:
    frame_scores: bool = False  # also write decode/scores.scp, for Kaldi's decode-faster-mapped


@dataclass(frozen=True)
class Conf:
    sounds: Sounds = field(default_factory=Sounds)
    development: HeldOut = field(default_factory=HeldOut)
    augmentation: Mixing = field(default_factory=Mixing)
    features: FrontEnd = field(default_factory=FrontEnd)
    gmm: Gmm = field(default_factory=Gmm)
    net: NetSettings = field(default_factory=NetSettings)
    tuning: Tuning = field(default_factory=Tuning)
    groups: dict[str, list[str]] = field(default_factory=dict)
    transitions: Transitions = field(default_factory=Transitions)
    decoding: dict[str, Any] = field(default_factory=dict)  # takes the place of what was tuned
    min_durations: dict[str, float] = field(default_factory=dict)
    output: Output = field(default_factory=Output)

    def __post_init__(self) -> None:
        parse(Decoding, self.decoding, "decoding")


def read_conf(folder: Path) -> Conf:
    kinds = get_type_hints(Conf)
    sections: dict[str, Any] = {}
    homes: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*.toml")):
        for name, table in read_toml(path).items():
            if name not in kinds:
                raise KaeError(f"{path}: {unknown_name('section', name, (known.name for known in fields(Conf)))}")
            if name in homes:
                raise KaeError(f"{path}: the section [{name}] is in {homes[name].name} too")
            sections[name], homes[name] = parse(kinds[name], table, f"{path}: {name}"), path
    try:
        return Conf(**sections)
    except KaeError as error:
        raise KaeError(f"{homes['decoding']}: {error}") from error
