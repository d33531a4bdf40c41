"""The user's own problem: as a function of a policy, or evaluated outside by ask and tell."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from evocore.errors import EpisodeError, SettingError, UsageError, suggest
from evocore.experiment import Experiment
from evocore.network import MAX_INPUTS, MAX_OUTPUTS, Networks
from evocore.policy import Policies
from evocore.population import Array, Floats
from evocore.roles import Environment, Outcome, TaskSpec
from evocore.settings import setting
from evocore.spaces import Box
from evocore.tasks.stepped import SteppedTask, seed_globals
from evocore.usercode import load_module, user_traceback
from evocore.workers import Workers


@attrs.define(slots=False)
class External(Environment):
    """A task that you evaluate yourself, between `ask` and `tell`."""

    inputs: int | None = setting(None, "The length of an observation", 1, MAX_INPUTS)
    outputs: int | None = setting(None, "The length of an action", 1, MAX_OUTPUTS)
    behaviours: int = setting(0, "The length of a behaviour, for novelty", 0, 10_000)

    def spec(self) -> TaskSpec:
        if self.inputs is None or self.outputs is None:
            raise UsageError("Give the network's sizes, such as env.inputs=2 env.outputs=1.")
        return TaskSpec(Box((self.inputs,)), Box((self.outputs,)), self.behaviours)

    def evaluate(self, networks: Networks, keys: Array, workers: Workers) -> Outcome:
        raise UsageError("env=external is for evocore.start() and ask/tell. Try env=function.")


@attrs.define(slots=False)
class Function(SteppedTask, External):
    """Your own function from a policy to its fitness, or to (fitness, behaviour)."""

    function: Any = setting(
        None, "file.py:name or module:name, or in Python the function", names_code=bool
    )
    kwargs: dict[str, Any] = setting({}, "Keyword arguments for it", changeable=True)
    noisy: bool = setting(True, "Whether one policy's fitness varies from call to call")
    target: float | None = setting(None, "A fitness that counts as solved", -1e300, 1e300)

    def setup(self, experiment: Experiment) -> None:
        self.task_changed()

    def task_changed(self) -> None:
        super().task_changed()
        function = self._resolve()
        try:
            inspect.signature(function).bind(None, **self._arguments(function, 0))
        except TypeError as error:
            raise SettingError(
                "env.function", f"it must take a policy, optionally rng, and env.kwargs: {error}."
            ) from None

    def spec(self) -> TaskSpec:
        return attrs.evolve(External.spec(self), noisy=self.noisy, target=self.target)

    def portable(self) -> Self:
        return attrs.evolve(self, function=self._resolve())

    def play(self, networks: Networks, keys: Array) -> Floats:
        spec, function = self.spec(), self._resolve()
        name = getattr(function, "__qualname__", repr(function))
        takes_rng = "rng" in self._arguments(function, 0)
        results = np.zeros((len(keys), 3 + self.behaviours))
        for row, policy in enumerate(Policies(networks, spec.observation, spec.action)):
            key = int(keys[row])
            seed_globals(key)
            try:
                result = function(
                    policy, **self._arguments(function, key) if takes_rng else self.kwargs
                )
            except (Exception, SystemExit) as error:
                raise EpisodeError(row, f"{name} raised:\n{user_traceback(error)}") from error
            try:
                results[row, 0], results[row, 3:] = self._read(result)
            except ValueError as error:
                raise EpisodeError(row, f"{name} returned {result!r:.80}. {error}") from None
        results[:, 2] = 1.0
        return results

    def _arguments(self, function: Callable[..., Any], key: int) -> dict[str, Any]:
        if "rng" in inspect.signature(function).parameters:
            return {"rng": np.random.default_rng(key)} | self.kwargs
        return self.kwargs

    def _read(self, result: Any) -> tuple[float, Any]:
        is_pair = (
            isinstance(result, tuple | list if self.behaviours else tuple) and len(result) == 2
        )
        fitness = np.asarray(result[0] if is_pair else result)
        if fitness.size != 1 or fitness.dtype.kind not in "biuf":
            raise ValueError("It must return one number, or (number, behaviour).")
        if not self.behaviours:
            return fitness.item(), ()
        behaviour = np.asarray(result[1] if is_pair else None)
        if behaviour.size != self.behaviours or behaviour.dtype.kind not in "biuf":
            raise ValueError(
                f"With env.behaviours={self.behaviours}, return (fitness, that many numbers)."
            )
        return fitness.item(), behaviour.ravel()

    def _resolve(self) -> Callable[..., Any]:
        found = self.function
        if not callable(found):
            source, _, name = str(found).rpartition(":")
            if not source:
                raise SettingError("env.function", "name it as file.py:name or module:name.")
            offered = {k: v for k, v in vars(load_module(source)).items() if callable(v)}
            if name not in offered:
                raise SettingError(
                    "env.function", f"{source} has no {name}. {suggest(name, offered)}"
                )
            found = offered[name]
        function: Callable[..., Any] = found
        return function
