"""Normal numbers in bulk. On a cheap task, drawing them is much of a generation's work."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evocore.compiled.block import BEHAVIOUR, KEY_HIGH, KEY_LOW, LANES, as_rows
from evocore.compiled.jit import kernel
from evocore.compiled.randomness import normal_radius, uniform


def standard_normal(rows: int, columns: int, rng: Generator) -> NDArray[np.float32]:
    """As `rng.standard_normal((rows, columns), np.float32)`, several times as fast."""
    numbers = np.empty((2 * -(-rows * columns // (2 * LANES)), LANES), np.float32)
    streams = np.zeros((BEHAVIOUR, LANES), np.float32)  # the rows that `uniform` reads
    keys = rng.bit_generator.random_raw(LANES).reshape(2, -1)
    streams[KEY_LOW : KEY_HIGH + 1].view(np.uint64)[:] = keys
    _fill(numbers, streams)
    return numbers.ravel()[: rows * columns].reshape(rows, columns)


@kernel
def _fill(numbers: NDArray[np.float32], streams: NDArray[np.float32]) -> None:
    """Box and Muller's method, with a stream for each lane."""
    out, stream = as_rows(numbers), as_rows(streams)
    for row in range(len(numbers)):
        out[row] = uniform(stream)
    for row in range(0, len(numbers), 2):
        radius, angle = normal_radius(out[row]), 2.0 * np.pi * out[row + 1]
        out[row], out[row + 1] = radius * np.cos(angle), radius * np.sin(angle)
