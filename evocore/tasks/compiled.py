"""Tasks whose physics is a kernel."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from evocore.compiled.block import BEHAVIOUR, DONE, FITNESS, LANES, SOLVED, STEP
from evocore.compiled.forward import zero_rows
from evocore.compiled.rollout import TaskCode, play_blocks, reset_block, step_block
from evocore.errors import UsageError
from evocore.network import Networks
from evocore.policy import Policy
from evocore.population import Array
from evocore.roles import FRAME_RATE, MAX_FRAMES, Environment, Outcome, TaskSpec
from evocore.settings import derived
from evocore.spaces import Discrete
from evocore.workers import Workers


@attrs.frozen
class Physics:
    """A compiled task's kernels, which act on blocks of episodes.

    Attributes:
        reset: `reset(state, observation, episode, settings)`. All rows start at zero.
        step: `step(state, action, observation, episode, settings)`. Actions are the raw outputs.
            Lanes that have ended are stepped too, and ignored.
        state_rows: The number of rows in `state`.
        max_steps: The step at which an episode ends at the latest.
        settings: The numbers that both kernels can read.
    """

    reset: Callable[..., None]
    step: Callable[..., None]
    state_rows: int
    max_steps: int
    settings: Sequence[float] | Array = ()

    def code(self) -> TaskCode:
        """Compiles the kernels, or loads them from the cache."""
        kernels: Any = self.reset, self.step
        settings = np.array(self.settings, np.float32)
        return TaskCode(
            kernels[0].address, kernels[1].address, self.state_rows, self.max_steps, settings
        )


@attrs.define(slots=False)
class CompiledTask(Environment):
    """A task on the compiled rollout. Implement `spec` and `physics`."""

    _ready: tuple[TaskCode, TaskSpec] | None = derived()

    @abstractmethod
    def physics(self) -> Physics:
        """The kernels, with the present settings."""

    def task_changed(self) -> None:
        self._ready = None

    def evaluate(self, networks: Networks, keys: Array, workers: Workers) -> Outcome:
        return Outcome.average(self.play(networks, keys, workers), self._prepared()[1].target)

    def play(self, networks: Networks, keys: Array, workers: Workers) -> Array:
        """Each episode's result, as `Outcome.average` takes them."""
        code, spec = self._prepared()
        blocks = -(-keys.size // LANES)
        # Networks of like size share a block, and the largest go first, so threads end together.
        order = (-networks.arrays.hidden).argsort(kind="stable")
        results = np.empty((*keys.shape, 3 + spec.behaviours))
        next_block = np.zeros(1, np.int64)

        def work() -> None:
            while play_blocks(code, networks.arrays, order, keys, next_block, results):
                pass

        try:
            workers.together(work, blocks)
        finally:
            next_block[0] = blocks  # after Ctrl-C, the other threads find nothing left
        return results

    def picture(self, state: Array) -> Array:
        """One frame, uint8 [height, width, 3], of one episode's state rows. `Canvas` helps."""
        raise UsageError("This task draws no pictures, so there is nothing to replay.")

    def seconds_per_step(self) -> float:
        """How long a step lasts in a replay."""
        return 1 / FRAME_RATE

    def frames(self, policy: Policy, key: int) -> list[Array]:
        stride = max(round(1 / FRAME_RATE / self.seconds_per_step()), 1)
        states = itertools.islice(Episode(self, key).follow(policy), 0, MAX_FRAMES * stride, stride)
        return [self.picture(state) for state in states]

    def _prepared(self) -> tuple[TaskCode, TaskSpec]:
        if self._ready is None:
            self._ready = self.physics().code(), self.spec()
        return self._ready


class Episode:
    """One episode of a compiled task, stepped from Python by the task's own kernels."""

    def __init__(self, task: CompiledTask, key: int) -> None:
        spec, self._code = task.spec(), task.physics().code()
        self._space = spec.action
        self._state, self._action = zero_rows(self._code.state_rows), zero_rows(spec.action.size)
        self._observation = zero_rows(spec.observation.size)
        self._episode = zero_rows(BEHAVIOUR + spec.behaviours)
        keys = np.full(LANES, key, np.uint64)
        reset_block(self._code, keys, self._state, self._observation, self._episode)

    @property
    def state(self) -> Array:
        """A copy of the task's state rows. Assign to it to go on from another state."""
        return self._state[:, 0].copy()

    @state.setter
    def state(self, values: Array) -> None:
        self._state[:] = np.asarray(values)[:, None]

    @property
    def observation(self) -> Array:
        """What the policy sees now."""
        return self._observation[:, 0].copy()

    @property
    def behaviour(self) -> Array:
        """The behaviour if the episode ended now."""
        return self._episode[BEHAVIOUR:, 0].copy()

    @property
    def fitness(self) -> float:
        """The fitness if the episode ended now."""
        return float(self._episode[FITNESS, 0])

    @property
    def solved(self) -> bool:
        """Whether the episode solves the task."""
        return bool(self._episode[SOLVED, 0])

    @property
    def terminated(self) -> bool:
        """Whether the task has ended the episode."""
        return bool(self._episode[DONE, 0])

    @property
    def truncated(self) -> bool:
        """Whether it has reached the step cap."""
        return bool(self._episode[STEP, 0] >= self._code.max_steps)

    def step(self, action: Any) -> None:
        """Takes an action, as a policy gives it."""
        if isinstance(self._space, Discrete):
            outputs = self._space.encode(action)
        else:
            gain, offset = self._space.scaling()[:, :2].T
            outputs = (np.reshape(action, self._space.size) - offset) / gain
        self._action[:] = outputs[:, None]
        step_block(self._code, self._state, self._action, self._observation, self._episode)

    def follow(self, policy: Policy) -> Iterator[Array]:
        """Lets `policy` play to the end. Yields the state at the start and after each step."""
        policy.reset()
        yield self.state
        while not (self.terminated or self.truncated):
            self.step(policy(self.observation))
            yield self.state
