"""Particle swarm optimisation.

A row of the population is a particle's best position so far, with that position's score. Where the
particle is now, and its velocity, travel in the row's columns. So an archive that decays or
recalculates remembered scores acts on the personal bests, and nothing here needs to know.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    Array,
    Experiment,
    Indices,
    Offspring,
    Plan,
    Population,
    Selection,
    Variation,
    setting,
)


@attrs.define
class Flight(Variation):
    """Pulls each particle towards its own best position and its guide's."""

    inertia: float = setting(0.73, "The share of its velocity that it keeps", 0, 1, changeable=True)
    cognitive: float = setting(1.5, "The pull of its own best", 0, 4)
    social: float = setting(1.5, "The pull of its guide's best", 0, 4)
    max_speed: float = setting(1.0, "The largest step of one weight", 1e-6, 100)

    @property
    def arity(self) -> int:
        return 2  # the particle and its guide

    def setup(self, experiment: Experiment) -> None:
        experiment.require_vectors()

    def first_columns(self, genomes: Array, rng: Generator) -> dict[str, Array]:
        return {"position": genomes, "velocity": np.zeros_like(genomes)}

    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        particle, guide = parents.T
        x, v = population.columns["position"][particle], population.columns["velocity"][particle]
        v = (
            self.inertia * v
            + self.cognitive * rng.random(x.shape) * (population.genomes[particle] - x)
            + self.social * rng.random(x.shape) * (population.genomes[guide] - x)
        ).clip(-self.max_speed, self.max_speed)
        return Offspring(x + v, parents, {"position": x + v, "velocity": v})


@attrs.define
class PersonalBests(Selection):
    """Each particle remembers its best position, and follows the best of its ring neighbours."""

    default_population: ClassVar[int] = 32
    reach: int = setting(2, "Neighbours on each side", 1, 1000)

    def setup(self, experiment: Experiment) -> None:
        if experiment.variation.arity != 2:
            raise experiment.mismatch("selection", "variation", "it picks two parents.")

    def plan(self, population: Population, rng: Generator) -> Plan:
        rows = np.arange(len(population))
        ring = (rows[:, None] + np.arange(-self.reach, self.reach + 1)) % len(rows)
        guides = ring[rows, population.score[ring].argmax(1)]
        return Plan(np.column_stack((rows, guides)), challenges=rows)

    def survivors(self, kept: Population, candidates: Population, rng: Generator) -> Population:
        if not len(kept):
            return candidates
        better = np.flatnonzero(candidates.score > kept.score)
        # Every particle moves on, whether or not its best does.
        return kept.replace(better, candidates, better).with_columns(**candidates.columns)
