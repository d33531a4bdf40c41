"""Pictures of one episode of a Gymnasium task."""

import random
from collections.abc import Generator, Iterator
from typing import Any

import attrs
import numpy as np

from evocore import (
    FRAME_RATE,
    MAX_FRAMES,
    Array,
    EvocoreError,
    Policy,
    TaskSpec,
    UsageError,
    kept_globals,
    user_traceback,
)
from evocore.spaces import needs_mask
from evocore_gym import display
from evocore_gym.copies import Copies
from evocore_gym.protocol import masked, start_episode
from evocore_gym.single import raw_policy


def frames(copies: Copies, spec: TaskSpec, policy: Policy, key: int) -> Iterator[Array]:
    """Draws each frame when it is asked for. The caller keeps its global generators meanwhile."""
    pictures, generators = _pictures(copies, spec, policy, key), None
    try:
        for _ in range(MAX_FRAMES):
            with kept_globals():
                if generators is not None:
                    random.setstate(generators[0])
                    np.random.set_state(generators[1])  # noqa: NPY002
                picture = next(pictures, None)
                generators = random.getstate(), np.random.get_state()  # noqa: NPY002
            if picture is None:
                return
            yield picture
    finally:
        pictures.close()


def _pictures(
    copies: Copies, spec: TaskSpec, policy: Policy, key: int
) -> Generator[Array, None, None]:
    name = copies.recipe.name
    act = raw_policy(policy.network, spec)  # in the task's own spaces, as `play` does
    drawing = attrs.evolve(copies, kwargs=copies.kwargs | {"render_mode": "rgb_array"})
    display.prepare_pygame()
    with drawing.temporary() as env:
        if hasattr(env.unwrapped, "mujoco_renderer"):
            display.prepare_mujoco()
            display.follow_the_body(env.unwrapped)
        frames_per_step = FRAME_RATE / (env.metadata.get("render_fps") or FRAME_RATE)
        try:
            observation, info = start_episode(env, key, name)
            yield _render(env, name)
            steps, shown, ended = 0, 1, False
            while not ended:
                outputs = act(spec.observation.encode(observation).ravel())
                if np.isnan(outputs).any():
                    return
                if needs_mask(spec.action):
                    outputs = masked(spec.action, outputs, info, name)
                observation, _, terminated, truncated, info = env.step(spec.action.decode(outputs))
                steps, ended = steps + 1, bool(terminated or truncated)
                due = int(steps * frames_per_step) + 1 - shown
                if ended:
                    due += 1
                if due > 0:
                    yield from [_render(env, name)] * due
                    shown += due
        except UsageError:
            raise
        except Exception as error:
            raise EvocoreError(f"{name} raised:\n{user_traceback(error)}") from error


def _render(env: Any, name: str) -> Array:
    picture = env.render()
    if picture is None:
        raise UsageError(f"{name}'s render returned no picture, so there is no replay.")
    return np.array(picture)  # a copy, since a task may draw into one buffer
