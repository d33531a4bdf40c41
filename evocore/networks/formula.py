"""A plugin's activation, as a formula: the arithmetic that its function does, step by step.

A formula is plain data. So a champion file holds it, and loads and exports without the plugin.
"""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evocore.compiled.tracing import Traced
from evocore.networks.formula_kernels import OPERATIONS

MAX_STEPS = 200
MAX_POWER = 16
LARGEST = float(np.finfo(np.float32).max)


class Step(NamedTuple):
    """One operation on earlier values. Value 0 is the node's input, and step i gives value i + 1.

    A comparison gives 1 or 0. The operation `constant` has no operands, and gives `number`.
    """

    operation: str
    operands: tuple[int, ...] = ()
    number: float = 0.0


Formula: TypeAlias = tuple[Step, ...]
"""Its result is that of its last step."""

# numpy functions that are written in terms of `OPERATIONS`.
DERIVED: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "negative": lambda x: x * -1.0,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1.0 / x,
    "expm1": lambda x: np.exp(x) - 1.0,
    "log1p": lambda x: np.log(1.0 + x),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "sign": lambda x: (x > 0.0) - (x < 0.0),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "less": lambda a, b: np.greater(b, a),
    "less_equal": lambda a, b: np.greater_equal(b, a),
    "equal": lambda a, b: (a >= b) & (a <= b),
    "not_equal": lambda a, b: (a > b) | (a < b),
    "bitwise_and": np.minimum,
    "bitwise_or": np.maximum,
    "invert": lambda mask: 1.0 - mask,
}


def formula_of(function: Callable[[Any], Any]) -> Formula:
    """Calls a function of one number with a stand-in that notes what is done to it.

    Raises:
        ValueError: If it does what a formula cannot.
    """
    steps: list[Step] = []
    x = _Value(steps, 0)
    try:
        result = x.place_of(function(x))
    except Exception as error:
        known = ", ".join(sorted({*OPERATIONS, *DERIVED, "power"} - {"constant"}))
        raise ValueError(
            f"it raised {type(error).__name__}: {error}. Write it with operators, np.where in "
            f"place of if, and these from numpy: {known}"
        ) from error
    if result == 0:  # a formula needs a step
        result = x.place_of(x * 1.0)
    formula = tuple(steps[:result])
    check_formula(formula)
    return formula


def check_formula(formula: Formula) -> None:
    """Raises `ValueError` if a kernel could not safely run it."""
    if not 1 <= len(formula) <= MAX_STEPS:
        raise ValueError(f"a formula has {len(formula):,} steps, outside 1 to {MAX_STEPS}")
    for known, (operation, operands, number) in enumerate(formula):
        if OPERATIONS.get(operation) != len(operands):
            raise ValueError(f"there is no operation {operation!r} of {len(operands)} operands")
        if not all(0 <= operand <= known for operand in operands):
            raise ValueError(f"step {known} of a formula reads a value that is not yet computed")
        if not abs(number) <= LARGEST:
            raise ValueError(f"the constant {number} is not a finite float32")


class _Value(Traced):
    """Each operation on it adds a step, and gives another."""

    def __init__(self, steps: list[Step], place: int) -> None:
        self._steps, self._place = steps, place

    def place_of(self, value: Any) -> int:
        """The number of a value. A plain number becomes a step of its own."""
        if isinstance(value, _Value):
            return value._place
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{value!r:.40} is not a number")
        self._steps.append(Step("constant", (), float(value)))
        return len(self._steps)

    def apply(self, function: Any, operands: tuple[Any, ...]) -> Any:
        name = function.__name__
        if name == "power":
            return _power(*operands)
        if name in DERIVED:
            return DERIVED[name](*operands)
        if name not in OPERATIONS:
            raise TypeError(f"np.{name} is not supported")
        self._steps.append(Step(name, tuple(map(self.place_of, operands))))
        return _Value(self._steps, len(self._steps))


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, _Value) or exponent != int(exponent):
        return np.exp(exponent * np.log(base))
    if abs(exponent) > MAX_POWER:
        raise TypeError(f"a whole exponent must lie within ±{MAX_POWER}")
    product = math.prod([base] * abs(int(exponent)))
    return product if exponent >= 0 else 1.0 / product
