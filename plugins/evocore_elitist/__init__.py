"""Plain parts for a search on weight vectors: (μ + λ), generations, and steps of mixed size."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    Contest,
    Experiment,
    Indices,
    Offspring,
    Outcome,
    Plan,
    Population,
    Selection,
    SettingError,
    Variation,
    derived,
    hookimpl,
    setting,
    state,
)


@attrs.define
class Truncation(Selection):
    """The highest scores of parents and children survive.

    Every generation costs `population` evaluations, those of survivors included.
    """

    default_population: ClassVar[int] = 128

    keep: float = setting(0.5, "Survivors, as a share of the population", 0.001, 0.9)
    tournament: int = setting(1, "Rivals for each parent", 1, 100)
    reevaluate: bool = setting(False, "Whether survivors are evaluated again each generation")
    patience: int | None = setting(
        None,
        "Start again after this many generations without a record, doubled each time",
        1,
        10**9,
    )
    best: float = state(lambda: -np.inf)  # fitness, since the last start or change
    idle: int = state(int)
    restarts: int = state(int)
    stale: bool = state(bool)  # whether the survivors are about to be evaluated again
    _size: int = derived()
    _arity: int = derived()

    def setup(self, experiment: Experiment) -> None:
        self._size, self._arity = experiment.population, experiment.variation.arity
        if self._size < 2:
            raise SettingError("population", "a survivor and a child are two. Use at least 2.")

    def task_changed(self) -> None:
        self.best, self.idle = -np.inf, 0

    def fitness_outdated(self) -> None:
        self.stale = True

    def plan(self, population: Population, rng: Generator) -> Plan | None:
        if self.patience is not None and self.idle >= self.patience << self.restarts:
            self.best, self.restarts = -np.inf, self.restarts + 1
            return None
        children = self._size - len(population) if self.stale or self.reevaluate else self._size
        draws = rng.random((self.tournament, children, self._arity)).min(0)
        return Plan((draws * len(population)).astype(np.int64), reevaluate=self.reevaluate)

    def survivors(self, kept: Population, candidates: Population, rng: Generator) -> Population:
        best = float(candidates.fitness.max())
        self.best, self.idle = max(self.best, best), 0 if best > self.best else self.idle + 1
        self.stale, everyone = False, candidates.join(kept)  # on a tie, the newer wins
        best_first = (-everyone.score).argsort(kind="stable")
        return everyone.take(best_first[: max(int(self.keep * self._size), 1)])


@attrs.define
class Generational(Selection):
    """Each generation replaces the one before. It suits a variation that keeps a distribution."""

    shared_starts: bool = setting(False, "Whether a generation all plays the same episodes")
    keep: int | None = setting(
        None, "μ: only so many of the highest scores survive. Default: all", 1, 10**6
    )
    _shape: tuple[int, int] = derived()

    def setup(self, experiment: Experiment) -> None:
        self._shape = experiment.population, experiment.variation.arity

    def plan(self, population: Population, rng: Generator) -> Plan:
        nobody = np.zeros(0, np.int64)
        if self._shape[1] == 0:  # the variation takes no parents
            return Plan(np.zeros(self._shape, np.int64), keep=nobody)
        rivals = rng.integers(len(population), size=(2, *self._shape))  # for each parent
        score = population.score[rivals]
        return Plan(np.where(score[0] >= score[1], rivals[0], rivals[1]), keep=nobody)

    def survivors(self, kept: Population, candidates: Population, rng: Generator) -> Population:
        if self.keep is None:
            return candidates
        return candidates.take((-candidates.score).argsort(kind="stable")[: self.keep])

    def judge(self, contest: Contest) -> Outcome:
        return contest.play(shared=self.shared_starts)


@attrs.define
class IsoLine(Variation):
    """Gaussian noise, plus a step along the line to a mate (Vassiliades & Mouret 2018)."""

    smallest: float = setting(0.1, "The least deviation of the noise", 1e-9, 1e6)
    largest: float = setting(2.0, "The greatest. Each child draws one, log-uniformly", 1e-9, 1e6)
    rate: float = setting(1.0, "The chance that a weight gets noise", 0, 1)
    line: float = setting(
        0.2, "The deviation of the step, as a share of the way to the mate", 0, 10
    )

    @property
    def arity(self) -> int:
        return 2

    def setup(self, experiment: Experiment) -> None:
        experiment.require_vectors()

    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        first, mate = population.genomes[parents.T]
        deviation = self.smallest * (self.largest / self.smallest) ** rng.random((len(first), 1))
        noise = deviation * rng.standard_normal(first.shape) * (rng.random(first.shape) < self.rate)
        step = self.line * rng.standard_normal((len(first), 1)) * (mate - first)
        return Offspring(first + noise + step, parents)


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"truncation": Truncation, "generational": Generational}


@hookimpl
def evocore_variations() -> dict[str, type[Variation]]:
    return {"isoline": IsoLine}
