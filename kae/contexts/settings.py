"""What users set: categories, arcs, rules and grouping."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from kae.errors import check_known
from kae.events import NO_CATEGORY
from kae.settings import parse, read_toml, require

EngineName = Literal["bayes", "bayes-complete", "rules", "svm", "gmm"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)
UNKNOWN = "?"  # the label of a context whose category nobody has given
MAX_NODES = 100
MAX_GAP = 600.0


@dataclass(frozen=True)
class Grouping:
    """The trust and the cost are in the units of a confidence's log odds."""

    gap: float = 16.0  # seconds without an effect that end a context
    trust: float = 2.0  # added to every effect
    bridge_cost: float = 5.5  # of a silence as long as the gap; it falls with the square for shorter ones
    sure: float = 0.95  # an effect of this confidence or more is believed, whatever it costs

    def __post_init__(self) -> None:
        require(0 <= self.sure <= 1, "sure must lie between 0 and 1")
        require(0 < self.gap <= MAX_GAP, f"the gap must be positive and at most {MAX_GAP:g} s")
        require(self.bridge_cost >= 0, "bridge_cost cannot be negative")


@dataclass(frozen=True)
class Rule:
    """It applies if all its conditions hold."""

    category: str
    all: list[str] = field(default_factory=list)
    any: list[str] = field(default_factory=list)
    longest: str | None = None

    def __post_init__(self) -> None:
        require(bool(self.effects), "a rule needs `all`, `any` or `longest`")

    @property
    def effects(self) -> list[str]:
        return [*self.all, *self.any, *([self.longest] if self.longest else [])]


@dataclass(frozen=True)
class ContextSettings:
    categories: dict[str, list[str]] = field(default_factory=dict)  # the sounds that each causes; empty learns them
    broader: dict[str, list[str]] = field(default_factory=dict)  # a third layer: the categories under each meaning
    rules: list[Rule] = field(default_factory=list)
    engine: EngineName | None = None  # None takes the one that cross-validates best
    grouping: Grouping = field(default_factory=Grouping)
    absence_apart: bool = True  # a leaf's Gaussian describes its sound only where that is present
    gaussians: int = 128  # per category, in the low-level baseline

    def __post_init__(self) -> None:
        nodes = [name.casefold() for name in (*self.categories, *self.broader)]
        require(len(nodes) <= MAX_NODES, f"there are more than {MAX_NODES} categories and broader meanings")
        require(len(set(nodes)) == len(nodes), "two categories or broader meanings share a name")
        require(not {NO_CATEGORY, UNKNOWN, ""} & set(nodes), f"no category may be named {NO_CATEGORY!r} or {UNKNOWN!r}")
        require(1 <= self.gaussians <= 4096, "gaussians must lie between 1 and 4096")
        require(self.engine != "rules" or bool(self.rules), "the engine 'rules' needs rules")
        for name, members in self.broader.items():
            check_known(f"broader.{name}", "category", members, self.categories, ValueError)
        check_known(
            "rules", "category", (rule.category for rule in self.rules), [*self.categories, NO_CATEGORY], ValueError
        )

    def check_sounds(self, sounds: Collection[str]) -> None:
        for name, effects in self.categories.items():
            check_known(f"categories.{name}", "sound", effects, sounds, ValueError)
        check_known("rules", "sound", (effect for rule in self.rules for effect in rule.effects), sounds, ValueError)


def read_context_settings(path: Path | str) -> ContextSettings:
    """Read a file that holds the settings at its top, or in a section `[contexts]` as a recipe's does."""
    table = read_toml(Path(path))
    return parse(ContextSettings, table.get("contexts", table), str(path))
