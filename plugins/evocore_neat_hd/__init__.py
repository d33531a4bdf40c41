"""NEAT-HD (Sunagawa, Yamaguchi & Nakaoka 2022): NEAT whose second parent may be of any species."""

from typing import Literal

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    Experiment,
    Floats,
    Genome,
    Indices,
    Population,
    Selection,
    SettingError,
    derived,
    hookimpl,
    setting,
)
from evocore_neat import NeatSelection
from evocore_neat.selection import Pool

ROUNDS = 64


@attrs.define(slots=False)
class HybridMating(Selection):
    """The part of a selection that draws mates by their distance to the first parent."""

    a: float = setting(
        0.2, "How steeply incompatibility rises with distance", 0, 1e6, changeable=True
    )
    b: float = setting(1.3, "The distance at which it is one half", 0, 1e6, changeable=True)
    mate_distance: Literal["genetic", "behaviour"] = setting(
        "genetic", "Between genomes, or between behaviours in standard deviations"
    )
    genome: Genome = derived()

    def setup(self, experiment: Experiment) -> None:
        super().setup(experiment)
        self.genome = experiment.genome
        if self.mate_distance == "behaviour":
            experiment.require_result("selection", "behaviour")

    def log_weight(self, distance: Floats | float) -> Floats:
        """The logarithm of Eq. 3 and 4: P = 1 − 1/(1 + exp(−a(D − b)))."""
        weight: Floats = -np.logaddexp(0.0, self.a * (distance - self.b))
        return weight

    def draw_mates(
        self, population: Population, pool: Indices, first: Indices, rng: Generator
    ) -> Indices:
        """For each of the `first` parents, another of the rows in `pool`."""
        if len(pool) == 1:
            return first
        # Rejection sampling gives the paper's distribution without a distance for every pair.
        second, waiting = first.copy(), np.arange(len(first))
        greatest = self.log_weight(0.0)
        for _ in range(min(ROUNDS, len(pool))):
            second[waiting] = offered = pool[(rng.random(len(waiting)) * len(pool)).astype(int)]
            asking = first[waiting]
            weight = self.log_weight(self._distance(population, asking, offered))
            refused = rng.random(len(waiting)) >= np.exp(weight - greatest)
            waiting = waiting[refused | (offered == asking)]
            if not len(waiting):
                break
        for child in waiting:  # nearly everyone is incompatible, so weigh them all
            others = pool[pool != first[child]]
            weight = self.log_weight(
                self._distance(population, np.full_like(others, first[child]), others)
            )
            second[child] = others[(weight + rng.gumbel(size=len(others))).argmax()]
        return second

    def _distance(self, population: Population, first: Indices, second: Indices) -> Floats:
        if self.mate_distance == "genetic":
            return self.genome.distance(population.genomes, first, population.genomes, second)
        behaviour, spread = population.behaviour, population.behaviour.std(0)
        apart = (behaviour[first] - behaviour[second]) / np.where(spread > 0.0, spread, 1.0)
        distance: Floats = np.sqrt((apart**2).mean(1))
        return distance


@attrs.define(slots=False)
class HybridSelection(HybridMating, NeatSelection):
    """NEAT's selection, with mates drawn from everyone by their distance to the first parent."""

    def setup(self, experiment: Experiment) -> None:
        super().setup(experiment)
        if self.interspecies:
            raise SettingError("selection.interspecies", "NEAT-HD mates across species anyway.")

    def mates(
        self, population: Population, pool: Pool, first: Indices, species: Indices, rng: Generator
    ) -> Indices:
        return self.draw_mates(population, pool.rows, first, rng)


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"neat_hd": HybridSelection}
