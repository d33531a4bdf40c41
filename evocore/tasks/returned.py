"""Reads what the user's function returned: a fitness or objectives, and maybe a behaviour."""

from typing import Any

import numpy as np

from evocore.compiled.block import Result
from evocore.population import Floats, as_numbers

FITNESS, SOLVED, STEPS, BEHAVIOUR = map(int, Result)  # numpy is slow to index with an enum


def blank_rows(count: int, length: int) -> Floats:
    """Rows of `Result` for `fill_rows`. A call counts as one step."""
    rows = np.empty((count, length))
    rows[:, SOLVED], rows[:, STEPS] = 0.0, 1.0
    return rows


def fill_rows(rows: Floats, result: Any, objectives: int, behaviours: int, *, batch: bool) -> None:
    """Writes what one call returned into its row, or with `batch` into one for each individual.

    Raises:
        ValueError: If that has another form. It says which is needed.
    """
    count, first_objective = len(rows) if batch else None, BEHAVIOUR + behaviours
    if behaviours:
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        behaviour = _table(result[1], count, behaviours) if is_pair else None
        if behaviour is None:
            raise ValueError(
                f"With env.behaviours={behaviours}, return (fitness, behaviour), where the "
                f"behaviour is {_form(count, behaviours)}."
            )
        result, rows[:, BEHAVIOUR:first_objective] = result[0], behaviour
    if batch and isinstance(result, tuple):  # an array for each objective
        result = as_numbers(result)
        result = None if result is None else result.T
    values = _table(result, count, objectives)
    if values is None:
        raise ValueError(_advice_on_fitness(count, objectives, behaviours))
    if objectives == 1:
        rows[:, FITNESS] = values[:, 0]
    else:
        rows[:, FITNESS], rows[:, first_objective:] = values.mean(1), values


def _table(values: Any, count: int | None, width: int) -> Floats | None:
    """The values as [individuals, width], if they fit. Those of one call alone may be nested."""
    is_plain = type(values) is np.ndarray and values.dtype == np.float64
    numbers = values if is_plain else as_numbers(values)
    if numbers is None:
        return None
    if count is None:
        fits = numbers.size == width
    else:
        fits = (count, width) in (numbers.shape, (*numbers.shape, 1))
    return numbers.reshape(-1, width) if fits else None


def _form(count: int | None, width: int) -> str:
    if count is None:
        return "one number" if width == 1 else f"{width} numbers"
    return f"an array of shape {(count,) if width == 1 else (count, width)}, a row an individual"


def _advice_on_fitness(count: int | None, objectives: int, behaviours: int) -> str:
    if objectives > 1:
        return f"With env.objectives={objectives}, it must return {_form(count, objectives)}."
    advice = f"The fitness must be {_form(count, 1)}."
    if behaviours:
        return advice
    return f"{advice} A second value would be dropped without env.behaviours or env.objectives."
