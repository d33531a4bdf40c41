"""Every name of numba's that is outside its documented interface. A change fails at import."""

import importlib
from typing import Any

import numba

try:
    from numba.core.cgutils import get_item_pointer, get_or_insert_function, unpack_tuple
    from numba.core.compiler import CompileResult
    from numba.core.imputils import lower_constant
    from numba.core.typing.templates import (
        AbstractTemplate,
        AttributeTemplate,
        infer_getattr,
        infer_global,
        signature,
    )
    from numba.np import linalg

    CompileResult.entry_point, linalg.ensure_blas  # noqa: B018
except (ImportError, AttributeError) as error:
    raise ImportError(
        f"evocore relies on a part of numba that version {numba.__version__} has changed "
        f"({error}). Upgrade evocore, or install an earlier numba."
    ) from error

__all__ = [
    "AbstractTemplate",
    "AttributeTemplate",
    "entry_point",
    "get_item_pointer",
    "get_or_insert_function",
    "infer_getattr",
    "infer_global",
    "lower_constant",
    "signature",
    "unpack_tuple",
]


def entry_point(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    """The machine code of a function with one signature. Calling it skips numba's type checks."""
    if len(dispatcher.overloads) == 1:
        return next(iter(dispatcher.overloads.values())).entry_point
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))


def _take_scipy_for_granted() -> None:
    """numba imports scipy.linalg just to see that it is there, in a fifth of a short run's time."""
    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check


_take_scipy_for_granted()
