"""The decorators for compiled code. They import numba only when a kernel first runs."""

import functools
import hashlib
import importlib
import logging
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_HERE = Path(__file__).parent
_LOCK = threading.RLock()


def kernel(function: F) -> F:
    """Compiles `function` on first use, without the GIL, and caches it on disk.

    The cache is keyed on the sources of the function's package, of every package whose helpers
    its module imports, and of `evocore.compiled`, so an edit to any helper recompiles it.
    """
    return cast(F, Kernel(function))


def helper(function: F) -> F:
    """Marks a function that kernels inline. Called from Python, it runs as plain Python."""
    return cast(F, Helper(function))


class Kernel:
    """A function that numba compiles when it is first needed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def entry(self, *arguments: Any) -> Any:
        """The machine code of a kernel that has one signature. It skips numba's type checks."""
        if len(self.dispatcher.overloads) == 1:
            return next(iter(self.dispatcher.overloads.values())).entry_point
        return self.dispatcher.compile(tuple(map(_numba().typeof, arguments)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function,)

    @functools.cached_property
    def dispatcher(self) -> Any:
        """numba's own callable."""
        with _LOCK:
            return self._cached(_numba().njit(nogil=True, error_model="numpy")(self.function))

    @functools.cached_property
    def address(self) -> int:
        """The entry point of a task kernel, whose arguments are blocks and then its settings."""
        with _LOCK:
            types = _numba().types
            from numba.core.ccallback import CFunc

            from evocore.compiled.vector_type import ROWS

            blocks = (ROWS,) * (self.function.__code__.co_argcount - 1)
            signature = ((*blocks, types.CPointer(types.float32)), types.void)
            untyped: Any = CFunc
            self._callback = untyped(self.function, signature, {}, {"error_model": "numpy"})
            self._cached(self._callback).compile()
            return int(self._callback.address)

    @property
    def _numba_type_(self) -> Any:
        """Lets other compiled functions call this one."""
        return self.dispatcher._numba_type_

    def _cached(self, compiled: Any) -> Any:
        if not Path(self.function.__code__.co_filename).is_file():  # typed at a prompt
            return compiled
        try:
            compiled.enable_caching()
        except RuntimeError:  # nowhere to write, not even the user's cache folder
            return compiled
        # numba stamps a cache with the function's own file alone.
        compiled._cache._cache_file._source_stamp = _stamp(self.function)
        return compiled


class Helper(Kernel):
    """A function that exists only inside the kernels that call it."""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    @functools.cached_property
    def dispatcher(self) -> Any:
        """numba's own callable."""
        options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return _numba().njit(error_model="numpy", **options)(self.function)


@functools.cache
def _numba() -> Any:
    import numba
    from numba.core import event

    importlib.import_module("evocore.compiled.elementary")

    class Notice(event.Listener):
        given = False

        def on_start(self, event: Any) -> None:
            if not self.given:
                self.given = True
                logging.getLogger("evocore").info("Compiling kernels. Later runs skip this.")

        def on_end(self, event: Any) -> None:
            pass

    untyped: Any = event
    untyped.register("numba:run_pass", Notice())
    return numba


def _stamp(function: Callable[..., Any]) -> tuple[str, ...]:
    """Digests of the source trees that `function` can reach."""
    roots, seen, pending = {_HERE}, set(), [function]
    while pending:
        current = pending.pop()
        if current.__module__ in seen:
            continue
        seen.add(current.__module__)
        roots.add(_root(current))
        for value in list(current.__globals__.values()):
            members = list(vars(value).values()) if isinstance(value, type(sys)) else [value]
            pending += [member.function for member in members if type(member) in (Kernel, Helper)]
    return tuple(sorted(_digest(root) for root in roots))


def _root(function: Callable[..., Any]) -> Path:
    """The folder of the function's top-level package, or its file if it stands alone."""
    root = Path(function.__code__.co_filename)
    while root != _HERE and (root.parent / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def _digest(root: Path) -> str:
    files = sorted(root.rglob("*.py")) if root.is_dir() else [root] * root.is_file()
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
