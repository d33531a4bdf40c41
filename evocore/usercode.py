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


def user_traceback(error: BaseException) -> str:
    """The error with the frames of its traceback that are not evocore's or the importer's."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent) + "/", "<frozen", str(Path(importlib.__file__).parent))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).rstrip()


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _load_file(path: Path) -> ModuleType:
    source = files.read(path, "Python file")
    # The name follows the content, so that an edited file is read again and shadows nothing.
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(source).hexdigest()[:8]}"
    if name not in sys.modules:
        path = path.resolve()
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        _make_importable(path.parent)  # for the files beside it
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # workers need not have the file
    return sys.modules[name]
