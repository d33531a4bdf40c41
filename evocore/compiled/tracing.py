"""Finds out what a function without branches does, by calling it with stand-ins for numbers."""

from typing import Any

import numpy as np


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for a number. Each operator and numpy function on it goes to `apply`."""

    def apply(self, function: Any, operands: tuple[Any, ...]) -> Any:
        """Notes one call of a numpy function, and returns a stand-in for its result."""
        raise NotImplementedError

    def __array_ufunc__(
        self, function: Any, method: str, *operands: Any, out: Any = None, **options: Any
    ) -> Any:
        # `out` comes from `x *= 2`, which gives a new value, as it does for a number.
        if method != "__call__" or options:
            raise TypeError(f"np.{function.__name__} takes only its operands here")
        return self.apply(function, operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        if options:
            raise TypeError(f"np.{function.__name__} takes no keywords here")
        return self.apply(function, operands)

    def __bool__(self) -> bool:
        raise TypeError("if, min and max cannot branch on the input")
