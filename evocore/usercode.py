"""Imports a file or module that the user named."""

import hashlib
import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

import cloudpickle

from evocore import files
from evocore.errors import UsageError


def load_module(name: str) -> ModuleType:
    """Imports `file.py`, a module in the current folder, or an installed module."""
    local = Path(name if name.endswith(".py") else name.replace(".", "/") + ".py")
    try:
        if name.endswith(".py") or (name not in sys.modules and local.is_file()):
            return _load_file(local)
        return importlib.import_module(name)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"Cannot import {name}:\n{user_traceback(error)}") from None


def user_traceback(error: BaseException) -> str:
    """The error with the frames of its traceback that are not evocore's or the importer's."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent) + "/", "<frozen", str(Path(importlib.__file__).parent))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).rstrip()


def _load_file(path: Path) -> ModuleType:
    source = files.read(path, "Python file")
    # The name follows the content, so that an edited file is read again and shadows nothing.
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(source).hexdigest()[:8]}"
    if name not in sys.modules:
        path = path.resolve()
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for the files beside it
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # workers need not have the file
    return sys.modules[name]
