"""Runs a block of networks, one in each lane.

`pack` merges the lanes' links into one list, with weight zero where a lane lacks a link. A node
adds its inputs in the order of their numbers, so those zeros change nothing and a network gives
the same bits in any block.
"""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from evocore.compiled.allocation import zero_rows
from evocore.compiled.block import Lanes, Rows, as_rows
from evocore.compiled.jit import helper, kernel
from evocore.networks.formula_kernels import Program, follow

Activation = Literal[
    "identity",
    "tanh",
    "sigmoid",
    "steep_sigmoid",
    "steep_tanh",
    "relu",
    "sin",
    "gauss",
    "abs",
    "step",
    "clamped",
]
ACTIVATIONS: tuple[str, ...] = get_args(Activation)
IDENTITY, TANH, SIGMOID, STEEP_SIGMOID, STEEP_TANH, RELU, SIN, GAUSS, ABS, STEP = range(10)
CLAMPED, FIRST_FORMULA = 10, 11
MAX_FORMULAS = 20  # so that each activation has a bit of an int32

# A plan is these four numbers, then for each node in evaluation order: its row, a bit for each
# activation that its lanes use, its number of links, and their source rows.
INPUTS, OUTPUTS, NODES, RECURRENT, FIRST_NODE = range(5)
# The work rows are three bands of one row a node, then one row of weights a link.
CURRENT, PREVIOUS, CODES, WEIGHTS = range(4)


class NetworkArrays(NamedTuple):
    """A batch of n networks, padded to its largest.

    Nodes are numbered: the inputs, the bias (always 1), the outputs, then the hidden nodes. Each
    step evaluates the hidden nodes in order, then the outputs. A delayed link reads its source's
    value of the step before; any other reads an input, the bias or an earlier hidden node.
    """

    inputs: int
    outputs: int
    hidden: NDArray[np.int32]  # [n] hidden nodes
    links: NDArray[np.int32]  # [n] links
    activation: NDArray[np.uint8]  # [n, outputs + hidden] indices into ACTIVATIONS
    source: NDArray[np.int32]  # [n, links]
    target: NDArray[np.int32]  # [n, links]
    delayed: NDArray[np.bool_]  # [n, links]
    weight: NDArray[np.float32]  # [n, links]


class FormulaArrays(NamedTuple):
    """`NetworkArrays` whose activations from `FIRST_FORMULA` up are the formulas of `program`."""

    inputs: int
    outputs: int
    hidden: NDArray[np.int32]
    links: NDArray[np.int32]
    activation: NDArray[np.uint8]
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    delayed: NDArray[np.bool_]
    weight: NDArray[np.float32]
    program: Program


@kernel
def pack(
    networks: NetworkArrays, members: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The plan and work rows of a block whose lane i runs network `members[i]`."""
    first = networks.inputs + 1
    hidden = 0
    for member in members:
        hidden = max(hidden, networks.hidden[member])
    computed = networks.outputs + hidden
    nodes = first + computed

    weight_row = np.zeros((computed, 2 * nodes), np.int32)  # [target, source row]; 0 is no link
    used = np.zeros(computed, np.int32)
    links, recurrent = 0, False
    for lane, member in enumerate(members):
        if lane and member == members[lane - 1]:  # a further episode of the same network
            continue
        for node in range(networks.outputs + networks.hidden[member]):
            used[node] |= 1 << networks.activation[member, node]
        for link in range(networks.links[member]):
            cell = _cell(networks, member, link, nodes)
            links += 1 - weight_row[cell]
            weight_row[cell] = 1
            recurrent |= networks.delayed[member, link]

    plan = np.empty(FIRST_NODE + 3 * computed + links, np.int32)
    plan[INPUTS], plan[OUTPUTS] = networks.inputs, networks.outputs
    plan[NODES], plan[RECURRENT] = nodes, recurrent
    at, row = FIRST_NODE, WEIGHTS * nodes
    for turn in range(computed):
        node = (turn + networks.outputs) % computed  # hidden nodes first
        count = 0
        for source in range(2 * nodes):
            if weight_row[node, source]:
                plan[at + 3 + count] = source
                weight_row[node, source] = row + count
                count += 1
        plan[at], plan[at + 1], plan[at + 2] = first + node, used[node], count
        at, row = at + 3 + count, row + count

    work = zero_rows(row)
    rows = as_rows(work)
    for lane, member in enumerate(members):
        rows[networks.inputs, lane] = 1.0
        for node in range(networks.outputs + networks.hidden[member]):
            rows[CODES * nodes + first + node, lane] = networks.activation[member, node]
        for link in range(networks.links[member]):
            row = weight_row[_cell(networks, member, link, nodes)]
            rows[row, lane] = networks.weight[member, link]
    return plan, work


@helper
def _cell(networks: NetworkArrays, member: int, link: int, nodes: int) -> tuple[Any, Any]:
    """A link's target among the computed nodes, and its source row. Unsigned indices are faster."""
    target = networks.target[member, link] - networks.inputs - 1
    source = networks.source[member, link] + nodes * networks.delayed[member, link]
    return np.uint64(target), np.uint64(source)


@helper
def activate(code: int, x: Lanes) -> Lanes:
    """Applies `ACTIVATIONS[code]`."""
    if code == IDENTITY:
        return x
    if code <= STEEP_TANH:  # all four are a stretched tanh; Stanley's steep ones have slope 4.9
        y = np.tanh(x * (1.0 if code == TANH else 0.5 if code == SIGMOID else 2.45))
        return 0.5 + 0.5 * y if SIGMOID <= code <= STEEP_SIGMOID else y
    if code == RELU:
        return np.maximum(x, 0.0)
    if code == SIN:
        return np.sin(x)
    if code == GAUSS:
        return np.exp(-x * x)
    if code == ABS:
        return np.abs(x)
    if code == STEP:
        return np.where(x > 0.0, 1.0, 0.0)
    return np.clip(x, -1.0, 1.0)


@helper
def nan_unless_finite(x: Lanes) -> Lanes:
    """0 for a finite x. It subtracts, since the units that multiply are the busy ones."""
    return x - x


@helper
def forward(
    plan: NDArray[np.int32], work: Rows, action: Rows, running: Lanes, formulas: Any = None
) -> Lanes:
    """One step, from the observation in the first work rows to `action`.

    Returns the mask of lanes that failed: those with a node that is not finite. Their actions are
    NaN, whether or not the node leads to an output. Without `formulas`, their code is not compiled.
    """
    inputs, nodes = plan[INPUTS], plan[NODES]
    poison = nan_unless_finite(work[0])
    for node in range(1, inputs):
        poison += nan_unless_finite(work[node])
    at, weights = np.int64(FIRST_NODE), WEIGHTS * nodes
    node, value = inputs, work[inputs]
    while at < len(plan):
        latest, node, used = node, plan[np.uint64(at)], plan[np.uint64(at + 1)]
        at, end, total = at + 3, at + 3 + plan[np.uint64(at + 2)], 0.0
        while at < end - 1:
            total += work[weights] * work[plan[np.uint64(at)]]
            at, weights = at + 1, weights + 1
        if at < end:
            # Often the node just computed, whose value would take long to come back from memory.
            source = plan[np.uint64(at)]
            total += work[weights] * (value if source == latest else work[source])
            at, weights = at + 1, weights + 1
        if used == 1 << TANH:
            value = np.tanh(total)
        else:
            value, code = total, TANH
            while used >> code:
                if used >> code & 1:
                    chosen = work[CODES * nodes + node] == code
                    result = activate(code, total)
                    if formulas is not None:  # noqa: SIM102, since numba prunes only such a test
                        if code >= FIRST_FORMULA:
                            program, values = formulas
                            result = follow(program, code - FIRST_FORMULA, values, total)
                            poison += np.where(chosen, nan_unless_finite(result), 0.0)
                    value = np.where(chosen, result, value)
                code += 1
        work[node] = value
        poison += nan_unless_finite(total)
    for output in range(plan[OUTPUTS]):
        action[output] = work[inputs + 1 + output] + poison
    if plan[RECURRENT]:
        for node in range(nodes):
            work[PREVIOUS * nodes + node] = work[node]
    return poison != 0.0


@kernel
def pack_with_formulas(
    networks: FormulaArrays, members: NDArray[np.int64]
) -> tuple[Any, NDArray[np.float32]]:
    """As `pack`. The plan also holds the formulas, and rows for their values."""
    plan, work = pack(NetworkArrays(*networks[:9]), members)
    return (plan, networks.program, zero_rows(1 + len(networks.program.steps))), work


@helper
def forward_with_formulas(plan: Any, work: Rows, action: Rows, running: Lanes) -> Lanes:
    """As `forward`, for a plan from `pack_with_formulas`."""
    return forward(plan[0], work, action, running, (plan[1], as_rows(plan[2])))


@kernel
def inspect(networks: NetworkArrays, activations: int, finite: NDArray[np.bool_]) -> int:
    """The first network that `pack` could not run safely, or -1. It also fills in `finite`."""
    first, first_hidden = networks.inputs + 1, networks.inputs + 1 + networks.outputs
    slots = 4
    while slots < 2 * networks.source.shape[1]:
        slots *= 2
    # A hash table of one network's links. An entry of an earlier network counts as free.
    owner, listed = np.full(slots, -1, np.int64), np.empty(slots, np.int64)
    for row in range(len(finite)):
        computed, links = networks.outputs + networks.hidden[row], networks.links[row]
        if not networks.outputs <= computed <= networks.activation.shape[1]:
            return row
        if not 0 <= links <= networks.source.shape[1]:
            return row
        for node in range(computed):
            if not 0 <= networks.activation[row, node] < activations:
                return row
        nodes, poison = first + computed, np.float32(0.0)
        for link in range(links):
            source, target = networks.source[row, link], networks.target[row, link]
            delayed = networks.delayed[row, link]
            ready = (source < first) | (
                (source >= first_hidden) & ((target < first_hidden) | (target > source))
            )
            inside = (source >= 0) & (source < nodes) & (target >= first) & (target < nodes)
            if not (inside & (delayed | ready)):
                return row
            key = (2 * np.int64(target) + delayed) * nodes + source
            slot = (key * 0x9E3779B1 >> 12) & (slots - 1)
            while owner[slot] == row:
                if listed[slot] == key:
                    return row
                slot = (slot + 1) & (slots - 1)
            owner[slot], listed[slot] = row, key
            poison += np.float32(0.0) * networks.weight[row, link]
        finite[row] = poison == 0.0
    return -1
