"""The paper's systems A to D, put together from HMMs and frame scores that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from kae.arrays import Floats
from kae.data.archives import read_scp
from kae.gmm.bank import MixtureBank
from kae.jobs.scratch import once
from kae.labels import Labels
from kae.model import Model, load_model, save_model
from kae.recipe.run import Run
from kae.search.grammar import Grammar, count_transitions
from kae.training.hmm import Hmm
from kae.training.mixtures import HmmJob, StandardisedFrames, assemble, load_hmm
from kae.training.sets import learnt_from
from kae.training.tuning import ScoredSet, TuningSettings, tune, with_durations, with_tuning_of

POOLED = "background"
SIZES = (8, 16, 32, 64, 128, 256)  # Gaussians per background state
USUAL_SIZE = 128


@dataclass(frozen=True)
class System:
    features: Literal["basic", "all"]
    pooled: bool  # one background model, and not one for each kind
    transitions: Literal["groups", "counted"] = "groups"


SYSTEMS = {
    "A": System("basic", pooled=True),
    "B": System("all", pooled=True),
    "C": System("all", pooled=False),
    "D": System("all", pooled=False, transitions="counted"),
}


class Systems:
    """Trains each HMM and scores each set with it at most once. HMMs and tunings outlive a stopped run."""

    def __init__(self, run: Run, scratch: Path) -> None:
        self.run, self._scratch, self.backgrounds = run, scratch, run.conf.sounds.backgrounds
        self._standardised: dict[tuple[str, str], StandardisedFrames] = {}
        self._scores: dict[tuple[str, Path], list[Floats]] = {}

    @cached_property
    def effects(self) -> list[str]:
        return sorted({event.label for events in self.reference("train").values() for event in events})

    def reference(self, name: str) -> Labels:
        data = self.run.sets[name]()
        return {each.name: list(filter(data.is_effect, each.events)) for each in data.recordings}

    def features(self, name: str) -> Mapping[str, Floats]:
        return read_scp(self.run.features(name) / "feats.scp")

    def tuning(self, name: str) -> Model:
        """A system without the held-out sources, tuned on them at the usual size."""

        def tune_into(folder: Path) -> None:
            save_model(tune(*self.untuned(name, "fit", "dev"), TuningSettings(per_effect=0)), folder)

        return load_model(once(self._scratch / f"tuned-{name}", tune_into))

    def tested(self, name: str, size: int = USUAL_SIZE) -> tuple[Model, ScoredSet]:
        """A tuned system trained on all sources, and its scores of the test set."""
        model, test = self.untuned(name, "train", "test", size)
        return with_tuning_of(model, self.tuning(name)), test

    def untuned(self, name: str, trained_on: str, scored: str, size: int = USUAL_SIZE) -> tuple[Model, ScoredSet]:
        system = SYSTEMS[name]
        backgrounds = [POOLED] if system.pooled else self.backgrounds
        standardised = self._frames(system, trained_on)
        folders = self._grow(standardised, system, trained_on, backgrounds, size)
        hmms = {label: load_hmm(folder) for label, folder in folders.items()}
        model = assemble(standardised.standardise, hmms, backgrounds)
        # The paper has minimum durations, and no duration models.
        model = with_durations(model, (example.event for example in standardised.data.examples))
        model = replace(model, sounds=tuple(replace(sound, duration=None) for sound in model.sounds))
        columns = self._columns(standardised, scored, folders, hmms)
        scores = {key: np.hstack(parts) for key, *parts in zip(self.features(scored), *columns, strict=True)}
        return self.joined(model, system.transitions), ScoredSet(scores, self.reference(scored))

    def joined(self, model: Model, transitions: Literal["groups", "counted"]) -> Model:
        """Give a model the recipe's grammar, as far as it has the sounds."""
        names = set(model.names)
        if transitions == "counted":
            counts = count_transitions([name for name in names_in if name in names] for names_in in self._sequences)
            return replace(model, grammar=Grammar(counts=counts))
        groups = {group: [name for name in members if name in names] for group, members in self.run.conf.groups.items()}
        return replace(model, grammar=Grammar(groups))

    @cached_property
    def _sequences(self) -> list[list[str]]:
        recordings = self.run.sets[self.run.conf.transitions.counted_in]().exclusive_events.values()
        return [[event.label for event in events] for events in recordings]

    def _frames(self, system: System, name: str) -> StandardisedFrames:
        if (system.features, name) not in self._standardised:
            mixed = learnt_from(name, self.run.sets)
            plain = replace(self.run.conf.features, delta_span=0.0, spread_span=0.0, contrast_span=0.0)
            front_end = replace(plain, features=system.features)
            self._standardised[system.features, name] = StandardisedFrames.of(
                self.run.sets[mixed](), self.features(mixed), front_end
            )
        standardised = self._standardised[system.features, name]
        if not system.pooled:
            return standardised
        data = standardised.data
        pooled = [
            replace(each, events=[e if data.is_effect(e) else replace(e, label=POOLED) for e in each.events])
            for each in data.recordings
        ]
        return replace(standardised, data=replace(data, recordings=pooled, backgrounds=[POOLED]))

    def _grow(
        self, standardised: StandardisedFrames, system: System, trained_on: str, backgrounds: Sequence[str], size: int
    ) -> dict[str, Path]:
        gmm, folders, jobs = self.run.conf.gmm, {}, {}
        for label in (*self.effects, *backgrounds):
            settings, folder = gmm.of(label, label in backgrounds), self._scratch / trained_on / system.features / label
            if label in backgrounds:
                settings = replace(settings, gaussians=max(SIZES) if trained_on == "train" else USUAL_SIZE)
            folders[label] = folder / str(size if label in backgrounds else settings.gaussians)
            jobs[folder] = HmmJob(standardised, label, settings, gmm.seed)
        self.run.runner.map_once(HmmJob.grow, dict(reversed(jobs.items())), f"growing {trained_on} {system.features}")
        return folders

    def _columns(
        self, standardised: StandardisedFrames, scored: str, folders: Mapping[str, Path], hmms: Mapping[str, Hmm]
    ) -> list[list[Floats]]:
        """For each sound, its scores of each recording."""
        if missing := [label for label, folder in folders.items() if (scored, folder) not in self._scores]:
            frames = [standardised.standardise(features) for features in self.features(scored).values()]
            for label in missing:
                self._scores[scored, folders[label]] = list(map(MixtureBank.of(hmms[label].mixtures).scores, frames))
        return [self._scores[scored, folder] for folder in folders.values()]
