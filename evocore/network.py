"""The one form that every genome expresses: a batch of networks."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evocore.compiled.block import LANES
from evocore.compiled.forward import (
    ACTIVATIONS,
    CODES,
    NODES,
    RECURRENT,
    NetworkArrays,
    act,
    pack,
)
from evocore.population import Array, Indices

MAX_INPUTS = 100_000
MAX_OUTPUTS = 1_000
MAX_HIDDEN = 2_000
MAX_LINKS = 1_000_000


class Link(NamedTuple):
    """One link of a network, between node numbers."""

    source: int
    target: int
    weight: float
    delayed: bool = False


class Networks:
    """A batch of networks. `arrays` documents the node numbers and the order of evaluation."""

    def __init__(self, arrays: NetworkArrays) -> None:
        self.arrays = arrays

    def __len__(self) -> int:
        return len(self.arrays.hidden)

    @classmethod
    def single(
        cls, inputs: int, outputs: int, activations: Sequence[str], links: Sequence[Link]
    ) -> "Networks":
        """A batch of one. `activations` lists the outputs', then the hidden nodes'.

        Raises:
            ValueError: If a kernel could not safely run it.
        """
        _check(inputs, outputs, activations, links)
        source, target, weight, delayed = zip(*links, strict=True) if links else ((),) * 4
        return cls(
            NetworkArrays(
                inputs,
                outputs,
                np.array([len(activations) - outputs], np.int32),
                np.array([len(links)], np.int32),
                np.array([[ACTIVATIONS.index(name) for name in activations]], np.uint8),
                np.array([source], np.int32),
                np.array([target], np.int32),
                np.array([delayed], np.bool_),
                np.array([weight], np.float32),
            )
        )

    def take(self, rows: Indices | Sequence[int]) -> "Networks":
        """The networks in `rows`."""
        columns = (column.take(rows, 0) for column in self.arrays[2:])
        return Networks(NetworkArrays._make((*self.arrays[:2], *columns)))

    def activations(self, row: int = 0) -> list[str]:
        """One network's activations: the outputs', then the hidden nodes'."""
        count = self.arrays.outputs + self.arrays.hidden[row]
        return [ACTIVATIONS[code] for code in self.arrays.activation[row, :count]]

    def links(self, row: int = 0) -> list[Link]:
        """One network's links."""
        a = self.arrays
        columns = (
            c[row, : a.links[row]].tolist() for c in (a.source, a.target, a.weight, a.delayed)
        )
        return list(itertools.starmap(Link, zip(*columns, strict=True)))


class Runner:
    """Steps many episodes from Python at once. Episode i is driven by network `members[i]`."""

    def __init__(self, networks: Networks, members: Indices, scaling: Array) -> None:
        self._inputs, self._outputs = networks.arrays.inputs, networks.arrays.outputs
        if (
            scaling.shape != (self._outputs, 4)
            or ((members < 0) | (members >= len(networks))).any()
        ):
            raise ValueError("the members or the scaling do not fit these networks")
        self._scaling, self.size = scaling, len(members)
        self.blocks: list[tuple[Array, Array]] = []
        for first in range(0, len(members), LANES):
            lanes = members[first : first + LANES]
            repeats = first and (lanes == members[first - LANES : first][: len(lanes)]).all()
            stateless = repeats and not self.blocks[-1][0][RECURRENT]
            self.blocks.append(self.blocks[-1] if stateless else pack(networks.arrays, lanes))

    def __call__(self, inputs: Array) -> Array:
        """From [episodes, inputs] to scaled [episodes, outputs]."""
        if inputs.shape != (self.size, self._inputs):
            raise ValueError(f"expected shape {(self.size, self._inputs)}, got {inputs.shape}")
        outputs = np.empty((self.size, self._outputs), np.float32)
        flat_in, flat_out = np.array(inputs, np.float32, order="C").ravel(), outputs.ravel()
        take, give = LANES * self._inputs, LANES * self._outputs
        for i, (plan, work) in enumerate(self.blocks):
            given = flat_out[i * give : (i + 1) * give]
            act(plan, work, flat_in[i * take : (i + 1) * take], self._scaling, given)
        return outputs

    def reset(self) -> None:
        """Clears what recurrent networks remember."""
        for plan, work in self.blocks:
            bias = work[self._inputs].copy()
            work[: CODES * plan[NODES]] = 0.0
            work[self._inputs] = bias


def _check(inputs: int, outputs: int, activations: Sequence[str], links: Sequence[Link]) -> None:
    sizes = {
        "inputs": (inputs, 1, MAX_INPUTS),
        "outputs": (outputs, 1, MAX_OUTPUTS),
        "hidden nodes": (len(activations) - outputs, 0, MAX_HIDDEN),
        "links": (len(links), 0, MAX_LINKS),
    }
    for name, (size, low, high) in sizes.items():
        if not low <= size <= high:
            raise ValueError(f"it has {size:,} {name}, outside the limit of {low} to {high:,}")
    if unknown := set(activations) - set(ACTIVATIONS):
        raise ValueError(f"activation {min(unknown)!r} is unknown")
    first_hidden, nodes = inputs + 1 + outputs, inputs + 1 + len(activations)
    for source, target, weight, delayed in links:
        name = f"link {source} → {target}"
        if not (0 <= source < nodes and inputs < target < nodes):
            raise ValueError(f"{name} must end in an output or hidden node, and start at a node")
        ready = source <= inputs or (
            source >= first_hidden and not first_hidden <= target <= source
        )
        if not (delayed or ready):
            raise ValueError(f"{name} reads a node that is not yet computed, and is not delayed")
        if not abs(weight) <= float(np.finfo(np.float32).max):
            raise ValueError(f"{name} has weight {weight}, which is not a finite float32")
    if len({(link[0], link[1], link[3]) for link in links}) < len(links):
        raise ValueError("it lists a link twice")
