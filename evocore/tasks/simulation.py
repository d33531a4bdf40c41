"""A compiled task from two plain functions, with no class or plugin of the user's."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, ClassVar

import attrs
import numpy as np

from evocore.compiled.jit import function_of
from evocore.compiled.mistakes import contract_of
from evocore.compiled.named import pack_settings, try_reset
from evocore.compiled.state import Names
from evocore.errors import SettingError, UsageError, suggest
from evocore.experiment import Experiment
from evocore.population import Array
from evocore.roles import FRAME_RATE, Environment, TaskSpec
from evocore.settings import About, about, setting
from evocore.spaces import Action, Box
from evocore.tasks.compiled import CompiledTask
from evocore.tasks.physics import NamedPhysics
from evocore.tasks.target import target_for_length
from evocore.usercode.loading import load_module
from evocore.usercode.origin import is_users

MAX_STEPS = 10**7  # float32 counts exactly up to here
LARGEST = 1e38  # of float32
CONFIRM_EPISODES = 100  # a target is a mean over as many, as in Gymnasium


class Simulation:
    """Your own physics. Pass it as `env=`, or name its file with `env=simulation env.file=...`.

    Args:
        reset: `reset(state, settings, rng)` sets the state, and returns the observation.
        step: `step(state, action, settings, rng)` returns (observation, reward, terminated).
        action: Its space, from `evocore.spaces`.
        max_steps: The step at which an episode ends at the latest.
        settings: name → a number, a table, or `evocore.setting(...)` to give it a range.
        state: Its names. Default: those that `reset` sets.
        observation: Its `Box`. Default: as long as what `reset` returns, and without bounds.
        behaviour: The names in the state whose last values are the behaviour, as a list or as
            name → (low, high).
        objectives: The names whose last values are objectives to maximise.
        fitness: A name whose last value is the fitness, in place of the sum of the rewards.
        target: A mean fitness that counts as solved, in episodes of `max_steps`.
        noisy: Whether episodes differ. It is False if neither function draws from `rng`.
        picture: `picture(state, settings)` draws one frame for `replay`. `Canvas` helps.
        seconds_per_step: How long a step lasts in a replay.
        name: For the run's folder and for reports.
    """

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        *,
        action: Action,
        max_steps: int,
        settings: Mapping[str, Any] | None = None,
        state: Names | None = None,
        observation: Box | None = None,
        behaviour: Sequence[str] | Mapping[str, tuple[float, float]] = (),
        objectives: Sequence[str] = (),
        fitness: str | None = None,
        target: float | None = None,
        noisy: bool = True,
        picture: Callable[[Any, Any], Array] | None = None,
        seconds_per_step: float = 1 / FRAME_RATE,
        name: str = "simulation",
    ) -> None:
        _check_function(reset, "reset", "state, settings, rng")
        _check_function(step, "step", "state, action, settings, rng")
        if not isinstance(action, Action) or not isinstance(observation, Box | None):
            raise UsageError(
                "A simulation's spaces come from evocore.spaces: Box.between(-1, 1), or for the "
                "action also Discrete(3)."
            )
        if isinstance(behaviour, str) or isinstance(objectives, str):
            raise UsageError("Give behaviour and objectives as lists of names, as in ['x'].")
        if not (target is None or (isinstance(target, numbers.Real) and math.isfinite(target))):
            raise UsageError(f"target must be a finite number, not {target!r:.60}.")
        self.reset, self.step, self.action, self.max_steps = reset, step, action, max_steps
        self.state, self.observation = state, observation
        self.behaviour, self.objectives, self.fitness = behaviour, objectives, fitness
        self.target, self.noisy, self.name = target, noisy, name
        self.picture, self.seconds_per_step = picture, seconds_per_step
        self.settings = {key: _declared(key, value) for key, value in (settings or {}).items()}

    def component(self, doc: str) -> type[Environment]:
        """Its class, for a plugin's `evocore_environments`. `list` shows `doc`."""
        return _class_of(self, SimulatedTask, self.name, doc)


@attrs.define(slots=False)
class SimulatedTask(CompiledTask):
    """A `Simulation` as a component. A subclass for each adds its settings."""

    simulation: ClassVar[Simulation]
    max_steps: int = setting(1000, "Steps in an episode", 1, MAX_STEPS)
    target: float | None = setting(
        None, "Solved at this mean fitness. Default: the task's", -1e300, 1e300
    )
    numpy: bool = setting(False, "Run it as plain numpy, for print and a debugger")

    def setup(self, experiment: Experiment) -> None:
        self.program()  # so that a mistake shows before the run has a folder

    def user_code(self) -> dict[str, object]:
        own = self.simulation
        if not is_users(own.step.__module__):
            return {}
        outputs = list(own.behaviour), own.objectives, own.fitness, own.noisy, own.target
        return {"reset": own.reset, "step": own.step, "the Simulation": (own.action, *outputs)}

    def runs_on_numpy(self) -> bool:
        return self.numpy

    def spec(self) -> TaskSpec:
        own = self.simulation
        bounds = tuple(own.behaviour.values()) if isinstance(own.behaviour, Mapping) else None
        target = self.target
        if target is None:
            target = target_for_length(own.target, own.max_steps, self.max_steps)
        return TaskSpec(
            own.observation or Box((self._trial[1],)),
            own.action,
            len(own.behaviour),
            noisy=own.noisy,
            target=target,
            confirm_episodes=CONFIRM_EPISODES if own.noisy and target is not None else 0,
            results={"objective": len(own.objectives)} if own.objectives else {},
            behaviour_bounds=bounds,
            max_steps=self.max_steps,
        )

    def physics(self) -> NamedPhysics:
        own = self.simulation
        return NamedPhysics(
            own.reset,
            own.step,
            self._trial[0] if own.state is None else own.state,
            self.max_steps,
            self._values(),
            behaviour=list(own.behaviour),
            results=own.objectives,
            fitness=own.fitness,
        )

    def picture(self, state: Any) -> Array:
        if self.simulation.picture is None:
            raise UsageError("This simulation draws nothing. Give it picture=, a function.")
        return self.simulation.picture(state, self)

    def seconds_per_step(self) -> float:
        return self.simulation.seconds_per_step

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self.simulation.settings, "max_steps")}

    @functools.cached_property
    def _trial(self) -> tuple[list[str], int]:
        """The names in the state, and the length of an observation. No setting may change them."""
        return try_reset(self.simulation.reset, self.simulation.state, self._values())


@attrs.define(slots=False)
class SimulationFile(SimulatedTask):
    """Your own physics, compiled from two plain functions. Its settings join these."""

    file: str | None = setting(None, "file.py, or file.py:name if it has several", names_code=bool)

    @classmethod
    def class_for(cls, values: Mapping[str, Any]) -> type["SimulationFile"]:
        """The subclass that has the settings of the simulation which `values` name."""
        if hasattr(cls, "simulation"):
            return cls
        return _class_of(_load(values.get("file")), cls, "simulation", cls.__doc__)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker makes the class anew."""
        fields = attrs.fields(type(self))
        return _task_of, (
            self.simulation,
            {f.name: getattr(self, f.name) for f in fields if f.init},
        )


def as_task(value: object) -> tuple[str, Environment] | None:
    """It also takes an evocore.Simulation."""
    if not isinstance(value, Simulation):
        return None
    return value.name, _task_of(value, {"file": f"<{value.name}>"})


def _task_of(simulation: Simulation, values: dict[str, Any]) -> Environment:
    task: Environment = _class_of(simulation, SimulationFile, "simulation", SimulationFile.__doc__)(
        **values
    )
    return task


@functools.cache
def _class_of(simulation: Simulation, base: type, name: str, doc: str | None) -> type[Any]:
    own = attrs.fields_dict(SimulatedTask)
    declared = {"max_steps": (simulation.max_steps, about(own["max_steps"]))}
    types: dict[str, Any] = {"max_steps": int}
    for key, (default, facts) in simulation.settings.items():
        if key in ("name", "simulation", "file") or key in own or hasattr(SimulatedTask, key):
            raise UsageError(f"settings: evocore uses the name '{key}' itself. Choose another.")
        declared[key] = default, attrs.evolve(facts, changeable=True)
        types[key] = bool if isinstance(default, bool) else TYPES[np.ndim(default)]
    fields = {
        key: setting(default, facts.doc, facts.low, facts.high, changeable=facts.changeable)
        for key, (default, facts) in declared.items()
    }
    body = {"__annotations__": types, "__doc__": doc, "__module__": __name__}
    return attrs.define(slots=False)(
        type(name, (base,), body | fields | {"simulation": simulation})
    )


TYPES: list[Any] = [float, list[float], list[list[float]]]  # of a setting, by its axes


def _declared(name: str, value: Any) -> tuple[Any, About]:
    """A setting's default and description."""
    facts = About("", None, None, True, False, None)
    if About in getattr(value, "metadata", ()):
        field = attrs.fields(attrs.make_class("Declared", {"value": value}))[0]
        value, facts = field.default.factory(), about(field)
    pack_settings({name: value})  # which refuses what a kernel cannot read
    low = -LARGEST if facts.low is None else facts.low
    high = LARGEST if facts.high is None else facts.high
    return np.asarray(value).tolist(), attrs.evolve(
        facts, doc=facts.doc or name, low=low, high=high
    )


def _check_function(function: Any, role: str, parameters: str) -> None:
    function = function_of(function)
    if not isinstance(function, FunctionType):
        raise UsageError(
            f"{role} must be a plain function of ({parameters}), not {function!r:.60}."
        )
    try:
        inspect.signature(function).bind(*parameters.split(", "))
    except TypeError:
        raise UsageError(contract_of(function, f"must take ({parameters}).")) from None


def _load(file: Any) -> Simulation:
    if not isinstance(file, str):
        raise SettingError("env.file", "name the Python file that has your evocore.Simulation.")
    source, _, name = file.rpartition(":")
    if not (source and name.isidentifier()):
        source, name = file, ""
    found = {k: v for k, v in vars(load_module(source)).items() if isinstance(v, Simulation)}
    if not found:
        raise SettingError(
            "env.file",
            f"{source} has no simulation. Add: task = evocore.Simulation(reset, step, ...)",
        )
    if not name and len(set(found.values())) > 1:
        raise SettingError("env.file", f"{source} has {', '.join(found)}. Add :NAME to choose one.")
    if name and name not in found:
        raise SettingError("env.file", f"{source} has no {name}. {suggest(name, found)}")
    return found[name or next(iter(found))]
