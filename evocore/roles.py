"""The six roles of a run, and its observers. A component subclasses one and is an attrs class."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.random import Generator

from evocore.errors import UsageError
from evocore.network import Networks
from evocore.population import Array, Floats, Indices, Population
from evocore.settings import state
from evocore.spaces import Action, Observation

if TYPE_CHECKING:
    from evocore.experiment import Experiment
    from evocore.loop import Evolution
    from evocore.policy import Policy
    from evocore.workers import Workers

FRAME_RATE, MAX_FRAMES = 25, 500  # of a replay


@attrs.frozen
class TaskSpec:
    """What the other roles may know about a task.

    Attributes:
        observation: Decides a network's inputs.
        action: Decides its outputs.
        behaviours: The length of a behaviour, or 0 if the task has none.
        fitness_bounds: The nominal worst and best fitness, which scale accuracy in reports.
        noisy: Whether an episode's key matters. The champion is then picked on fresh episodes.
        target: A mean fitness that counts as solving the task.
        confirm_episodes: If not 0, a solution counts only once `Environment.confirm` accepts it.
    """

    observation: Observation
    action: Action
    behaviours: int = 0
    fitness_bounds: tuple[float, float] | None = None
    noisy: bool = True
    target: float | None = None
    confirm_episodes: int = 0


@attrs.define(eq=False)
class Outcome:
    """How n networks did: fitness [n], behaviour [n, behaviours], solved [n], and steps in all."""

    fitness: Floats
    behaviour: Floats
    solved: Array
    steps: int

    @classmethod
    def average(cls, episodes: Floats, target: float | None = None) -> Outcome:
        """From [n, episodes, 3 + behaviours]: fitness, solved as 0 or 1, steps, then behaviour."""
        steps = int(episodes[:, :, 2].sum())
        if episodes.shape[1] == 1:
            means = episodes[:, 0]
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                means = episodes.sum(1) / episodes.shape[1]
        solved = means[:, 1] == 1.0 if target is None else means[:, 0] >= target
        return cls(means[:, 0], means[:, 3:], solved, steps)


@attrs.define(eq=False)
class Plan:
    """Selection's orders for one generation.

    Attributes:
        parents: [m, arity] The rows that each of m candidates is bred from.
        keep: The rows that are remembered, in order, or None for all of them.
        challenges: [m] The kept row that each candidate may replace, if any.
        reevaluate: Whether kept rows are evaluated again even though the task is unchanged.
        columns: Arrays, [m, ...], for the candidates to carry.
    """

    parents: Indices
    keep: Indices | None = None
    challenges: Indices | None = None
    reevaluate: bool = False
    columns: dict[str, Array] = attrs.Factory(dict)


@attrs.define(eq=False)
class Offspring:
    """What variation bred: genomes [m, width], the parent rows used or -1, and columns."""

    genomes: Array
    parents: Indices
    columns: dict[str, Array] = attrs.Factory(dict)


@runtime_checkable
class Component(Protocol):
    """What all roles share. Each method has a default, so override only what you need."""

    headline: ClassVar[tuple[str, ...]] = ()
    """The columns of `record` that the progress display shows."""

    def setup(self, experiment: Experiment) -> None:
        """Reads sizes from the other parts, and raises `UsageError` if it cannot work with them."""
        return

    def task_changed(self) -> None:
        """The schedule has changed a setting of the task."""
        return

    def record(self, evaluated: Population) -> dict[str, float]:
        """Sees a generation's evaluations, last. Returns columns for `metrics.csv`."""
        return {}

    def tables(self) -> dict[str, dict[str, Array]]:
        """Further numeric tables, as name → column → values. Each is saved as `<name>.csv`."""
        return {}

    def files(self) -> dict[str, Path]:
        """The settings that name an input file, with its path. The run's folder keeps a copy."""
        return {}

    def get_state(self) -> dict[str, Array]:
        """All that a checkpoint must hold, as plain arrays: by default, the `state` fields."""
        fields = attrs.fields(type(self))  # type: ignore[arg-type]
        return {f.name: np.array(getattr(self, f.name)) for f in fields if state in f.metadata}

    def set_state(self, arrays: dict[str, Array]) -> None:
        """The inverse of `get_state`. It is called after `setup`."""
        for field in attrs.fields(type(self)):  # type: ignore[arg-type]
            if state in field.metadata:
                array = arrays[field.name]
                setattr(self, field.name, array.copy() if array.ndim else array.item())


@runtime_checkable
class Environment(Component, Protocol):
    """Judges networks. `CompiledTask` and `SteppedTask` implement the hard parts."""

    @abstractmethod
    def spec(self) -> TaskSpec:
        """Describes the task. It is called after `setup`."""

    @abstractmethod
    def evaluate(self, networks: Networks, keys: Array, workers: Workers) -> Outcome:
        """Plays an episode for each of `keys`, uint64 [n, episodes], and changes no state.

        An episode depends only on its network, its key and the task's settings.
        """

    def confirm(self, network: Networks, keys: Array, workers: Workers) -> bool:
        """Tests a claimed solution on `TaskSpec.confirm_episodes` episodes, outside the budget."""
        return bool(self.evaluate(network, keys, workers).solved[0])

    def review(self, champion: Networks, keys: Array, workers: Workers) -> dict[str, float]:
        """Further figures about the champion, for `summary.json`."""
        return {}

    def frames(self, policy: Policy, key: int) -> list[Array]:
        """Pictures of one episode for `replay`: at most `MAX_FRAMES`, uint8 [height, width, 3]."""
        raise UsageError("This task draws no pictures, so there is nothing to replay.")


@runtime_checkable
class Schedule(Component, Protocol):
    """Sets changeable settings as the run goes on."""

    discrete: ClassVar[bool] = True
    """Whether its changes are events, for which reports compute the dynamic metrics."""

    @abstractmethod
    def settings(self, generation: int, evaluations: int) -> dict[str, Any]:
        """The values for this generation, under keys such as `env.goal`."""


@runtime_checkable
class Genome(Component, Protocol):
    """Gives meaning to the rows of `Population.genomes`."""

    @abstractmethod
    def create(self, count: int, rng: Generator) -> Array:
        """Random genomes, [count, width]."""

    @abstractmethod
    def express(self, genomes: Array) -> Networks:
        """One network for each genome."""

    @abstractmethod
    def distance(self, a: Array, a_rows: Indices, b: Array, b_rows: Indices) -> Floats:
        """For each i, the distance from genome `a[a_rows[i]]` to genome `b[b_rows[i]]`."""

    def complexity(self, genomes: Array) -> Indices:
        """The number of links that each genome expresses."""
        return self.express(genomes).arrays.links.astype(np.int64)

    def around(self, network: Networks, count: int, rng: Generator) -> Array:
        """Genomes for `start_from`: the first expresses `network`, and the rest lie near it."""
        raise UsageError("start_from: this genome cannot start from a saved champion.")


@runtime_checkable
class Variation(Component, Protocol):
    """Breeds candidates."""

    @property
    @abstractmethod
    def arity(self) -> int:
        """The number of parents that it needs for each candidate."""

    @abstractmethod
    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        """One candidate for each row of `parents`, [m, arity]."""

    def first_columns(self, genomes: Array, rng: Generator) -> dict[str, Array]:
        """The columns that the initial population starts with."""
        return {}


@runtime_checkable
class Selection(Component, Protocol):
    """Decides who breeds and who survives, by `Population.score`."""

    default_population: ClassVar[int] = 100

    @abstractmethod
    def plan(self, population: Population, rng: Generator) -> Plan | None:
        """Picks parents, and the rows to remember. None starts again from a new population."""

    @abstractmethod
    def survivors(self, kept: Population, candidates: Population, rng: Generator) -> Population:
        """The next population. For a new population, `kept` is empty."""


@runtime_checkable
class Archive(Component, Protocol):
    """Turns fitness and behaviour into the score that selection acts on."""

    score_is_fitness: ClassVar[bool] = False

    @abstractmethod
    def score(
        self, fresh: Population, remembered: Population, rng: Generator
    ) -> tuple[Floats, Floats]:
        """Scores for those just evaluated and for those remembered. Neither holds a failed row."""


class Observer:
    """Watches a run. It may stop one, and changes nothing else."""

    def run_started(self, evolution: Evolution, folder: Path) -> None:
        """The run is about to start or resume."""

    def generation_finished(self, evolution: Evolution, row: dict[str, float]) -> bool | None:
        """Sees `evolution.population` and the new row of metrics. Returning True ends the run."""
        return None

    def run_finished(self, evolution: Evolution, summary: dict[str, Any]) -> None:
        """The run has ended, and its folder is complete."""

    def close(self) -> None:
        """The run has ended, failed or been interrupted."""
