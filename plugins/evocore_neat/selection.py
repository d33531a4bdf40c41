"""NEAT's selection: species share the offspring, and breed within themselves."""

from typing import ClassVar, Literal

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    Array,
    Experiment,
    Floats,
    Genome,
    Indices,
    Plan,
    Population,
    Selection,
    derived,
    setting,
    state,
)
from evocore_neat.ranking import largest_remainder, leaders, pareto_order, tied_ranks
from evocore_neat.species import Species


@attrs.frozen
class Pool:
    """Those who may breed. Species s holds `rows[start[s]:][:size[s]]`, best first."""

    rows: Indices
    start: Indices
    size: Indices

    def tournament(self, species: Indices, rivals: int, rng: Generator) -> Indices:
        """For each entry of `species`, the best of `rivals` random members."""
        places = rng.random((rivals, len(species))).min(0) * self.size[species]
        winners: Indices = self.rows[self.start[species] + places.astype(np.int64)]
        return winners


@attrs.define(slots=False)
class NeatSelection(Selection):
    """Speciation, fitness sharing, stagnation, elites and tournaments."""

    default_population: ClassVar[int] = 128
    headline: ClassVar[tuple[str, ...]] = ("species",)

    threshold: float = setting(1.3, "The distance that separates species", 0, 1e6, changeable=True)
    speciation: bool = setting(True, "If false, all form one species")
    target_species: int | None = setting(None, "Move the threshold to hold this many", 1, 10**6)
    threshold_step: float = setting(0.05, "By this share of itself a generation", 0, 1)
    representative: Literal["founder", "random"] = setting("founder", "Who stands for a species")
    sharing: Literal["inverse_rank", "linear_rank", "score"] = setting(
        "inverse_rank", "Species get offspring by their members' mean of this"
    )
    stagnation: int = setting(64, "Generations that a species may go without a record", 0, 10**9)
    ranking: Literal["pareto", "fitness"] = setting(
        "pareto", "Rank members on score and fewness of links, or on score alone"
    )
    cull: float = setting(0.1, "The worst share of a species, which does not breed", 0, 1)
    elites: float = setting(0.1, "The best share of the rest, which lives on", 0, 1)
    champion_above: int | None = setting(None, "A larger species keeps its best", 0, 10**6)
    reevaluate_elites: bool = setting(True, "Whether elites are evaluated again")
    tournament: int = setting(2, "Rivals for each parent", 1, 100)
    interspecies: float = setting(0.0, "The chance of a mate from any species", 0, 1)

    generation: int = state(int)
    threshold_scale: float = state(lambda: 1.0)
    species: Species = attrs.field(factory=Species, init=False, repr=False, eq=False)
    genome: Genome = derived()
    _size: int = derived()
    _arity: int = derived()
    _stagnates: bool = derived()
    _counted: tuple[int, int] = derived((0, 0))  # species ever formed, and alive, as last recorded

    def setup(self, experiment: Experiment) -> None:
        self.genome, self._size = experiment.genome, experiment.population
        self._arity, self._stagnates = (
            experiment.variation.arity,
            experiment.archive.score_is_fitness,
        )
        if self._arity not in (1, 2):
            other = "de" if self._arity else "generational"
            reason = f"it picks one or two parents, not {self._arity}. Use selection={other}."
            raise experiment.mismatch("selection", "variation", reason)

    def mates(
        self, population: Population, pool: Pool, first: Indices, species: Indices, rng: Generator
    ) -> Indices:
        """The second parent for each of the `first`, who belong to `species`."""
        if self.interspecies:
            anywhere = rng.integers(len(pool.size), size=len(first))
            species = np.where(rng.random(len(first)) < self.interspecies, anywhere, species)
        return pool.tournament(species, self.tournament, rng)

    def plan(self, population: Population, rng: Generator) -> Plan:
        species = self.species.ids.searchsorted(population.columns["species"])
        members = np.bincount(species)
        shares = largest_remainder(self._weights(population.score, species, members), self._size)

        order = self._order(population)
        size = np.maximum(members - _floor(self.cull * members), 1)
        pool = Pool(leaders(order, species, size), size.cumsum() - size, size)
        elites = _floor(self.elites * size)
        if self.champion_above is not None:
            elites = np.maximum(elites, members > self.champion_above)
        elites = np.minimum(elites, shares)
        if elites.sum() == self._size:  # a generation without a child would never end a budget
            elites[elites.argmax()] -= 1

        breeders = np.arange(len(members)).repeat(shares - elites)
        first = pool.tournament(breeders, self.tournament, rng)
        second = self.mates(population, pool, first, breeders, rng)
        genomes = population.genomes
        columns = {
            "hybrid": self.genome.distance(genomes, first, genomes, second) >= self._threshold,
            "interspecies": species[first] != species[second],
        }
        if self.representative == "random":
            places = (rng.random(len(members)) * members).astype(np.int64)
            chosen = leaders(order, species, members)[members.cumsum() - members + places]
            self.species.representatives = genomes.take(chosen, 0)
        if not shares.all():
            self.species.keep(shares > 0, self.generation)
        parents = np.stack((first, second)[: self._arity], 1)
        keep = leaders(order, species, elites)
        return Plan(parents, keep, reevaluate=self.reevaluate_elites, columns=columns)

    def survivors(self, kept: Population, candidates: Population, rng: Generator) -> Population:
        everyone = kept.join(candidates)
        threshold = self._threshold if self.speciation else np.inf
        species = self.species.assign(everyone.genomes, self.genome, threshold, self.generation)
        best = np.full(len(self.species.ids), -np.inf)
        np.maximum.at(best, species, everyone.score)
        self.species.note_best(best)
        if self.target_species is not None:
            factor = (1.0 + self.threshold_step) ** np.sign(len(best) - self.target_species)
            self.threshold_scale = min(max(self.threshold_scale * float(factor), 1e-3), 1e3)
        self.generation += 1
        self._children = candidates
        return everyone.with_columns(species=self.species.ids[species])

    def record(self, evaluated: Population) -> dict[str, float]:
        ever, alive = len(self.species.born), len(self.species.ids)
        formed = ever - self._counted[0]
        extinct, self._counted = self._counted[1] + formed - alive, (ever, alive)
        children = self._children
        crossed = children.parents[:, -1] >= 0
        hybrids, interspecies = (
            int(np.count_nonzero(crossed & children.columns.get(name, False))) * (self._arity == 2)
            for name in ("hybrid", "interspecies")
        )
        return {
            "species": alive,
            "species_formed": formed,
            "species_extinct": extinct,
            "hybrids": hybrids,
            "interspecies": interspecies,
        }

    def tables(self) -> dict[str, dict[str, Array]]:
        born, died = np.array(self.species.born), np.array(self.species.died)
        lifetime = np.where(died < 0, self.generation, died) - born
        extinct = (died >= 0).astype(int)
        ids = np.arange(len(born))
        return {"species": {"species": ids, "born": born, "lifetime": lifetime, "extinct": extinct}}

    def get_state(self) -> dict[str, Array]:
        return super().get_state() | self.species.to_arrays() | {"counted": np.array(self._counted)}

    def set_state(self, arrays: dict[str, Array]) -> None:
        super().set_state(arrays)
        self.species.restore(arrays)
        self._counted = tuple(arrays["counted"].tolist())

    @property
    def _threshold(self) -> float:
        return self.threshold * self.threshold_scale

    def _weights(self, score: Floats, species: Indices, members: Indices) -> Floats:
        """Each species' claim on the next generation."""
        if self.sharing == "score":  # above the worst, so that a shift changes nothing
            merit = np.maximum(score / 2 - score[score > -np.inf].min() / 2, 0.0)
            merit = np.ldexp(merit, -np.frexp(merit.max())[1])  # exactly, and so that sums fit
        else:
            ranks = tied_ranks(score)
            merit = 1.0 / ranks if self.sharing == "inverse_rank" else len(score) + 1.0 - ranks
        thriving = self.species.idle <= (self.stagnation if self._stagnates else np.inf)
        weights: Floats = np.bincount(species, merit) / members * thriving
        if weights.any():
            return weights
        return thriving.astype(float) if thriving.any() else np.ones(len(members))

    def _order(self, population: Population) -> Indices:
        if self.ranking == "fitness":
            return (-population.score).argsort(kind="stable")
        links = np.maximum(self.genome.complexity(population.genomes), 1)
        return pareto_order(population.score, 1.0 / links)


def _floor(values: Array) -> Indices:
    return (values + 1e-9).astype(np.int64)  # 0.7 × 10 is 7, though not in binary
