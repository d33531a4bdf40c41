"""Imports a file or module that the user named."""

import contextlib
import hashlib
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from evocore.errors import SettingError, UsageError, suggest
from evocore.storage import files
from evocore.usercode.origin import distribution_of, is_users

_LOCK = threading.RLock()
_neighbours: dict[str, tuple[Path, bytes]] = {}  # the modules that named files have imported
_first_read: list[dict[Path, ModuleType]] = []


def load_module(name: str) -> ModuleType:
    """Imports `file.py`, a module or package in the current folder, or an installed one."""
    try:
        if name.endswith(".py"):
            return _load_file(Path(name).expanduser())
        if name not in sys.modules and Path(f"{name}.py").is_file():
            return _load_file(Path(f"{name}.py"))
        if Path(name.partition(".")[0]).is_dir():
            _make_importable(Path.cwd())  # `python -m` does that, and the console script does not
        return importlib.import_module(name)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"Cannot import {name}:\n{user_traceback(error)}") from None


def load_callable(value: object, key: str) -> Callable[..., Any]:
    """The function or class that the setting `key` holds, or names as `source:name`."""
    if callable(value):
        return value
    source, _, name = str(value).rpartition(":")
    if not source:
        raise SettingError(key, f"name it as file.py:name or module:name, not {value!r:.60}.")
    members = vars(load_module(source))
    offered: dict[str, Callable[..., Any]] = {k: v for k, v in members.items() if callable(v)}
    if name not in offered:
        raise SettingError(key, f"{source} has no {name}. {suggest(name, offered)}")
    return offered[name]


@contextlib.contextmanager
def files_as_first_read(modules: dict[Path, ModuleType]) -> Iterator[None]:
    """Keeps named files in `modules`, so that an edit does not reach a sweep's later jobs."""
    _first_read.append(modules)
    try:
        yield
    finally:
        _first_read.pop()


def user_traceback(error: BaseException) -> str:
    """The error with the frames of its traceback that are not evocore's or the importer's."""
    report = traceback.TracebackException.from_exception(error)
    folders = Path(__file__).parents[1], Path(importlib.__file__).parent
    ours = ("<frozen", *(f"{folder}{os.sep}" for folder in folders))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).rstrip()


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _load_file(path: Path) -> ModuleType:
    kept = _first_read[-1] if _first_read else {}
    if path.resolve() in kept:
        return kept[path.resolve()]
    source, path = files.read(path, "Python file"), path.resolve()
    # The name follows the content, so that an edited file is read again and shadows nothing.
    digest = hashlib.sha256(os.fsencode(path) + source).hexdigest()[:8]
    name = f"{path.stem.replace('.', '_')}_{digest}"
    with _LOCK:
        if any(_content(file) != content for file, content in _neighbours.values()):
            _forget(list(_neighbours))
        if name not in sys.modules:
            _execute(name, path, source)
        return kept.setdefault(path, sys.modules[name])


def _execute(name: str, path: Path, source: bytes) -> None:
    # Two folders may each have a helper.py, and a file must get the one beside it.
    _forget([other for other in _neighbours if _is_shadowed(other, path.parent)])
    known = set(sys.modules)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    _make_importable(path.parent)
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        sys.path.remove(str(path.parent))
        for new in sys.modules.keys() - known:
            file = getattr(sys.modules[new], "__dict__", {}).get("__file__")
            if file and is_users(new) and not distribution_of(new):
                _neighbours[new] = Path(file), _content(Path(file))
    cloudpickle.register_pickle_by_value(module)  # workers need not have the file


def _is_shadowed(name: str, folder: Path) -> bool:
    package = name.partition(".")[0]
    has_its_own = (folder / f"{package}.py").is_file() or (folder / package).is_dir()
    file = _neighbours[name][0]
    return has_its_own and file.parent != folder and not file.is_relative_to(folder / package)


def _forget(names: list[str]) -> None:
    """Has these modules read again when they are next imported."""
    for name in names:
        sys.modules.pop(name, None)
        del _neighbours[name]


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
