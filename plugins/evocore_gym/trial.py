"""A short trial of a Gymnasium task, for the faults that would otherwise pass in silence."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evocore import UsageError, seed_globals
from evocore.spaces import Observation

STEPS = 100


def try_out(make: Callable[[], Any], space: Observation, name: str, *, repeatable: bool) -> None:
    """Refuses a task whose observations do not fit its space, or whose copies differ."""
    first = _trace(make, space, name)
    if repeatable and _trace(make, space, name) != first:
        raise UsageError(
            f"Two copies of {name} differ on the same seeds and actions, so individuals would be "
            "judged on different tasks and no run would repeat. Have it draw from self.np_random "
            "in reset, or fix what it draws when it is made. Or set env.repeatable=false."
        )


def _trace(make: Callable[[], Any], space: Observation, name: str) -> list[bytes]:
    """What a new copy shows under random actions."""
    trace, ended = [], True
    with make() as env:
        seed_globals(0)
        env.action_space.seed(0)
        for step in range(STEPS):
            if ended:
                result = env.reset(seed=step)
                if not (isinstance(result, tuple) and len(result) == 2):
                    raise UsageError(f"{name}'s reset must return (observation, info).")
                observation, reward, ended = result[0], 0.0, False
            else:
                observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
                ended = terminated or truncated
            try:
                inputs = space.encode(observation).reshape(space.size)
            except ValueError as error:
                raise UsageError(f"{name} left its observation space: {error}.") from None
            trace.append(np.append(inputs, reward).tobytes())
    return trace
