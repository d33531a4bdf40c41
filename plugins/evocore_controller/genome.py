"""The policy: linear, or with one hidden layer where the inputs are few."""

import math

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    MAX_HIDDEN,
    Array,
    Experiment,
    Floats,
    Genome,
    Indices,
    Phenotypes,
    derived,
    setting,
)
from evocore_fixed import FixedGenome
from evocore_fixed.normaliser import Normaliser

FEW_INPUTS, HIDDEN = 6, 12  # a linear function of so few inputs can do too little
OUTPUT_GAIN = 2.0  # hidden nodes vary less than normalised inputs, so their weights step further
BIAS_GAIN = 0.5  # a large constant output tends to freeze a body in one pose


@attrs.define
class ControllerGenome(Genome):
    """The weights, on raw inputs, of a linear policy or of one with a layer of tanh nodes."""

    hidden: int | None = setting(
        None, "Hidden nodes. Default: 12 for up to 6 inputs, and else none", 0, MAX_HIDDEN
    )
    _fixed: FixedGenome = derived()
    _inputs: int = derived()
    _hidden: int = derived()
    _outputs: int = derived()

    def setup(self, experiment: Experiment) -> None:
        self._inputs, self._outputs = experiment.task.observation.size, experiment.task.action.size
        if self._inputs == 0:
            raise experiment.mismatch(
                "genome", "env", "the task has no observations to act on. Use algo=cma_es."
            )
        default = HIDDEN if self._inputs <= FEW_INPUTS else 0
        self._hidden = default if self.hidden is None else self.hidden
        self._fixed = FixedGenome(
            hidden=[self._hidden] if self._hidden else [],
            recurrent=False,
            bias=True,
            output_activation="identity",  # the action space clips it
        )
        self._fixed.setup(experiment)

    def create(self, count: int, rng: Generator) -> Array:
        return self._fixed.create(count, rng)

    def around(self, network: Phenotypes, count: int, rng: Generator) -> Array:
        return self._fixed.around(network, count, rng)

    def express(self, genomes: Array) -> Phenotypes:
        return self._fixed.express(genomes)

    def distance(self, a: Array, a_rows: Indices, b: Array, b_rows: Indices) -> Floats:
        return self._fixed.distance(a, a_rows, b, b_rows)

    @property
    def is_linear(self) -> bool:
        """Whether it has no hidden nodes."""
        return self._hidden == 0

    def idle(self, normaliser: Normaliser, rng: Generator) -> Floats:
        """A genome whose outputs are 0. Its hidden nodes, if any, are random features."""
        point = np.zeros_like(self.create(1, rng))
        if self._hidden:
            weights, _, bias = self._parts(point)
            weights[:], bias[:] = rng.normal(size=weights.shape), rng.normal(size=bias.shape)
        genome: Floats = self.on_raw_inputs(point, normaliser)[0]
        return genome

    def on_raw_inputs(self, points: Floats, normaliser: Normaliser) -> Floats:
        """A linear map from the search's coordinates to weights, both [n, size].

        With a deviation of 1 in each coordinate, a node's sum has a deviation of about 1.
        """
        genomes = points / math.sqrt(self._inputs + 1)
        weights, output_weights, bias = self._parts(genomes)
        output_weights *= OUTPUT_GAIN
        genomes[:, -self._outputs :] *= BIAS_GAIN
        normaliser.fold_into(weights, bias)
        return genomes

    def carry_over(self, genome: Floats, before: Normaliser, after: Normaliser) -> Floats:
        """The genome that keeps its weights on normalised inputs as the normaliser changes.

        No raw weight grows, though: a policy that steadies its inputs would then overreact to them.
        """
        carried = genome[None].copy()
        weights, _, bias = self._parts(carried)
        bias += (weights * before.mean).sum(2)
        weights *= np.minimum(before.deviation, after.deviation)
        after.fold_into(weights, bias)
        result: Floats = carried[0]
        return result

    def _parts(self, genomes: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the weights from the inputs, those from the hidden nodes, and the first bias."""
        nodes = self._hidden or self._outputs
        first = nodes * self._inputs
        second = first + self._hidden * self._outputs
        weights = genomes[:, :first].reshape(len(genomes), nodes, self._inputs)
        return weights, genomes[:, first:second], genomes[:, second : second + nodes]
