"""A recipe's settings: the TOML files of `egs/NAME/conf`, whose sections may be spread over them at will."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_type_hints

from kae.augment import MixSettings
from kae.contexts.settings import ContextSettings
from kae.errors import KaeError, unknown_name
from kae.features.front_end import ClassicFrontEnd
from kae.gmm.hmm import HmmSettings
from kae.mlp.front_end import PooledFrontEnd
from kae.mlp.pretrained import Pretrained
from kae.model import Decoding
from kae.net.settings import NetSettings
from kae.settings import parse, read_toml, require
from kae.training.choices import with_given
from kae.training.data import BACKGROUND_NAMES
from kae.training.perceptrons import MlpSettings
from kae.training.tuning import TuningSettings

ACOUSTICS = ("gmm", "mlp", "net")


@dataclass(frozen=True)
class Sounds:
    backgrounds: list[str] = field(default_factory=lambda: list(BACKGROUND_NAMES))  # others are effects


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
class ContextMixing:
    minutes: float = 0.0  # of further soundtracks like the development set's, to learn contexts from
    quiet_minutes: float = 0.0  # of backgrounds alone, which show what false effects look like
    speed: tuple[float, float] = (0.9, 1.1)

    def __post_init__(self) -> None:
        require(min(self.minutes, self.quiet_minutes) >= 0, "minutes cannot be negative")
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
class Output:
    frame_scores: bool = False  # also write decode/scores.scp, for Kaldi's decode-faster-mapped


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
    groups: dict[str, list[str]] = field(default_factory=dict)
    transitions: Transitions = field(default_factory=Transitions)
    decoding: dict[str, Any] = field(default_factory=dict)  # takes the place of what was tuned
    min_durations: dict[str, float] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    licence: Licence = field(default_factory=Licence)
    contexts: ContextSettings = field(default_factory=ContextSettings)
    context_mixing: ContextMixing = field(default_factory=ContextMixing)

    def __post_init__(self) -> None:
        parse(Decoding, self.decoding, "decoding")

    @property
    def pooled_features(self) -> PooledFrontEnd:
        framing = self.features.framing
        return PooledFrontEnd(framing, self.mlp.octaves, Pretrained.shipped(framing) if self.mlp.pretrained else None)


def read_tables(folder: Path) -> dict[str, tuple[Path, Any]]:
    """Each section, unparsed, with the file that it is in."""
    tables: dict[str, tuple[Path, Any]] = {}
    for path in sorted(folder.glob("[!.]*.toml")):
        for name, table in read_toml(path).items():
            if name not in get_type_hints(Conf):
                raise KaeError(f"{path}: {unknown_name('section', name, (known.name for known in fields(Conf)))}")
            if name in tables:
                raise KaeError(f"{path}: the section [{name}] is in {tables[name][0].name} too")
            tables[name] = path, table
    return tables


def read_conf(folder: Path, chosen: Mapping[str, Any] | None = None) -> Conf:
    """What was `chosen` from the data holds where the files say nothing."""
    kinds, tables = get_type_hints(Conf), read_tables(folder)
    homes = {name: path for name, (path, _) in tables.items()}
    merged = with_given(chosen or {}, {name: table for name, (_, table) in tables.items()})
    sections = {name: parse(kinds[name], table, f"{homes.get(name, folder)}: {name}") for name, table in merged.items()}
    try:
        return Conf(**sections)
    except KaeError as error:
        raise KaeError(f"{homes['decoding']}: {error}") from error
