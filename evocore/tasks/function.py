"""The user's own problem: as a function of policies, or evaluated outside by ask and tell."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from evocore.errors import EpisodeError, EvocoreError, SettingError, UsageError
from evocore.experiment import Experiment
from evocore.networks.graph import MAX_INPUTS, MAX_OUTPUTS
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policies, Policy
from evocore.parallel.limits import time_limit
from evocore.parallel.workers import Workers
from evocore.population import Array, Floats, Population
from evocore.roles import Environment, Genome, Outcome, TaskSpec
from evocore.settings import derived, setting
from evocore.spaces import Box
from evocore.tasks.champions import Champions
from evocore.tasks.returned import blank_rows, fill_rows
from evocore.tasks.stepped import Moments, SteppedTask, kept_globals, seed_globals
from evocore.usercode.loading import load_callable, user_traceback

CHAMPIONS = 50


@attrs.define(slots=False)
class External(Environment):
    """A task that you evaluate yourself, between `ask` and `tell`."""

    inputs: int | None = setting(None, "The length of an observation", 1, MAX_INPUTS)
    outputs: int | None = setting(None, "The length of an action", 1, MAX_OUTPUTS)
    output_range: tuple[float, float] | None = setting(
        None, "The least and greatest output. A network's ±1 spans them", -1e30, 1e30
    )
    behaviours: int = setting(0, "The length of a behaviour, for novelty", 0, 10_000)
    objectives: int = setting(1, "The numbers in place of a fitness, which is their mean", 1, 100)
    noisy: bool = setting(True, "Whether one policy's fitness varies, by chance or by its rivals")

    def spec(self) -> TaskSpec:
        if self.inputs is None or self.outputs is None:
            raise UsageError("Give the network's sizes, such as env.inputs=2 env.outputs=1.")
        spaces = Box((self.inputs,)), Box((self.outputs,))
        if self.output_range is not None:
            low, high = self.output_range
            if low >= high:
                raise SettingError("env.output_range", "give [low,high], with low below high.")
            spaces = spaces[0], Box((self.outputs,), (low,) * self.outputs, (high,) * self.outputs)
        # evocore cannot play further episodes here, and the best score ever told may be luck.
        spec = TaskSpec(*spaces, self.behaviours, noisy=self.noisy, comparable=not self.noisy)
        if self.objectives > 1:
            return attrs.evolve(spec, results={"objective": self.objectives})
        return spec

    def evaluate(self, networks: Phenotypes, keys: Array, workers: Workers) -> Outcome:
        raise UsageError(
            "env=external is for ask and tell: in Python, evocore.start() begins such a run, and "
            "evocore.resume() continues it. Try env=function, for evocore to call your code."
        )


@attrs.define(slots=False)
class UserFunction(SteppedTask):
    """A task that calls a function which the user names or passes."""

    function: Any = setting(
        None, "file.py:name or module:name, or in Python the function", names_code=bool
    )
    kwargs: dict[str, Any] = setting({}, "Keyword arguments for it", changeable=True)
    target: float | None = setting(None, "A fitness that counts as solved", -1e300, 1e300)
    _loaded: Callable[..., Any] | None = derived()  # once, so that an edit cannot reach a run
    _parameters: frozenset[str] | None = derived()

    def user_code(self) -> dict[str, object]:
        return {"function": self.resolved()}

    def setup(self, experiment: Experiment) -> None:
        self.task_changed()

    def task_changed(self) -> None:
        super().task_changed()
        supplied = dict.fromkeys(filter(self.takes, self.supplied()))
        try:
            inspect.signature(self.resolved()).bind(None, **supplied | self.kwargs)
        except TypeError as error:
            optional = " and ".join(self.supplied())
            problem = f"it must take one argument, optionally {optional}, and env.kwargs: {error}."
            if "'champions'" in str(error):
                problem += " Champions come with env.together=true."
            raise SettingError("env.function", problem) from None

    def supplied(self) -> tuple[str, ...]:
        """The parameters that evocore fills in, if the function has them."""
        return ("rng",)

    def takes(self, parameter: str) -> bool:
        """Whether the function has it."""
        if self._parameters is None:
            self._parameters = frozenset(inspect.signature(self.resolved()).parameters)
        return parameter in self._parameters

    def portable(self) -> Self:
        return attrs.evolve(self, function=self.resolved())

    def name(self) -> str:
        """The function's, for messages."""
        return getattr(self.resolved(), "__qualname__", repr(self.resolved()))

    def call(self, argument: Any, key: int, row: int, **supplied: Any) -> Any:
        """The function's result, in the episode with this key and this row of the batch."""
        if self.takes("rng"):
            supplied["rng"] = np.random.default_rng(key)
        try:
            return self.resolved()(argument, **supplied | self.kwargs)
        except (Exception, SystemExit) as error:
            raise EpisodeError(row, f"{self.name()} raised:\n{user_traceback(error)}") from error

    def resolved(self) -> Callable[..., Any]:
        """The function itself."""
        if self._loaded is None:
            self._loaded = load_callable(self.function, "env.function")
        return self._loaded


@attrs.define(slots=False)
class Function(UserFunction, External):
    """Your own function from a policy to its fitness, or to (fitness, behaviour)."""

    noisy: bool = setting(True, "Whether one policy's fitness varies from call to call")
    together: bool = setting(False, "Whether it takes all policies at once, and scores each")
    champions: int | None = setting(
        None, f"With together: the earlier champions kept. Default: {CHAMPIONS}", 1, 10**4
    )
    _earlier: Champions = derived(Champions())
    _genome: Genome = derived()

    def setup(self, experiment: Experiment) -> None:
        if self.champions is not None and not self.together:
            raise SettingError("env.champions", "they are kept only with env.together=true.")
        self._genome = experiment.genome
        super().setup(experiment)

    def spec(self) -> TaskSpec:
        return attrs.evolve(External.spec(self), target=self.target, comparable=not self.together)

    def evaluate(self, networks: Phenotypes, keys: Array, workers: Workers) -> Outcome:
        if not self.together:
            return super().evaluate(networks, keys, workers)
        workers.note_unused_cluster()
        with kept_globals():
            games = [self._play_together(networks, key) for key in keys[0].tolist()]
        return self.outcome_of(np.stack(games, 1))

    def play(self, networks: Phenotypes, keys: Array) -> Floats:
        spec = self.spec()
        results = blank_rows(len(keys), spec.row_length)
        moments = Moments(len(keys), networks.inputs)
        for row, key in enumerate(keys.tolist()):
            policy = Policy(networks.take([row]), spec.observation, spec.action)
            if self.records_observations:
                policy.on_inputs = functools.partial(moments.add, row)
            seed_globals(key)
            self._read(self.call(policy, key, row), results[row : row + 1], row)
        return np.hstack((results, moments.rows)) if self.records_observations else results

    def update_state(self, evaluated: Population) -> bool:
        if self.together:
            best = evaluated.genomes.take([evaluated.fitness.argmax()], 0)
            self._earlier = self._earlier.with_next(best, self.champions or CHAMPIONS)
        return self.together  # a fitness holds only among the rivals that it was earned against

    def earlier_champions(self) -> Array | None:
        return self._earlier.genomes if len(self._earlier) else None

    def get_state(self) -> dict[str, Array]:
        return super().get_state() | (attrs.asdict(self._earlier) if self.together else {})

    def set_state(self, arrays: dict[str, Array]) -> None:
        super().set_state(arrays)
        if self.together:
            self._earlier = Champions(arrays["genomes"], arrays["generations"])

    def supplied(self) -> tuple[str, ...]:
        return ("rng", "champions") if self.together else ("rng",)

    def _play_together(self, networks: Phenotypes, key: int) -> Floats:
        """One call, in this process. Returns a row for each network."""
        spec, count, moments = self.spec(), len(networks), Moments(1, networks.inputs)
        policies, extra = Policies(networks, spec.observation, spec.action), {}
        if self.records_observations:
            policies.on_inputs = functools.partial(moments.add, 0)
        if self.takes("champions"):
            genomes = self.earlier_champions()
            earlier = networks.take([0]) if genomes is None else self._genome.express(genomes)
            extra["champions"] = Policies(earlier, spec.observation, spec.action)
        seed_globals(key)
        results = blank_rows(count, spec.row_length)
        try:
            with time_limit(self.timeout):
                self._read(self.call(policies, key, 0, **extra), results, 0)
        except EpisodeError as error:  # no one individual is at fault
            raise EvocoreError(error.problem) from error.__cause__
        shares = (moments.rows / count).repeat(count, 0)
        return np.hstack((results, shares)) if self.records_observations else results

    def _read(self, result: Any, rows: Floats, row: int) -> None:
        try:
            fill_rows(rows, result, self.objectives, self.behaviours, batch=self.together)
        except ValueError as error:
            raise EpisodeError(row, f"{self.name()} returned {result!r:.80}. {error}") from None
