"""Runs a block of large layered networks, one or two lanes at a time.

A block of graphs gives each lane its own copy of every weight, which suits small networks. Here a
SIMD value holds `LANES` nodes of one layer instead. An individual's weights then stand once, stay
in the cache, and are not read for an episode that has ended.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.compiled.allocation import zero_rows
from evocore.compiled.block import LANES, Lanes, Rows, add_lanes, as_rows
from evocore.compiled.jit import helper, kernel
from evocore.networks.graph_kernels import TANH, activate, nan_unless_finite

# Columns of `DenseArrays.layers`: its nodes, their activation, its first row of values, and where
# its entries in `sources` start and end. A narrow layer also has the first and the end of the rows
# of values that hold those sources.
SIZE, ACTIVATION, VALUES, FIRST, END, FIRST_ROW, END_ROW = range(7)
NARROW = 12  # nodes. Up to here, a SIMD value holds sources of one node instead
# The work rows after the observation: who runs, NaN for who has failed, and a narrow layer's nodes.
RUNNING, POISON, NODES = range(3)


class DenseArrays(NamedTuple):
    """A batch of n networks of one shape. All but `weight` describes that shape.

    A lane keeps its values in `value_rows` rows: the inputs and the bias, then each layer from a
    new row. A recurrent network has as many again, for the step before.
    """

    inputs: int
    outputs: int
    weight: NDArray[np.float32]  # [n, weights]
    layers: NDArray[np.int64]  # [layers, 7] in the order of evaluation
    sources: NDArray[np.int64]  # where in the values each layer reads
    first_weight: NDArray[np.int64]  # for each source: that of its link to the layer's first node
    stride: NDArray[np.int64]  # and how far apart those to the further nodes lie
    value_rows: int
    recurrent: bool


@kernel
def pack(dense: DenseArrays, members: NDArray[np.int64]) -> tuple[Any, NDArray[np.float32]]:
    """Lays each individual's weights out in the order in which `forward` reads them."""
    layers, rows = dense.layers, 0
    for layer in layers:
        rows += _weight_rows(layer)
    starts, end = np.zeros(LANES + 1, np.int64), 0  # where each lane's weights are
    for lane, member in enumerate(members):
        if lane == 0 or member != members[lane - 1]:
            end += rows
        starts[lane] = end - rows
    weights = zero_rows(end)
    for lane, member in enumerate(members):
        if lane == 0 or member != members[lane - 1]:
            _lay_out(dense, dense.weight[member], weights[starts[lane] :])
    values = zero_rows(LANES * 2 * dense.value_rows)
    for lane in range(LANES):
        values[lane * 2 * dense.value_rows + dense.inputs // LANES, dense.inputs % LANES] = 1.0
    sizes = dense.inputs, dense.outputs, dense.value_rows, np.int64(dense.recurrent)
    plan = sizes, layers, dense.sources, starts, weights, values, np.zeros((LANES, 2), np.int64)
    return plan, zero_rows(dense.inputs + NODES + NARROW)


@helper
def _rows_for(nodes: int) -> int:
    return (nodes + LANES - 1) // LANES


@helper
def _weight_rows(layer: NDArray[np.int64]) -> int:
    if layer[SIZE] <= NARROW:
        return int(layer[SIZE] * (layer[END_ROW] - layer[FIRST_ROW]))
    return int(_rows_for(layer[SIZE]) * (layer[END] - layer[FIRST]))


@helper
def _lay_out(dense: DenseArrays, weight: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    row = 0
    for layer in dense.layers:
        size, sources = layer[SIZE], range(layer[FIRST], layer[END])
        if size <= NARROW:
            for node in range(size):
                for source in sources:
                    place = dense.sources[source] - layer[FIRST_ROW] * LANES
                    at = dense.first_weight[source] + node * dense.stride[source]
                    out[row + place // LANES, place % LANES] = weight[at]
                row += layer[END_ROW] - layer[FIRST_ROW]
            continue
        for part in range(_rows_for(size)):
            for source in sources:
                first, stride = dense.first_weight[source], dense.stride[source]
                for node in range(min(LANES, size - part * LANES)):
                    out[row, node] = weight[np.uint64(first + (part * LANES + node) * stride)]
                row += 1


@helper
def forward(plan: Any, work: Rows, action: Rows, running: Lanes) -> Lanes:
    """One step of the running lanes, a layer at a time, so that no lane waits for its own sums."""
    (inputs, outputs, value_rows, recurrent), layers, sources, starts, block, own, pairs = plan
    weights, values, span = as_rows(block), as_rows(own), 2 * value_rows  # the rows of a lane
    work[inputs + RUNNING], work[inputs + POISON] = running, 0.0
    count = _pair_up(work, inputs + RUNNING, starts, pairs)
    for pair in range(count):
        lane, twin = pairs[pair, 0], pairs[pair, 1]
        for node in range(inputs):
            values[lane * span, node], values[twin * span, node] = (
                work[node, lane],
                work[node, twin],
            )

    at = row = 0
    for layer in layers:
        size, row, code = layer[SIZE], layer[VALUES], layer[ACTIVATION]
        if size > NARROW:
            for pair in range(count):
                lane, twin = pairs[pair, 0], pairs[pair, 1]
                start = starts[lane] + at
                _add_up_wide(layer, sources, weights, start, values, lane * span, twin * span)
            for pair in range(count):
                for lane in range(pairs[pair, 0], pairs[pair, 1] + 1):
                    if np.any(_activate(code, values, lane * span + row, _rows_for(size)) != 0.0):
                        work[inputs + POISON, lane] = np.nan
        else:  # its activation takes a row for each node, and not one for each lane
            nodes = inputs + NODES
            for pair in range(count):
                lane, twin = pairs[pair, 0], pairs[pair, 1]
                for node in range(size):
                    work[nodes + node, lane], work[nodes + node, twin] = _add_up_narrow(
                        layer, node, weights, starts[lane] + at, values, lane * span, twin * span
                    )
            work[inputs + POISON] += _activate(code, work, nodes, size)
            for pair in range(count):
                lane, twin = pairs[pair, 0], pairs[pair, 1]
                for node in range(size):
                    values[lane * span + row, node] = work[nodes + node, lane]
                    values[twin * span + row, node] = work[nodes + node, twin]
        at += _weight_rows(layer)

    for pair in range(count):
        for lane in range(pairs[pair, 0], pairs[pair, 1] + 1):
            failed = work[inputs + POISON, lane] != 0.0
            for output in range(outputs):
                action[output, lane] = np.nan if failed else values[lane * span + row, output]
            for now in range(lane * span, lane * span + value_rows * recurrent):
                values[now + value_rows] = values[now]
    return action[0] != action[0]


@helper
def _pair_up(work: Rows, running: int, starts: NDArray[np.int64], pairs: NDArray[np.int64]) -> int:
    """Lists the lanes that are set in the row `running`, and returns the length of the list.

    Two lanes of one individual form a pair, and share each read of a weight. Any other lane is its
    own twin.
    """
    count = lane = 0
    while lane < LANES:
        twin = lane
        if work[running, lane]:
            if lane + 1 < LANES and work[running, lane + 1] and starts[lane + 1] == starts[lane]:
                twin = lane + 1
            pairs[count, 0], pairs[count, 1] = lane, twin
            count += 1
        lane = twin + 1
    return count


@helper
def _activate(code: int, rows: Rows, first: int, count: int) -> Lanes:
    """Applies an activation in place. Returns NaN where a row was not finite, and else 0."""
    poison = 0.0
    for row in range(first, first + count):
        total = rows[row]
        poison += nan_unless_finite(total)
        rows[row] = np.tanh(total) if code == TANH else activate(code, total)
    return poison


@helper
def _add_up_narrow(
    layer: NDArray[np.int64], node: int, weights: Rows, at: int, values: Rows, a: int, b: int
) -> tuple[Any, Any]:
    """One node's weighted sum, for the two lanes whose values start at rows a and b."""
    at += node * (layer[END_ROW] - layer[FIRST_ROW])
    sum_a = sum_b = 0.0
    for row in range(layer[FIRST_ROW], layer[END_ROW]):
        sum_a += weights[at] * values[a + row]
        sum_b += weights[at] * values[b + row]
        at += 1
    return add_lanes(sum_a), add_lanes(sum_b)


@helper
def _add_up_wide(
    layer: NDArray[np.int64],
    sources: NDArray[np.int64],
    weights: Rows,
    at: int,
    values: Rows,
    a: int,
    b: int,
) -> None:
    """Puts a layer's sums into its rows. Several go on at once, since each waits for its last."""
    own, count = range(np.uint64(layer[FIRST]), np.uint64(layer[END])), layer[END] - layer[FIRST]
    row, end_row = layer[VALUES], layer[VALUES] + _rows_for(layer[SIZE])
    while row + 1 < end_row:
        one = one_next = other = other_next = 0.0
        for source in own:
            x = values[a, sources[source]]
            one, one_next = one + weights[at] * x, one_next + weights[at + count] * x
            if a != b:
                y = values[b, sources[source]]
                other, other_next = other + weights[at] * y, other_next + weights[at + count] * y
            at += 1
        values[b + row], values[b + row + 1] = other, other_next
        values[a + row], values[a + row + 1] = one, one_next  # last, since b may be a
        at, row = at + count, row + 2
    if row < end_row:
        one = other = 0.0
        for source in own:
            one += weights[at] * values[a, sources[source]]
            other += weights[at] * values[b, sources[source]]
            at += 1
        values[a + row], values[b + row] = one, other
