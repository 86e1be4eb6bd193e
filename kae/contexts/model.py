"""The context model, which a detector's model carries as plain arrays."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from kae.arrays import Floats
from kae.contexts.engines.kinds import KINDS, Engine
from kae.contexts.scheme import Scheme
from kae.contexts.settings import ENGINES, ContextSettings, EngineName
from kae.errors import KaeError
from kae.model import Model
from kae.settings import parse, require
from kae.storage import Stored, refusing_damage

SETTINGS = "settings.json"


@dataclass(frozen=True)
class _Header:
    effects: list[str]
    backgrounds: list[str]
    default: EngineName
    thresholds: dict[EngineName, float]


@dataclass(frozen=True, eq=False)
class ContextModel:
    scheme: Scheme
    engines: dict[EngineName, Engine]
    thresholds: dict[EngineName, float]  # the least posterior at which an engine names a category
    default: EngineName
    revision: Floats  # [category, effect]: what revision adds to the effect's frames, on the graph's scale

    def __post_init__(self) -> None:
        require(self.default in self.engines, "its default engine is missing")
        shape = (len(self.scheme.categories), len(self.scheme.effects))
        require(min(shape) > 0 and self.revision.shape == shape, "its arrays do not fit its categories and effects")

    def store(self) -> Stored:
        scheme = self.scheme
        header = _Header(scheme.effects, scheme.backgrounds, self.default, self.thresholds)
        arrays = Stored.nesting({}, {name: engine.store() for name, engine in self.engines.items()}).arrays
        files = {SETTINGS: json.dumps(asdict(scheme.settings), indent=1).encode()}
        return Stored(asdict(header), {**arrays, "revision": self.revision}, files)

    @classmethod
    def of(cls, model: Model) -> Self:
        if model.contexts is None:
            raise KaeError(f"the model {model.name!r} knows no contexts; `kae train` learns them from a contexts.tsv")
        stored, where = model.contexts, f"the contexts of {model.name!r}"
        with refusing_damage(where):
            header = parse(_Header, stored.header, "its header")
            settings = parse(ContextSettings, json.loads(stored.files[SETTINGS]), SETTINGS)
            scheme = Scheme(settings, header.effects, header.backgrounds)
            thresholds = {name: header.thresholds[name] for name in ENGINES if name in header.thresholds}
            engines = {name: KINDS[name].restore(scheme, stored.part(name)) for name in thresholds}
            return cls(scheme, engines, thresholds, header.default, stored.arrays["revision"])

    def describe(self) -> dict[str, Any]:
        """What `kae info` says."""
        settings = self.scheme.settings
        return {
            "categories": self.scheme.categories,
            **({"broader": list(settings.broader)} if settings.broader else {}),
            "engine": self.default,
            "engines": list(self.engines),
            "gap": settings.grouping.gap,
        }
