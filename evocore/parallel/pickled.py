"""A task on its way to a worker, which must run the very code that this process holds."""

import functools
import hashlib
import io
import marshal
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import attrs
import cloudpickle

from evocore.errors import EvocoreError
from evocore.usercode.origin import is_users
from evocore.usercode.version import (
    Version,
    before_running,
    differences,
    fingerprint_of,
    version_of,
)

_LOCK = threading.Lock()  # cloudpickle's list of modules to copy is global


class CannotLoadError(EvocoreError):
    """A worker cannot get the code that its parent holds."""


@attrs.frozen(eq=False)
class PickledTask:
    """A pickled task. A worker imports the user's modules, as usual, if it finds the same there.

    Attributes:
        token: Tells it from others.
        by_name: The pickle that refers to the user's modules.
        by_value: The pickle that carries them, if it can be made.
        version: The user's code as this process has it, if `by_name` refers to any.
        drift: What the user's code has done to its own variables here, which is no edit.
        warm_up: Runs in a worker before the task, outside any time limit.
    """

    token: str
    by_name: bytes
    by_value: bytes | None
    version: Version | None
    drift: dict[str, str | None]
    warm_up: Callable[[], object]

    @classmethod
    def of(
        cls,
        task: Callable[..., Any],
        components: Sequence[Any] = (),
        warm_up: Callable[[], object] = int,
    ) -> "PickledTask":
        """Pickles `task`. `components` are those within it that may hold the user's code."""
        content = task, components
        names = {name for part in components for name in fingerprint_of(part).modules}
        with _LOCK:
            by_name = _pickle(content)
            names -= {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            modules = [sys.modules[name] for name in names if name in sys.modules]
            by_value = _pickle_with(modules, content) if modules else None
        version = _version(components) if modules else None
        token = hashlib.sha256(by_name + repr(version).encode()).hexdigest()
        return cls(token, by_name, by_value, version, dict(before_running), warm_up)

    def open(self) -> Any:
        """The task, in a worker."""
        before_running.update(self.drift)
        try:
            task, components = pickle.loads(self.by_name)
            changed = self.version and differences(self.version, _version(components))
            if not changed:
                return task
            problem = f"it finds another version of {changed}. Make that the same in every process"
        except Exception as error:
            problem = f"{type(error).__name__}: {error}. Install what it imports there"
        if self.by_value is not None:
            try:
                return pickle.loads(self.by_value)[0]
            except Exception as error:
                problem = f"{type(error).__name__}: {error}. Install what it imports there"
        raise CannotLoadError(f"A worker cannot load the task: {problem}, or use workers=1.")


def _version(components: Sequence[Any]) -> Version:
    return {k: v for part in components for k, v in version_of(fingerprint_of(part)).items()}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file names that tracebacks show
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _MEMOISED) and is_users(value.__module__):  # or it goes by name
            return _memoised, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


_MEMOISED: Any = type(functools.cache(int))


def _memoised(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _pickle(content: object) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(content)
    return buffer.getvalue()


def _pickle_with(modules: list[Any], content: object) -> bytes | None:
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return _pickle(content)
    except Exception:  # each library refuses in its own way
        return None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
