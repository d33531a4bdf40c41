"""Words a mistake in a task's kernels: the user's file and line, the cause, and the fix."""

import linecache
import re
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from evocore.errors import UsageError, suggest

SUPPORTED = (
    "abs arccos arcsin arctan arctan2 ceil clip copysign cos degrees exp floor hypot isnan log "
    "log1p logical_and logical_not logical_or maximum minimum mod power radians rint sign sin sqrt "
    "square tan tanh trunc where any all"
)
_NOT_THE_TASKS = (Path(__file__).parent, Path(np.__file__).parent)


class NotCompiled(Exception):
    """A refusal while numba is at work, which would reword a `UsageError`."""


def place_of(file: str, line: int) -> str:
    """The file and the line's number, with its text below if that is known."""
    text = linecache.getline(file, line).strip()
    return f"{file}, line {line}:" + (f"\n    {text}" if text else "")


def contract_of(function: Any, rule: str) -> str:
    """Where a function is defined, and then its name and the rule that it must follow."""
    code = function.__code__
    return f"{place_of(code.co_filename, code.co_firstlineno)}\n{code.co_name} {rule}"


def from_python(error: Exception, contract: str) -> UsageError:
    """For an error that a kernel raised as plain Python. `contract` says what it should return."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_the_tasks(f.filename)]
    if not frames:
        return UsageError(f"{contract} ({error})")
    cause = str(error).rstrip(".") + "."
    if isinstance(error, AttributeError) and hasattr(error.obj, "_fields"):
        cause = f"there is no setting '{error.name}'. {suggest(error.name, error.obj._fields)}"
    elif isinstance(error, AttributeError) and error.obj is not None and " mean " not in cause:
        cause += " " + suggest(error.name, (name for name in dir(error.obj) if name[0] != "_"))
    elif isinstance(error, IndexError) and cause.startswith("arrays used as indices"):
        cause = "to give each lane its own entry, use evocore.compiled.lookup(table, index)."
    place = place_of(frames[-1].filename, frames[-1].lineno or 0)
    return UsageError(f"{place}\n{type(error).__name__}: {cause}")


def from_numba(error: Exception, contract: str) -> UsageError:
    """For a kernel that runs as plain Python, but does not compile."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    # numba reports the innermost place first.
    places = re.findall(r'File "(.+?)", line (\d+)', text) + re.findall(
        r" at (.+?) \((\d+)\)", text
    )
    file, line = next((place for place in places if _is_the_tasks(place[0])), (None, "0"))
    causes = (row.strip() for row in text.splitlines())
    cause = next((row for row in causes if row and not row.startswith("Failed in")), text)
    if file is None:
        return UsageError(f"{contract} ({cause})")
    name = re.search(
        r"(?:ufunc|function|unsupported NumPy function) '?(?:numpy\.)?(\w+)'?[> ]", cause
    )
    if name and hasattr(np, name[1]):
        cause = (
            f"np.{name[1]} cannot be compiled with these arguments. Keep several values in a "
            f"tuple. On lanes, numpy offers: {SUPPORTED.replace(' ', ', ')}."
        )
    else:
        cause = (
            f"This cannot be compiled: {cause}\nCompiled code has numbers, lanes, tuples, constant "
            "arrays and plain functions. env.numpy=true runs anything, slowly."
        )
    return UsageError(f"{place_of(file, int(line))}\n{cause}")


def _is_the_tasks(file: str) -> bool:
    path = Path(file).resolve()
    return "numba" not in path.parts and not any(map(path.is_relative_to, _NOT_THE_TASKS))
