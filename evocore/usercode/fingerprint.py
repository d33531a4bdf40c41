"""Digests of the code and constants that an object can reach, as they stand in memory.

Comments, docstrings, line numbers, file names and anything that is not reached do not count. So a
script may change around its fitness function, and a file may move.
"""

import argparse
import contextlib
import functools
import hashlib
import inspect
import logging
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import attrs
import numpy as np

from evocore.usercode.bytecode import absolute, digest_of, read_code, unimported
from evocore.usercode.origin import is_users

SCALARS = (type(None), bool, int, float, complex, str, bytes)
# What these hold changes with use, and says nothing of the code.
STREAMS = (Iterator, logging.Logger, random.Random, np.random.Generator, np.random.RandomState)


class Entry(NamedTuple):
    """One function, class, module or constant. The label names it for the user."""

    label: str
    digest: str


class Fingerprint:
    """Walks from `roots`, into the functions and modules of each module that `follows` accepts.

    Attributes:
        entries: Everything that was reached, under a key that does not depend on its content.
        modules: The names of the modules that it was found in.
        wrappers: Library objects that wrap a function, such as numba's.
    """

    def __init__(
        self, roots: Mapping[str, object], follows: Callable[[str], bool] = is_users
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self.modules: set[str] = set()
        self.wrappers: list[Any] = []
        self._follows = follows
        self._names: Counter[str] = Counter()
        self._seen: dict[object, tuple[object, str]] = {}  # holding an object keeps its id unique
        self._pending: list[tuple[str, str, Callable[[], object]]] = []
        for label, value in roots.items():
            self._add(label, "", functools.partial(self._describe, value))
        for key, label, describe in self._pending:  # it grows on the way
            try:
                content = describe()
            except RecursionError:
                content = "nested too deeply"
            self.entries[key] = Entry(label, digest_of(key, content))

    def _add(self, name: str, place: str, describe: Callable[[], object]) -> str:
        self._names[name] += 1
        key = f"{name}#{self._names[name]}"  # two closures may have one name
        self._pending.append((key, f"{name} in {Path(place).name}" if place else name, describe))
        return key

    def _describe(self, value: Any) -> str:
        if type(value) in SCALARS:
            return hex(value) if type(value) is int else repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            if isinstance(value, FunctionType | ModuleType | type):
                text = self._refer_to(value)
            else:
                text = digest_of(type(value).__name__, self._content(value))
            self._seen[id(value)] = value, text
        return self._seen[id(value)][1]

    def _refer_to(self, value: FunctionType | ModuleType | type) -> str:
        """The user's own definition gets an entry. A library's is only named."""
        if isinstance(value, ModuleType):
            module, name, place = value.__name__, "the module", vars(value).get("__file__") or ""
            if not self._follows(module):
                return module
            describe = functools.partial(self._module, value)
        elif isinstance(value, FunctionType):
            module, name = value.__globals__.get("__name__", "__main__"), value.__qualname__
            if not self._follows(module):  # a library's decorator may wrap the user's function
                wrapped = getattr(value, "__wrapped__", None) or _enclosed(value)
                choices = dict(getattr(value, "registry", {}))  # those of `singledispatch`
                return digest_of(name, self._describe((wrapped, choices)))
            place, describe = value.__code__.co_filename, functools.partial(self._function, value)
        else:
            module, name = value.__module__, value.__qualname__
            if not is_users(module):
                return digest_of(
                    name, vars(value).get("_fields") if tuple in value.__bases__ else ()
                )
            place, describe = (
                getattr(sys.modules.get(module), "__file__", ""),
                functools.partial(self._class, value),
            )
        self.modules.add(module)
        return self._add(name, place, describe)

    def _function(self, function: FunctionType) -> object:
        code, uses, imports = read_code(function.__code__)
        namespace, enclosed = function.__globals__, _enclosed(function)
        place = function.__code__.co_filename
        found = [
            self._look_up(enclosed if chain[0] in enclosed else namespace, chain, place)
            for chain in uses
        ]
        if ("globals",) in uses or ("eval",) in uses:
            found += self._members(namespace)
        found += [unimported(name, set()) for name in absolute(imports, namespace)]
        # `super()` reads its class without naming it.
        own = (
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            enclosed.get("__class__"),
        )
        return code, found, self._describe(own)

    def _look_up(self, variables: dict[str, Any], chain: tuple[str, ...], place: str) -> str:
        """A variable. Of a module or a record of settings, only the field that is read."""
        name, *fields = chain
        if name not in variables or name.startswith("__"):
            return name
        value = variables[name]
        if isinstance(value, ModuleType) and fields and self._follows(value.__name__):
            self.modules.add(value.__name__)
            return self._look_up(vars(value), tuple(fields), place)
        while fields and (record := _as_record(value)) is not None and fields[0] in record:
            if type(value) is dict and hasattr(dict, fields[0]):
                break  # `table.items` may be a method, though there is such a key
            name, value = f"{name}.{fields[0]}", record[fields.pop(0)]
        if isinstance(value, FunctionType | ModuleType | type):
            return self._describe(value)
        variable = id(variables), name
        if variable not in self._seen:
            describe = functools.partial(self._describe, value)
            key = self._add(name, variables.get("__file__") or place, describe)
            self._seen[variable] = variables, key
        return self._seen[variable][1]

    def _members(self, namespace: dict[str, Any]) -> list[str]:
        names = sorted(name for name in namespace if not name.startswith("_"))
        return [self._look_up(namespace, (name,), "") for name in names]

    def _module(self, module: ModuleType) -> object:
        return self._members(vars(module))

    def _class(self, kind: type) -> object:
        members = {}
        for name, member in sorted(vars(kind).items()):
            if isinstance(member, FunctionType):
                # Python 3.14 keeps a class's annotations in a function.
                is_generated = member.__code__.co_filename.startswith("<attrs")
                if not (is_generated or name == "__annotate_func__"):
                    members[name] = member
            elif not (
                name.startswith("__") or name == "_abc_impl" or inspect.ismemberdescriptor(member)
            ):
                members[name] = member
        defaults = [field.default for field in attrs.fields(kind)] if attrs.has(kind) else []
        return self._describe((kind.__bases__, members, defaults))

    def _content(self, value: Any) -> object:
        kind, each = type(value), self._describe
        if isinstance(value, STREAMS) and not is_users(kind.__module__):
            return None
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype.hasobject:
                return each(value.tolist())
            mask = each(getattr(value, "mask", None))
            return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest(), mask
        if kind in (list, tuple):
            return [each(item) for item in value]
        if kind in (set, frozenset):
            return sorted(each(item) for item in value)
        if kind is dict:
            return [(each(key), each(item)) for key, item in list(value.items())]
        if isinstance(value, property):
            return each(value.fget), each(value.fset)
        if isinstance(value, functools.cached_property):
            return each(value.func)
        if inspect.ismethod(value):
            return each(value.__func__), each(value.__self__)
        try:
            parts = _parts(value)
            if hasattr(value, "__wrapped__"):
                self.wrappers.append(value)
        except Exception:  # a lock, an open file, a handle to a simulator
            parts = None
        return each(kind), each(parts)


def _parts(value: Any) -> object:
    """What makes up an object that is no plain container."""
    kind = type(value)
    if not is_users(kind.__module__):
        if hasattr(value, "__wrapped__"):
            return value.__wrapped__
        if hasattr(value, "__array__"):  # a DataFrame or a tensor
            return np.asarray(value)
        if kind.__module__.partition(".")[0] not in sys.stdlib_module_names:
            # The rest is mostly state. A spline's arrays are data, but a simulator's are not.
            names = inspect.signature(kind.__init__).parameters
            items = dict(value) if isinstance(value, Mapping) else None
            arguments = [getattr(value, n, getattr(value, f"_{n}", None)) for n in names]
            return items, arguments, None if hasattr(value, "reset") else _arrays_of(value)
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _arrays_of(value: Any, depth: int = 1) -> list[np.ndarray]:
    """Its own, and those of an object of the same module to which it delegates."""
    state = object.__getstate__(value)
    parts: Any = state if isinstance(state, tuple) else (state,)  # attributes, and slots
    members = {name: item for part in parts for name, item in (part or {}).items()}
    modules, arrays = {base.__module__ for base in type(value).__mro__[:-1]}, []
    for _, item in sorted(members.items()):
        if isinstance(item, np.ndarray):
            arrays.append(item)
        elif depth and type(item).__module__ in modules:
            arrays += _arrays_of(item, depth - 1)
    return arrays


def _as_record(value: Any) -> Mapping[str, Any] | None:
    """The fields of a dictionary, of parsed arguments, or of a dataclass or the like."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, argparse.Namespace | SimpleNamespace):
        return vars(value)
    kind = type(value)
    if attrs.has(kind):
        names = list(attrs.fields_dict(kind))
    else:
        names = getattr(kind, "__dataclass_fields__", None) or getattr(kind, "_fields", [])
    return {name: getattr(value, name, None) for name in names} or None


def _enclosed(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values
