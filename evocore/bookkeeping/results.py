"""Checks a generation's results, and puts them into its rows."""

from typing import Any

import numpy as np

from evocore.errors import EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.population import Array, Floats, Indices, Population, as_numbers
from evocore.roles import Outcome


def store_results(
    parts: Experiment, batch: Population, outcome: Outcome, finite: Array, generation: int
) -> Indices:
    """Returns the rows that solved the task. `finite` marks the phenotypes whose numbers are.

    A row fails if one of those is not finite, or a result that the search uses.
    """
    count = len(batch)
    fitness = checked(outcome.fitness, (count,), "fitness")
    working, results = np.isfinite(fitness) & finite, {}
    if parts.task.behaviours:
        results["behaviour"] = checked(outcome.behaviour, batch.behaviour.shape, "behaviour")
    elif outcome.behaviour is not None and np.size(outcome.behaviour):
        raise UsageError("The behaviour would be dropped. Give its length as env.behaviours.")
    for name, width in parts.task.results.items():
        results[name] = checked(outcome.columns.get(name), (count, width), name)
    for name, values in results.items():
        is_finite = np.isfinite(values)
        if np.count_nonzero(is_finite) < values.size:
            values[~is_finite] = 0.0
            if name in parts.results_in_use:
                working &= is_finite.all(1)
    behaviour = results.pop("behaviour", batch.behaviour)
    if np.count_nonzero(working) < count:
        if not working.any():
            raise EvocoreError(
                f"Every fitness or behaviour of generation {generation} is NaN or infinite. "
                "Check the task, and whether the networks overflow."
            )
        fitness[~working], behaviour[~working] = -np.inf, 0.0
    batch.fitness, batch.behaviour = fitness, behaviour
    batch.columns = batch.columns | outcome.columns | results
    solving: Indices = (working & outcome.solved).nonzero()[0]
    return solving


def checked(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    """A copy of `values` as floats of this shape, or an error that names them."""
    array = as_numbers(values)
    if array is None:
        entries = enumerate(values) if isinstance(values, list | tuple | np.ndarray) else ()
        for index, entry in entries:
            numbers = as_numbers(entry)
            if numbers is None or numbers.size != np.prod(shape[1:]):
                needs = f"{shape[1]} numbers" if shape[1:] else "a number"
                raise UsageError(f"Entry {index} of the {name} is {entry!r:.60}, not {needs}.")
        raise UsageError(f"The {name} must be numbers of shape {shape}, not {values!r:.60}.")
    if array.shape != shape and (*array.shape, 1) != shape:
        raise UsageError(f"The {name} must have shape {shape}, a row a network, not {array.shape}.")
    return array.reshape(shape)
