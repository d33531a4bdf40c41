"""DE's mutation and binomial crossover."""

from typing import Literal

import attrs
import numpy as np
from numpy.random import Generator

from evocore import Experiment, Floats, Indices, Offspring, Population, Variation, setting
from evocore.compiled import kernel


@kernel
def _trials(x: Floats, rows: Indices, best: int, f: float, cr: float, draws: Floats) -> Floats:
    """Crosses each agent with the mutant base + F·(x[plus] − x[minus]).

    `rows` holds (agent, base, plus, minus). If `best` is a row, the mutant also moves F of the
    way from its base to that.
    """
    size = x.shape[1]
    trials = np.empty((len(rows), size))
    for trial in range(len(rows)):
        agent, base, plus, minus = rows[trial]
        forced = int(draws[trial, size] * size)
        for i in range(size):
            pull = x[best, i] - x[base, i] if best >= 0 else 0.0
            mutant = x[base, i] + f * (pull + x[plus, i] - x[minus, i])
            trials[trial, i] = mutant if draws[trial, i] < cr or i == forced else x[agent, i]
    return trials


@attrs.define
class Differential(Variation):
    """A trial for each agent, from the difference of two others and binomial crossover."""

    strategy: Literal["rand/1", "best/1", "current-to-best/1"] = setting(
        "rand/1", "The mutant's base"
    )
    f: float = setting(0.5, "F, the differential weight", 0, 2, changeable=True)
    cr: float = setting(
        0.9, "CR, the chance that a coordinate is the mutant's", 0, 1, changeable=True
    )
    bound: float | None = setting(
        1e6, "A trial with a weight beyond ± this is scaled back to it", 1e-6, 1e6
    )

    @property
    def arity(self) -> int:
        return 4 if self.strategy == "rand/1" else 3

    def setup(self, experiment: Experiment) -> None:
        experiment.require_vectors()

    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        x, rows, best = population.genomes, parents, -1
        if self.strategy == "best/1":
            rows = np.insert(parents, 1, population.score.argmax(), 1)
        elif self.strategy == "current-to-best/1":
            rows, best = np.insert(parents, 1, parents[:, 0], 1), int(population.score.argmax())
        trials = _trials(x, rows, best, self.f, self.cr, rng.random((len(rows), x.shape[1] + 1)))
        if self.bound is not None:
            # Clipping would pile agents up on the bound, where their differences are zero for good.
            trials *= self.bound / np.abs(trials).max(1, keepdims=True, initial=self.bound)
        return Offspring(trials, parents)
