"""The decorators for compiled code. They import numba only when a kernel first runs."""

import functools
import hashlib
import importlib
import logging
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from evocore.usercode.bytecode import digest_of
from evocore.usercode.fingerprint import Fingerprint
from evocore.usercode.origin import is_users

F = TypeVar("F", bound=Callable[..., Any])

_LOCK = threading.RLock()
_editable: weakref.WeakSet["Kernel"] = weakref.WeakSet()  # compiled from the user's code
_unpickled: dict[tuple[type, str, str], "Kernel"] = {}


def kernel(function: F) -> F:
    """Compiles `function` on first use, without the GIL, and caches it on disk.

    The cache is keyed on the code and constants that the function reaches, helpers included.
    """
    return cast(F, Kernel(function))


def helper(function: F) -> F:
    """Marks a function that kernels inline. Called from Python, it runs as plain Python."""
    return cast(F, Helper(function))


def function_of(value: Any) -> Any:
    """The plain function in a kernel or a helper. Anything else stays as it is."""
    return value.function if isinstance(value, Kernel) else value


def copy_with_globals(compiled: Any, **names: Any) -> Any:
    """A copy of a kernel in which these global names mean other kernels, helpers or constants."""
    function = compiled.function
    return Kernel(copy_of(function, function.__qualname__, function.__globals__ | names))


with_globals = functools.cache(copy_with_globals)
"""The same copy for the same names, so that a process loads it once."""


def is_disabled() -> bool:
    """Whether `NUMBA_DISABLE_JIT` has all kernels run as plain Python."""
    return bool(numba_with_lanes().config.DISABLE_JIT)


def notice_edits() -> None:
    """Has each kernel of the user's check, when it is next used, whether its code has changed."""
    with _LOCK:
        while _editable:
            _editable.pop().forget()


class Kernel:
    """A function that numba compiles when it is first needed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self.stamp = function, ""
        self._made: dict[str, Any] = {}  # from the version with that stamp
        self._callbacks: list[Any] = []  # an address is valid only while its callback lives

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (type(self), self.function, _stamp(_reach(self.function)))

    def entry(self, *arguments: Any) -> Any:
        """The machine code of a kernel that has one signature. It skips numba's type checks."""
        if is_disabled():
            return self
        if "_entry" not in vars(self):
            from evocore.compiled.numba_internals import entry_point

            self._entry = entry_point(self.dispatcher, arguments)
        return self._entry

    def forget(self) -> None:
        """Has the next use look at its code again. It compiles only if that has changed."""
        for name in ("dispatcher", "address", "_entry"):
            vars(self).pop(name, None)

    @functools.cached_property
    def dispatcher(self) -> Any:
        """numba's own callable."""
        if is_disabled():  # compiled code is silent about overflow and NaN too
            return np.errstate(all="ignore")(self.function)
        return self._up_to_date(self._dispatcher)

    @functools.cached_property
    def address(self) -> int:
        """That of the kernel as a `block.TASK_ENTRY`."""
        return int(self._up_to_date(self._callback).address)

    def _dispatcher(self) -> Any:
        checks = is_users(self.function.__module__)
        return self._cached(
            functools.partial(numba_with_lanes().njit, nogil=True, boundscheck=checks)
        )

    def _callback(self) -> Any:
        types = numba_with_lanes().types
        signature = types.int64(*[types.CPointer(types.float32)] * 5, types.CPointer(types.int64))
        self._callbacks.append(self._cached(functools.partial(numba_with_lanes().cfunc, signature)))
        return self._callbacks[-1]

    def _up_to_date(self, make: Callable[[], Any]) -> Any:
        """What `make` gives, once for each version of the code and constants that it reaches."""
        with _LOCK:
            reached = _reach(self.function)
            if any(map(is_users, reached.modules)):
                _editable.add(self)
            if (stamp := _stamp(reached)) != self.stamp:
                _recompile_users_numba_functions(reached)
                self.stamp, self._made = stamp, {}
        if make.__name__ not in self._made:
            self._made[make.__name__] = make()
        return self._made[make.__name__]

    def _cached(self, decorator: Callable[..., Any]) -> Any:
        """numba names its cache files after the function, so each version gets its own name."""
        name = f"{self.function.__qualname__}_{self.stamp}"
        version = copy_of(self.function, name, self.function.__globals__)
        if Path(version.__code__.co_filename).is_file():  # and not typed at a prompt
            try:
                return decorator(error_model="numpy", cache=True)(version)
            except RuntimeError as error:  # nowhere to write, not even the user's cache folder
                if "cannot cache" not in str(error):
                    raise
        return decorator(error_model="numpy")(version)


def _received(kind: type[Kernel], function: Callable[..., Any], stamp: str) -> Kernel:
    """A worker gets the user's kernels with every job, and compiles each version only once."""
    return _unpickled.setdefault((kind, function.__qualname__, stamp), kind(function))


class Helper(Kernel):
    """A function that exists only inside the kernels that call it."""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def _dispatcher(self) -> Any:
        checks = is_users(self.function.__module__)
        options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        compiler = numba_with_lanes().njit(error_model="numpy", boundscheck=checks, **options)
        return compiler(self.as_compiled())

    def as_compiled(self) -> FunctionType:
        """The function that numba gets."""
        function = self.function
        return copy_of(function, function.__qualname__, function.__globals__)


@functools.cache
def numba_with_lanes() -> Any:
    """Imports numba, and teaches it lanes and rows."""
    import numba
    from numba.core import event
    from numba.extending import typeof_impl

    importlib.import_module("evocore.compiled.elementary")
    importlib.import_module("evocore.compiled.rows_type")

    class Notice(event.Listener):
        given = False

        def on_start(self, event: Any) -> None:
            if not self.given:
                self.given = True
                logging.getLogger("evocore").info("Compiling kernels. Later runs skip this.")

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:run_pass", Notice())
    # This lets compiled functions call a kernel or a helper.
    typeof_impl.register(Kernel)(lambda called, _: numba.typeof(called.dispatcher))
    return numba


def copy_of(
    function: Any, name: str, namespace: dict[str, Any], closure: Any = None
) -> FunctionType:
    """The function under another name, and with other global variables."""
    copy = FunctionType(
        function.__code__, namespace, None, function.__defaults__, closure or function.__closure__
    )
    copy.__qualname__ = name
    if is_users(copy.__module__):  # loading from the cache imports it, maybe in another process
        copy.__module__ = __name__
    return copy


def _recompile_users_numba_functions(reached: Fingerprint) -> None:
    """Each keeps the constants that it was first compiled with."""
    for wrapper in reversed(reached.wrappers):
        if hasattr(wrapper, "recompile") and is_users(wrapper.__module__):
            wrapper.recompile()


def _reach(function: Callable[..., Any]) -> Fingerprint:
    return Fingerprint({"kernel": function}, _may_hold_kernels)


def _stamp(reached: Fingerprint) -> str:
    """A digest of all that numba would compile in."""
    users = sorted(filter(is_users, reached.modules))
    # The files count too, since no walk finds what `numba.extending` has registered in them.
    files = [getattr(sys.modules.get(name), "__file__", None) or "" for name in users]
    sources = [Path(file).read_bytes() for file in files if Path(file).is_file()]
    digests = [entry.digest for entry in reached.entries.values()]
    return digest_of(digests, users, sources, _lanes_version())


def _may_hold_kernels(module: str) -> bool:
    package = module.partition(".")[0]
    is_known = package in ("numba", "numpy", "scipy") or package in sys.stdlib_module_names
    return not is_known or is_users(module)


@functools.cache
def _lanes_version() -> str:
    """A digest of this package, which decides what each operation on lanes becomes."""
    sources = (file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
