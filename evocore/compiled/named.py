"""Makes kernels over rows from a task's two plain functions over names.

numba needs each name and position to be a constant, so the few lines between the two are written
out as source. For a pendulum they read, in short:

    def step(state, action, observation, episode, settings):
        state, rng = named(state, LAYOUT), as_random(episode)
        values = Settings(settings[0], settings[1])
        seen, reward, terminated = function(state, (action[0] * 2.0,), values, rng)
        observation[0], observation[1], observation[2] = seen
        episode[0] += reward
        episode[1] = terminated
        episode[8] = state.angle
"""

import collections
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.compiled.arguments import as_random, named, table_at
from evocore.compiled.block import BEHAVIOUR, DONE, FITNESS, LANES, as_rows
from evocore.compiled.jit import function_of
from evocore.compiled.mistakes import contract_of, from_python
from evocore.compiled.plain_functions import plain
from evocore.compiled.randomness import Random
from evocore.compiled.state import Layout, NamedRows, Names, NewState, check_name
from evocore.errors import UsageError
from evocore.spaces import Action, Box, Discrete, MultiBinary

MAX_NUMBERS = 2**24  # of all settings: float32 counts exactly up to here


class Interface(NamedTuple):
    """All that the kernels depend on, beside the two functions.

    Attributes:
        settings: Each name, with the source that reads it.
        actions: The source of the argument `action`.
        copies: Each row of `episode` that takes a value of the state, with its name.
    """

    layout: Layout
    settings: tuple[tuple[str, str], ...]
    actions: str
    inputs: int
    copies: tuple[tuple[int, str], ...]


def pack_settings(
    settings: Mapping[str, Any],
) -> tuple[NDArray[np.float32], tuple[tuple[str, str], ...]]:
    """The settings as one array, and for each name the source that reads it from there.

    A table stands at the end, and its place and length in front, so that both can change.
    """
    front: list[float] = []
    tables, sources = [], []
    arrays = {name: _as_numbers(name, value) for name, value in settings.items()}
    end = sum(2 if array.ndim else 1 for array in arrays.values())
    for name, array in arrays.items():
        at = len(front)
        if array.ndim == 0:
            front.append(array.item())
            sources.append((name, f"settings[{at}]"))
        else:
            front += [end, len(array)]
            shape = ", ".join([f"int(settings[{at + 1}])", *map(str, array.shape[1:])])
            sources.append((name, f"table_at(settings, int(settings[{at}]), {shape})"))
            tables.append(array.ravel())
            end += array.size
    if end > MAX_NUMBERS:
        raise UsageError(f"The settings have {end:,} numbers, past the limit of {MAX_NUMBERS:,}.")
    return np.concatenate([np.array(front, np.float32), *tables]), tuple(sources)


def _as_numbers(name: str, value: Any) -> NDArray[np.float32]:
    check_name(name, "settings")
    array = np.asarray(value) if _is_rectangular(value) else np.array(None)
    if array.dtype.kind not in "biuf" or array.ndim > 2:
        raise UsageError(
            f"settings: '{name}' is {value!r:.60}. Compiled code takes a number, true or false, or "
            "a table of numbers with one or two axes."
        )
    return array.astype(np.float32)


def _is_rectangular(value: Any) -> bool:
    return not isinstance(value, list | tuple) or len({np.shape(row) for row in value}) <= 1


def action_source(space: Action) -> str:
    """The source of an action in the task's own units, from the rows that `legalise` leaves."""
    if isinstance(space, MultiBinary):
        return _tuple_of(f"action[{row}]" for row in range(space.size))
    if isinstance(space, Box):
        return _tuple_of(
            f"action[{row}]" + (f" * {gain} + {offset}" if (gain, offset) != (1, 0) else "")
            for row, (gain, offset) in enumerate(space.scaling()[:, :2].tolist())
        )
    choices, row = [], 0
    for part in (space,) if isinstance(space, Discrete) else space.parts:
        choices.append(f"chosen(action, {row}, {part.n}) + {part.start}")
        row += part.n
    return choices[0] if isinstance(space, Discrete) else _tuple_of(choices)


def _tuple_of(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


@plain
def chosen(action: Any, first: int, count: int) -> Any:
    """Which of `count` one-hot rows is 1."""
    choice = 0.0 * action[first]
    for index in range(1, count):
        choice += index * action[first + index]
    return choice


@functools.cache
def kernels_of(reset: Any, step: Any, interface: Interface) -> tuple[Any, Any]:
    """The two kernels that `Physics` takes."""
    layout, settings, actions, inputs, copies = interface
    start = [
        "state, rng = named(state, LAYOUT), as_random(episode)",
        "observation, episode = as_rows(observation), as_rows(episode)",  # they fit, so no checks
        f"values = Settings{_tuple_of(source for _, source in settings)}",
    ]
    observing = f"{_tuple_of(f'observation[{row}]' for row in range(inputs))} = seen"
    end = [f"episode[{row}] = state.{name}" for row, name in copies]
    stepping = [
        "action = as_rows(action)",
        f"seen, reward, terminated = function(state, {actions}, values, rng)",
        observing,
        f"episode[{FITNESS}] += reward",
        f"episode[{DONE}] = terminated",
    ]
    namespace = {"LAYOUT": layout, "Settings": settings_class(tuple(dict(settings)))}
    observation = f"a tuple of {inputs} values"
    return (
        _kernel(
            reset,
            "def reset(state, observation, episode, settings):",
            [*start, "seen = function(state, values, rng)", observing, *end],
            namespace,
            f"must take (state, settings, rng), and return the observation, {observation}.",
        ),
        _kernel(
            step,
            "def step(state, action, observation, episode, settings):",
            [*start, *stepping, *end],
            namespace,
            "must take (state, action, settings, rng), and return (observation, reward, "
            f"terminated), with the observation {observation}.",
        ),
    )


def try_reset(
    reset: Any, names: Names | None, settings: Mapping[str, Any]
) -> tuple[list[str], int]:
    """Runs `reset` as plain Python. Gives the names that it sets, and the observation's length."""
    layout = Layout.of(names or ())
    given = NamedRows(np.zeros((layout.rows, LANES), np.float32), layout)
    state = NewState() if names is None else given
    values = settings_class(tuple(settings))(*(_as_numbers(*item)[()] for item in settings.items()))
    reset = function_of(reset)
    contract = contract_of(
        reset,
        "must return the observation as a tuple, as in: return state.x, state.y. Write one value "
        "as (state.x,).",
    )
    try:
        with np.errstate(all="ignore"):
            seen = reset(state, values, Random(np.zeros((BEHAVIOUR, LANES), np.float32)))
    except Exception as error:
        raise from_python(error, contract) from error
    if not (isinstance(seen, tuple) and seen) or any(np.ndim(value) > 1 for value in seen):
        raise UsageError(contract)
    return list(vars(state) if names is None else ()), len(seen)


@functools.cache
def settings_class(names: tuple[str, ...]) -> Any:
    """That of the argument `settings`."""
    return collections.namedtuple("Settings", names)


def _kernel(
    function: Any, header: str, lines: list[str], names: dict[str, Any], rule: str
) -> Callable[..., None]:
    function = function_of(function)
    called: list[Any] = [named, as_random, as_rows, table_at, chosen]
    tools = {tool.__name__: tool for tool in called}
    namespace = {"__name__": __name__, "function": plain(function)} | tools | names
    exec(compile("\n    ".join([header, *lines]), __file__, "exec"), namespace)
    made: Any = namespace.popitem()[1]
    made.contract = contract_of(function, rule)
    return made  # type: ignore[no-any-return]
