"""Rules, tried in order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.contexts.scheme import SHARE, Evidence, Scheme
from kae.settings import require
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class RuleEngine:
    """Rules know no doubt: the category of the first that applies gets the probability 1."""

    scheme: Scheme

    @classmethod
    def fit(cls, scheme: Scheme, evidence: Evidence, truth: Floats) -> Self:
        require(bool(scheme.settings.rules), "the settings have no rules")
        return cls(scheme)

    def posteriors(self, evidence: Evidence) -> Floats:
        scheme = self.scheme
        shares = np.nan_to_num(evidence.sounds[..., SHARE])
        longest = shares[:, : len(scheme.effects)].max(1)
        chances, undecided = np.zeros((len(shares), len(scheme.categories))), np.ones(len(shares), bool)
        for rule in scheme.settings.rules:
            needed, choice = (shares[:, [scheme.sounds[name] for name in names]] > 0 for names in (rule.all, rule.any))
            applies = undecided & needed.all(1) & (choice.any(1) | (not rule.any))
            if rule.longest:
                applies &= (shares[:, scheme.sounds[rule.longest]] == longest) & (longest > 0)
            chances[applies] = [name == rule.category for name in scheme.categories]
            undecided &= ~applies
        return scheme.with_broader(chances)

    def store(self) -> Stored:
        return Stored()

    @classmethod
    def restore(cls, scheme: Scheme, stored: Stored) -> Self:
        return cls(scheme)
