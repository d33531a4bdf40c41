"""Turns a formula on lanes straight into instructions.

numba would take a tenth of a second to compile each. A formula has no branch, so it is enough to
run it once, on values that write down what is done to them.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from evocore.compiled.block import LANES, as_bits, from_bits
from evocore.compiled.tracing import Traced
from evocore.compiled.vector_type import BITS, FLOATS, I32, MASK, VECTOR, define, operation_for


def define_formula(function: Any, formula: Callable[..., Any], result: Any = FLOATS) -> None:
    """Defines `function` on lanes of floats, in terms of those that are defined already."""

    def emit(builder: Any, *values: Any) -> Any:
        return formula(*(_Value(builder, FLOATS, value) for value in values)).value

    define(function, result, [FLOATS] * formula.__code__.co_argcount, emit)


class _Value(Traced):
    """Lanes in the function that `builder` is writing."""

    def __init__(self, builder: Any, kind: Any, value: Any) -> None:
        self.builder, self.kind, self.value = builder, kind, value

    def view(self, dtype: type) -> Any:
        """As `as_bits` and `from_bits` call it."""
        return self.apply(as_bits if dtype is np.uint32 else from_bits, (self,))

    def apply(self, function: Any, operands: tuple[Any, ...]) -> "_Value":
        kinds = (x.kind if isinstance(x, _Value) else numba.typeof(x) for x in operands)
        operation = operation_for(function, tuple(kinds))
        assert operation is not None, f"{function} is not defined for these lanes"
        values = map(self._cast, operands, operation.parameters)
        return _Value(self.builder, operation.result, operation.emit(self.builder, *values))

    def _cast(self, given: Any, kind: Any) -> Any:
        if not isinstance(given, _Value):
            return (ir.VectorType(I32, LANES) if kind == BITS else VECTOR)([given] * LANES)
        if (given.kind, kind) == (MASK, FLOATS):
            return self.builder.uitofp(given.value, VECTOR)
        return given.value
