"""Tasks whose physics is a kernel."""

import copy
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import attrs
import numpy as np

from evocore.compiled.block import BEHAVIOUR, DONE, FITNESS, LANES, SOLVED, STEP
from evocore.compiled.rollout import FAILED, player_for, reset_block, step_block
from evocore.compiled.state import NamedRows
from evocore.errors import EvocoreError, UsageError
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policy
from evocore.networks.runner import Runner
from evocore.parallel.workers import Workers
from evocore.population import Array
from evocore.roles import FRAME_RATE, MAX_FRAMES, OBSERVED, Environment, Outcome
from evocore.settings import Snapshot, derived, settings_of
from evocore.spaces import Box
from evocore.tasks.physics import NamedPhysics, Physics, Program


@attrs.define(slots=False)
class CompiledTask(Environment):
    """A task on the compiled rollout. Implement `spec` and `physics`."""

    _ready: tuple[Program, Snapshot] | None = derived()
    _step_limit: int | None = derived()
    _records_observations: bool = derived(False)

    @abstractmethod
    def physics(self) -> NamedPhysics | Physics:
        """The two functions, with the present settings."""

    def runs_on_numpy(self) -> bool:
        """Whether they run as plain Python, for `print` and a debugger."""
        return False

    def task_changed(self) -> None:
        self._ready = None

    def evaluate(self, networks: Phenotypes, keys: Array, workers: Workers) -> Outcome:
        spec = self.program().spec
        if not self._records_observations:
            return Outcome.average(self.play(networks, keys, workers), spec.target, spec.results)
        moments = np.empty((*keys.shape, 1 + 2 * networks.inputs))
        rows = self._play(networks, keys, workers, moments)
        outcome = Outcome.average(rows, spec.target, spec.results)
        outcome.columns[OBSERVED] = moments.mean(1)
        return outcome

    def record_observations(self) -> None:
        self._records_observations = True

    def limited_to(self, steps: int) -> Self:
        shortened = copy.copy(self)  # a subclass's `__reduce__` may keep only the settings
        shortened._ready, shortened._step_limit = (self.program(), Snapshot(shortened)), steps
        shortened._records_observations = self._records_observations
        return shortened

    def play(self, networks: Phenotypes, keys: Array, workers: Workers) -> Array:
        """Each episode's result, as `Outcome.average` takes them."""
        return self._play(networks, keys, workers, np.empty((0, 0, 0)))

    def _play(self, networks: Phenotypes, keys: Array, workers: Workers, moments: Array) -> Array:
        program = self.program()
        spec = program.spec
        if (networks.inputs, networks.outputs) != (spec.observation.size, spec.action.size):
            raise EvocoreError("These networks do not have the task's inputs and outputs.")
        workers.note_unused_cluster()
        results = np.empty((*keys.shape, spec.row_length))
        while not self._try_to_play(program, networks, keys, workers, results, moments):
            program.after_failure()
        return results

    def _try_to_play(
        self,
        program: Program,
        networks: Phenotypes,
        keys: Array,
        workers: Workers,
        results: Array,
        moments: Array,
    ) -> bool:
        code = program.code
        if self._step_limit is not None:
            code = code._replace(max_steps=min(self._step_limit, code.max_steps))
        lanes = min(networks.per_block() * keys.shape[1], LANES)
        blocks = -(-keys.size // lanes)
        play_blocks, order = player_for(type(networks)), networks.playing_order()
        next_block, endings = np.zeros(1, np.int64), []

        def work() -> None:
            left = 1
            while left > 0:
                left = play_blocks(
                    code, networks.arrays, order, keys, next_block, lanes, results, moments
                )
            next_block[0] = blocks
            endings.append(left)

        try:
            workers.together(work, 1 if program.on_numpy else blocks)
        finally:
            next_block[0] = blocks  # after Ctrl-C, the other threads find nothing left
        return FAILED not in endings

    def picture(self, state: Any) -> Array:
        """One frame, uint8 [height, width, 3], of one episode's state. `Canvas` helps."""
        raise UsageError("This task draws no pictures, so there is nothing to replay.")

    def seconds_per_step(self) -> float:
        """How long a step lasts in a replay."""
        return 1 / FRAME_RATE

    def frames(self, policy: Policy, key: int) -> Iterable[Array]:
        stride = max(round(1 / FRAME_RATE / self.seconds_per_step()), 1)
        states = itertools.islice(Episode(self, key).follow(policy), 0, MAX_FRAMES * stride, stride)
        return (self.picture(self.state_by_name(state)) for state in states)

    def state_by_name(self, rows: Array) -> Any:
        """One episode's state as the task's functions have it: by name, if it has names."""
        layout = self.program().layout
        return rows if layout is None else NamedRows(rows, layout)

    def program(self) -> Program:
        """The physics with the present settings. It is compiled, or loaded from the cache."""
        if self._ready is None or not self._ready[1].matches(self):
            spec, physics = self.spec(), self.physics()
            if isinstance(physics, NamedPhysics):
                own = {name: getattr(self, name) for name in settings_of(type(self))}
                physics = physics.on_rows(spec, own)
            self._ready = Program(physics, spec, self.runs_on_numpy()), Snapshot(self)
        return self._ready[0]


class Episode:
    """One episode of a compiled task, stepped from Python by the task's own kernels."""

    def __init__(self, task: CompiledTask, key: int) -> None:
        self._task, self._program = task, task.program()
        self._space, self._behaviours = self._program.spec.action, self._program.spec.behaviours
        self._blocks = self._program.blocks()
        self._state, self._action, self._observation, self._episode = self._blocks
        gain, self._offset = self._space.scaling()[:, :2].T
        self._gain = np.where(gain, gain, 1)
        self._call(reset_block, np.full(LANES, key, np.uint64))

    @property
    def state(self) -> Array:
        """A copy of the task's state rows. Assign to it to go on from another state."""
        return self._state[:, 0].copy()

    @state.setter
    def state(self, values: Array) -> None:
        self._state[:] = np.asarray(values)[:, None]

    @property
    def state_by_name(self) -> Any:
        """A copy of the state as the task's functions have it."""
        return self._task.state_by_name(self.state)

    def set_state(self, **values: float) -> None:
        """Goes on from other values of these names."""
        rows = self.state
        for name, value in values.items():
            setattr(self._task.state_by_name(rows), name, value)
        self.state = rows

    @property
    def observation(self) -> Array:
        """What the policy sees now."""
        return self._observation[:, 0].copy()

    @property
    def behaviour(self) -> Array:
        """The behaviour if the episode ended now."""
        return self._episode[BEHAVIOUR : BEHAVIOUR + self._behaviours, 0].copy()

    @property
    def fitness(self) -> float:
        """The fitness if the episode ended now."""
        return float(self._episode[FITNESS, 0])

    @fitness.setter
    def fitness(self, value: float) -> None:
        self._episode[FITNESS] = value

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
        return bool(self._episode[STEP, 0] >= self._program.code.max_steps)

    def step(self, action: Any) -> None:
        """Takes an action, as a policy gives it."""
        if isinstance(self._space, Box):
            self._advance((np.reshape(action, len(self._gain)) - self._offset) / self._gain)
        else:
            self._advance(self._space.encode(action))

    def follow(self, policy: Policy) -> Iterator[Array]:
        """Lets `policy` play to the end. Yields the state at the start and after each step."""
        # Unscaled outputs, as in training: scaling them there and back would round.
        unscaled = Box((self._space.size,)).scaling()
        runner = Runner(policy.network, np.zeros(1, np.int64), unscaled)
        yield self.state
        while not (self.terminated or self.truncated):
            self._advance(runner(self.observation[None])[0])
            yield self.state

    def _advance(self, outputs: Array) -> None:
        self._action[:] = outputs[:, None]
        self._call(step_block)

    def _call(self, kernel: Callable[..., int], *first: Array) -> None:
        before = [block.copy() for block in self._blocks]
        while kernel(self._program.code, *first, *self._blocks):
            self._program.after_failure()
            for block, values in zip(self._blocks, before, strict=True):
                block[:] = values
