"""A task's kernel as something that the rollout can call by address: compiled, or on numpy."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from evocore.compiled import mistakes
from evocore.compiled.actions import action_rule, legalise
from evocore.compiled.arguments import array_at, rows_at, table_at
from evocore.compiled.block import LANES, TASK_ENTRY, as_rows
from evocore.compiled.jit import (
    Helper,
    copy_with_globals,
    function_of,
    kernel,
    numba_with_lanes,
    with_globals,
)
from evocore.errors import EvocoreError, UsageError
from evocore.spaces import Action

# The entries below are compiled for each task, with its own in place of these.
function: Any = None
RULE: Any = None
TABLE: Any = None


@kernel
def _reset(state: Any, action: Any, seen: Any, episode: Any, settings: Any, lengths: Any) -> int:
    state, seen = rows_at(state, lengths[0]), rows_at(seen, lengths[2])
    episode, settings = rows_at(episode, lengths[3]), table_at(settings, 0, lengths[4])
    try:
        function(state, seen, episode, settings)
    except Exception:
        return 1
    return 0


@kernel
def _step(state: Any, action: Any, seen: Any, episode: Any, settings: Any, lengths: Any) -> int:
    state, action = rows_at(state, lengths[0]), rows_at(action, lengths[1])
    seen, episode = rows_at(seen, lengths[2]), rows_at(episode, lengths[3])
    legalise(RULE, TABLE, as_rows(action))
    try:
        function(state, action, seen, episode, table_at(settings, 0, lengths[4]))
    except Exception:
        return 1
    return 0


@functools.cache
def _as_helper(task_kernel: Any) -> Helper:
    return Helper(function_of(task_kernel))


@functools.cache
def _step_entry(helper: Helper, rule: int, shape: tuple[int, ...], table: bytes) -> Any:
    """The action's rule is a constant, so that a clipped action never leaves its register."""
    constant = np.frombuffer(table, np.float32).reshape(shape)
    return copy_with_globals(_step, function=helper, RULE=rule, TABLE=constant)


class TaskKernel:
    """A task's `step` with the space of its actions, or its `reset` with None."""

    def __init__(self, task_kernel: Callable[..., None], action: Action | None) -> None:
        self._helper, self._rule = _as_helper(task_kernel), action and action_rule(action)
        function = self._helper.function
        names = "state, action, observation" if action else "state, observation"
        self._contract = getattr(function, "contract", None) or mistakes.contract_of(
            function, f"must take ({names}, episode, settings)."
        )
        self.errors: list[BaseException] = []  # of its calls on numpy
        self._callbacks: list[Any] = []  # an address is valid only while its callback lives

    def compiled(self) -> int:
        """The address of its machine code, which is compiled or loaded from the cache."""
        if self._rule:
            rule, table = self._rule
            entry = _step_entry(self._helper, rule, table.shape, table.tobytes())
        else:
            entry = with_globals(_reset, function=self._helper)
        errors = numba_with_lanes().core.errors
        try:
            return int(entry.address)
        except mistakes.NotCompiled as error:
            raise UsageError(str(error)) from None
        except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
            raise mistakes.from_numba(error, self._contract) from None

    def on_numpy(self) -> int:
        """An address at which it runs as plain Python."""
        return self._address_of(self._run)

    def watched(self) -> int:
        """An address at which it runs compiled, and again as plain Python if that fails."""
        compiled = TASK_ENTRY(self.compiled())

        def run(*pointers: int) -> None:
            lengths = array_at(pointers[5], 5, ctypes.c_int64)
            pairs = zip(pointers[:4], lengths.tolist(), strict=False)
            before = [array_at(pointer, rows * LANES).copy() for pointer, rows in pairs]
            if compiled(*pointers):
                self._run(*(block.ctypes.data for block in before), *pointers[4:])
                raise EvocoreError(
                    f"{self._contract.splitlines()[0]} it raised an error, though not as plain "
                    "Python. Look for an index that is just out of range, and clip it."
                )

        return self._address_of(run)

    def _run(self, *pointers: int) -> None:
        lengths = array_at(pointers[5], 5, ctypes.c_int64).tolist()
        blocks = [
            rows_at(pointer, rows) for pointer, rows in zip(pointers, lengths[:4], strict=False)
        ]
        if self._rule:
            legalise(*self._rule, blocks[1])
        else:
            del blocks[1]
        try:
            with np.errstate(all="ignore"):
                self._helper(*blocks, table_at(pointers[4], 0, lengths[4]))
        except UsageError:
            raise
        except Exception as error:
            raise mistakes.from_python(error, self._contract) from error

    def _address_of(self, run: Callable[..., None]) -> int:
        def entry(*pointers: int) -> int:
            try:
                run(*pointers)
            except BaseException as error:  # nothing can pass through the compiled rollout
                self.errors.append(error)
                return 1
            return 0

        self._callbacks.append(TASK_ENTRY(entry))
        return int(ctypes.cast(self._callbacks[-1], ctypes.c_void_p).value or 0)
