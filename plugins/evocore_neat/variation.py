"""NEAT's crossover and mutation."""

from typing import Any, Literal

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    Experiment,
    Indices,
    Offspring,
    Population,
    Variation,
    derived,
    setting,
    state,
)
from evocore_neat import breeding
from evocore_neat.genes import GENE
from evocore_neat.genome import NeatGenome


def chance(default: float | None, doc: str) -> Any:
    """A probability, which a schedule may drive."""
    return setting(default, doc, 0, 1, changeable=True)


@attrs.define
class NeatVariation(Variation):
    """Crossover by historical markings, then mutation of weights and structure."""

    crossover: float = chance(0.8, "The chance that a child has two parents")
    average: float | None = chance(None, "That a crossover takes the mean of matching weights")
    crossover_only: float | None = chance(None, "That a child of two parents does not mutate")
    unmatched: Literal["first", "fitter", "random"] = setting(
        "first", "Whose unmatched genes a child gets"
    )
    stay_disabled: float | None = chance(
        None, "That a link disabled in either parent is so in the child. Null: as in the first"
    )
    enable: float = chance(0.01, "That each disabled link is enabled")
    mutate_weights: float = chance(1.0, "That a child's weights mutate at all")
    weight_rate: float = chance(0.8, "That each of those weights does")
    weight_step: float = setting(0.2, "The size of a weight's step", 0, 1e6, changeable=True)
    step_shape: Literal["normal", "uniform"] = setting("normal", "Its deviation, or its bound")
    replace_weight: float = chance(0.0, "That a mutating weight is drawn anew instead")
    mutate_activation: float = chance(0.0, "That each hidden node draws a new activation")
    add_node: float = chance(0.1, "That a child gains a node")
    add_link: float = chance(0.15, "That it gains a link")
    delete_node: float = chance(0.0, "That it loses a node")
    delete_link: float = chance(0.0, "That it loses a link")
    recurrent_share: float = chance(0.3, "That a new link is delayed, with genome.recurrent")
    generation: int = state(int)
    _genome: NeatGenome = derived()

    @property
    def arity(self) -> int:
        return 2

    def setup(self, experiment: Experiment) -> None:
        genome = experiment.genome.innermost()
        if not isinstance(genome, NeatGenome):
            raise experiment.mismatch("variation", "genome", "it needs genes. Use genome=neat.")
        self._genome = genome

    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        self.generation += 1
        parents = parents.astype(np.int64, order="C")
        parents[rng.random(len(parents)) >= self.crossover, 1] = -1
        if self.unmatched == "fitter":
            score = population.score[parents]
            swap = (parents[:, 1] >= 0) & (score[:, 1] > score[:, 0])
            parents[swap] = parents[swap, ::-1]
        rules = self._rules()
        genomes = np.ascontiguousarray(population.genomes)
        width = breeding.room_needed(genomes, parents, rules.mix_unmatched)
        children = np.zeros((len(parents), width), GENE)
        arguments = genomes, parents, children, rules, rng
        breeding.breed.entry(*arguments)(*arguments)  # type: ignore[attr-defined]
        return Offspring(children, parents)

    def _rules(self) -> breeding.Rules:
        genome = self._genome
        return breeding.Rules(
            inputs=genome.inputs,
            fixed=genome.fixed,
            generation=self.generation,
            activations=genome.hidden_codes,
            initial_weight=genome.new_weight,
            max_weight=genome.max_weight,
            average=self.average or 0.0,
            crossover_only=self.crossover_only or 0.0,
            mix_unmatched=self.unmatched == "random",
            stay_disabled=-1.0 if self.stay_disabled is None else self.stay_disabled,
            enable=self.enable,
            mutate_weights=self.mutate_weights,
            weight_rate=self.weight_rate,
            weight_step=self.weight_step,
            uniform_step=self.step_shape == "uniform",
            replace_weight=self.replace_weight,
            mutate_activation=self.mutate_activation,
            delete_link=self.delete_link,
            delete_node=self.delete_node,
            add_node=self.add_node,
            add_link=self.add_link,
            recurrent_share=self.recurrent_share if genome.recurrent else 0.0,
            synchronous=genome.is_synchronous,
        )
