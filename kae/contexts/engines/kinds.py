"""The engines by name."""

from typing import Protocol, Self

from kae.arrays import Floats
from kae.contexts.engines.baseline import BaselineEngine
from kae.contexts.engines.bayes import BayesEngine, CompleteBayesEngine
from kae.contexts.engines.rules import RuleEngine
from kae.contexts.engines.svm import SvmEngine
from kae.contexts.scheme import Evidence, Scheme
from kae.contexts.settings import EngineName
from kae.storage import Stored

LOW_LEVEL: EngineName = "gmm"


class Engine(Protocol):
    @classmethod
    def fit(cls, scheme: Scheme, evidence: Evidence, truth: Floats) -> Self:
        """`truth` is as `Scheme.targets` gives it. A ValueError says why this engine cannot learn from these."""

    @classmethod
    def restore(cls, scheme: Scheme, stored: Stored) -> Self: ...

    def posteriors(self, evidence: Evidence) -> Floats:
        """As [context, node], for one context or more."""

    def store(self) -> Stored: ...


KINDS: dict[EngineName, type[Engine]] = {
    "bayes": BayesEngine,
    "bayes-complete": CompleteBayesEngine,
    "rules": RuleEngine,
    "svm": SvmEngine,
    LOW_LEVEL: BaselineEngine,
}
