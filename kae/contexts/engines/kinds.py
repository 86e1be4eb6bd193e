"""The engines by name."""

from typing import Any, Protocol

from kae.arrays import Floats
from kae.contexts.engines.baseline import BaselineEngine
from kae.contexts.engines.bayes import BayesEngine
from kae.contexts.engines.rules import RuleEngine
from kae.contexts.engines.svm import SvmEngine
from kae.contexts.scheme import Evidence, Scheme
from kae.contexts.settings import EngineName
from kae.storage import Stored

LOW_LEVEL: EngineName = "gmm"

_KINDS: dict[EngineName, tuple[Any, dict[str, bool]]] = {
    "bayes": (BayesEngine, {"complete": False}),
    "bayes-complete": (BayesEngine, {"complete": True}),
    "rules": (RuleEngine, {}),
    "svm": (SvmEngine, {}),
    LOW_LEVEL: (BaselineEngine, {}),
}


class Engine(Protocol):
    def posteriors(self, evidence: Evidence) -> Floats:
        """As [context, node], for one context or more."""

    def store(self) -> Stored: ...


def fit_engine(name: EngineName, scheme: Scheme, evidence: Evidence, truth: Floats) -> Engine:
    """`truth` is as `Scheme.truth` gives it. A ValueError says why this engine cannot learn from these."""
    kind, options = _KINDS[name]
    return kind.fit(scheme, evidence, truth, **options)


def restore_engine(name: EngineName, scheme: Scheme, stored: Stored) -> Engine:
    kind, options = _KINDS[name]
    return kind.restore(scheme, stored, **options)
