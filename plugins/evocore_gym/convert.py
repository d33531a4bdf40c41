"""Between Gymnasium's spaces and evocore's."""

from typing import Any

import numpy as np
from gymnasium import spaces as theirs

from evocore import Array, UsageError
from evocore import spaces as ours

UNBOUNDED = 1e30  # tasks often write "no bound" as the largest float32


def action_space(space: Any) -> ours.Action:
    """An action space, with its bounds."""
    if isinstance(space, theirs.Box):
        dtype: Any = np.dtype(space.dtype).name
        return ours.Box(space.shape, _bounds(space.low), _bounds(space.high), dtype)
    converted = None if isinstance(space, theirs.Tuple | theirs.Dict) else observation_space(space)
    if not isinstance(converted, ours.Action):
        raise UsageError(
            f"env.id: its actions are {space}. Wrap the task so that they are a Box, Discrete, "
            "MultiDiscrete or MultiBinary."
        )
    return converted


def observation_space(space: Any) -> ours.Observation:
    """Any space that Gymnasium can flatten."""
    if isinstance(space, theirs.Box):
        return ours.Box(space.shape)
    if isinstance(space, theirs.Discrete):
        return ours.Discrete(int(space.n), int(space.start))
    if isinstance(space, theirs.MultiDiscrete):
        parts = map(ours.Discrete, space.nvec.ravel().tolist(), space.start.ravel().tolist())
        return ours.MultiDiscrete(space.shape, tuple(parts))
    if isinstance(space, theirs.MultiBinary):
        return ours.MultiBinary(space.shape)
    if isinstance(space, theirs.Text):
        return ours.Text(space.max_length, "".join(space.character_list))
    if isinstance(space, theirs.Dict):
        return ours.Dict(tuple(map(observation_space, space.spaces.values())), tuple(space.spaces))
    if isinstance(space, theirs.Tuple | theirs.OneOf):
        kind = ours.Tuple if isinstance(space, theirs.Tuple) else ours.OneOf
        return kind(tuple(map(observation_space, space.spaces)))
    raise UsageError(f"env.id: {space} has no fixed size. Wrap the task so that it has one.")


def to_gymnasium(space: ours.Space) -> Any:
    """A compiled task's space, which is a `Box` or a `Discrete`."""
    if isinstance(space, ours.Discrete):
        return theirs.Discrete(space.n, start=space.start)
    assert isinstance(space, ours.Box)
    largest = np.finfo(np.float32).max
    low, high = space.scaling()[:, 2:].clip(-largest, largest).T.reshape(2, *space.shape)
    return theirs.Box(low, high)


def _bounds(values: Array) -> tuple[float | None, ...]:
    return tuple(float(v) if abs(v) < UNBOUNDED else None for v in values.ravel().tolist())
