"""The six roles of a run, and its observers. A component subclasses one and is an attrs class."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.random import Generator

from evocore.compiled.block import Result
from evocore.errors import EvocoreError, UsageError
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policy
from evocore.parallel.workers import Workers
from evocore.population import Array, Floats, Indices, Population
from evocore.settings import state
from evocore.spaces import Action, Observation

if TYPE_CHECKING:  # both hold components, and are handed to them
    from evocore.experiment import Experiment
    from evocore.loop import Evolution

FRAME_RATE = 25  # of a replay
MAX_FRAMES = 500
OBSERVED = "observed"  # the column that `Environment.record_observations` adds
_FITNESS, _SOLVED, _STEPS, _BEHAVIOUR = map(int, Result)  # numpy is slow to index with an enum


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
        results: Further results that follow the behaviour: name → how many numbers. Each becomes
            a column of the population. Several objectives are the result `objective`.
        behaviour_bounds: The nominal least and greatest value of each number of a behaviour.
        max_steps: The length of a whole episode, if `Environment.limited_to` can shorten it.
        comparable: Whether fitness compares from one generation to the next. In self-play it does
            not, and the champion then comes from the latest generation.
    """

    observation: Observation
    action: Action
    behaviours: int = 0
    fitness_bounds: tuple[float, float] | None = None
    noisy: bool = True
    target: float | None = None
    confirm_episodes: int = 0
    results: Mapping[str, int] = attrs.field(factory=dict, hash=False, kw_only=True)
    behaviour_bounds: tuple[tuple[float, float], ...] | None = attrs.field(
        default=None, kw_only=True
    )
    max_steps: int | None = attrs.field(default=None, kw_only=True)
    comparable: bool = attrs.field(default=True, kw_only=True)

    @property
    def row_length(self) -> int:
        """The numbers that an episode ends in, as `Result` lays them out."""
        return _BEHAVIOUR + self.behaviours + sum(self.results.values())


class Domain(NamedTuple):
    """Where a vector genome lies. Each is [width].

    Attributes:
        centre: Where a search starts.
        low: The least value of each number, or -inf.
        high: The greatest, or inf.
        scale: The distance between the two, or 1 where there is none.
    """

    centre: Floats
    low: Floats
    high: Floats
    scale: Floats


@attrs.define(eq=False)
class Outcome:
    """How n individuals did.

    Attributes:
        fitness: [n]
        behaviour: [n, behaviours]
        solved: [n]
        steps: In all.
        columns: The task's named results, [n, width].
        lengths: [n] The mean steps of an episode, if known.
        approximate: Whether the fitness is not the task's own on whole episodes. The champion is
            then picked on fresh ones.
    """

    fitness: Floats
    behaviour: Floats
    solved: Array
    steps: int
    columns: dict[str, Array] = attrs.Factory(dict)
    lengths: Floats | None = None
    approximate: bool = False

    @classmethod
    def average(
        cls, episodes: Floats, target: float | None = None, results: Mapping[str, int] | None = None
    ) -> Outcome:
        """From [n, episodes, row length], with rows as `Result` and `results` lay them out."""
        steps = int(episodes[:, :, _STEPS].sum())
        if episodes.shape[1] == 1:
            means = episodes[:, 0]
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                means = episodes.sum(1) / episodes.shape[1]
        fitness, rest, columns = means[:, _FITNESS], means[:, _BEHAVIOUR:], {}
        for name, width in reversed(list((results or {}).items())):
            rest, columns[name] = rest[:, :-width], rest[:, -width:]
        solved = means[:, _SOLVED] == 1.0 if target is None else fitness >= target
        return cls(fitness, rest, solved, steps, columns, means[:, _STEPS])


@attrs.define(eq=False)
class Contest:
    """A generation that awaits evaluation. `Selection.judge` decides who plays which episodes.

    Attributes:
        batch: The individuals: kept rows that are stale, then the candidates.
        episodes: The run's setting of that name.
        steps: All that have been played so far.
        shortened: Whether any episode was cut short.
    """

    batch: Population
    episodes: int
    _play: Callable[[Indices | None, int, int | None, bool, int], Outcome]
    steps: int = 0
    shortened: bool = False
    _rounds: int = 0

    def play(
        self,
        rows: Indices | None = None,
        episodes: int | None = None,
        *,
        max_steps: int | None = None,
        shared: bool = False,
    ) -> Outcome:
        """Plays a round of fresh episodes.

        Args:
            rows: Who plays. Default: all.
            episodes: For each of them. Default: the run's setting.
            max_steps: Cuts episodes short, on a task that states its `max_steps`.
            shared: Whether all meet the same episodes.
        """
        outcome = self._play(rows, episodes or self.episodes, max_steps, shared, self._rounds)
        self.steps, self._rounds = self.steps + outcome.steps, self._rounds + 1
        self.shortened |= outcome.approximate
        return outcome


@attrs.define(eq=False)
class Plan:
    """Selection's orders for one generation.

    Attributes:
        parents: [m, arity] The rows that each of m candidates is bred from.
        keep: The rows that are remembered, in order, or None for all of them.
        challenges: [m] The kept row that each candidate may replace, if any.
        reevaluate: Whether kept rows are evaluated again even though the task is unchanged.
        columns: Arrays, [m, ...], for the candidates to carry.
        repeats: Some kept rows that play again. Copies of them come first among the candidates,
            with their own ids, and each challenges its own row. `Population.pooled` averages
            the two. They are left out when all kept rows are evaluated again.
    """

    parents: Indices
    keep: Indices | None = None
    challenges: Indices | None = None
    reevaluate: bool = False
    columns: dict[str, Array] = attrs.Factory(dict)
    repeats: Indices | None = None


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

    @classmethod
    def class_for(cls, values: Mapping[str, Any]) -> type[Component]:
        """The class to build: another, if the settings depend on code that one of them names."""
        return cls

    def setup(self, experiment: Experiment) -> None:
        """Reads sizes from the other parts, and raises `UsageError` if it cannot work with them."""
        return

    def task_changed(self) -> None:
        """The schedule has changed a setting of the task."""
        return

    def fitness_outdated(self) -> None:
        """No result so far holds any longer, and the kept rows are about to be evaluated again.

        It follows a change of the task, or an `update_state` that returned True.
        """
        return

    def record(self, evaluated: Population) -> dict[str, float]:
        """Sees a generation's evaluations, last. Returns columns for `metrics.csv`."""
        return {}

    def update_state(self, evaluated: Population) -> bool | None:
        """Learns from a generation's fitness, scores and columns, once the survivors are chosen.

        Return True if that puts earlier fitness out of date, as a new normaliser or new opponents
        do. Kept rows are then evaluated again.
        """
        return None

    def tables(self) -> dict[str, dict[str, Array]]:
        """Further numeric tables, as name → column → values. Each is saved as `<name>.csv`."""
        return {}

    def files(self) -> dict[str, Path]:
        """The settings that name an input file, with its path. The run's folder keeps a copy."""
        return {}

    def user_code(self) -> dict[str, object]:
        """Objects that decide the results, beside the class itself: a function that it loads, say.

        A run notices if they change. It may be called before `setup`.
        """
        return {}

    def libraries(self) -> list[str]:
        """The distributions whose versions decide the results, for `summary.json`."""
        return []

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
    def evaluate(self, networks: Phenotypes, keys: Array, workers: Workers) -> Outcome:
        """Plays an episode for each of `keys`, uint64 [n, episodes], and changes no state.

        An episode depends only on its network, its key and the task's settings.
        """

    def limited_to(self, steps: int) -> Environment:
        """This task with shorter episodes. It is called only if `spec` states `max_steps`."""
        raise EvocoreError("This task states max_steps, so it must implement limited_to().")

    def record_observations(self) -> None:
        """Asks for the column `observed` in each outcome, if the task can give it.

        It holds a mean episode's steps, the sum of each input, and the sum of each one's square.
        """
        return

    def earlier_champions(self) -> Array | None:
        """If fitness is not `comparable`: genomes, [k, width], that join the final play-off."""
        return None

    def close(self) -> None:
        """Releases what the task holds. Every copy is closed, however the run ends."""
        return

    def confirm(self, network: Phenotypes, keys: Array, workers: Workers) -> bool:
        """Tests a claimed solution on `TaskSpec.confirm_episodes` episodes, outside the budget."""
        return bool(self.evaluate(network, keys, workers).solved[0])

    def review(self, champion: Phenotypes, keys: Array, workers: Workers) -> dict[str, float]:
        """Further figures about the champion, for `summary.json`."""
        return {}

    def frames(self, policy: Policy, key: int) -> Iterable[Array]:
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
    def express(self, genomes: Array) -> Phenotypes:
        """One phenotype for each genome, such as `Networks`."""

    @abstractmethod
    def distance(self, a: Array, a_rows: Indices, b: Array, b_rows: Indices) -> Floats:
        """For each i, the distance from genome `a[a_rows[i]]` to genome `b[b_rows[i]]`."""

    def complexity(self, genomes: Array) -> Indices:
        """The number of links that each genome expresses."""
        return self.express(genomes).complexity()

    def bounded_domain(self) -> Domain | None:
        """For a vector with bounds. The loop clips what variation breeds to them."""
        return None

    def innermost(self) -> Genome:
        """The genome that variation acts on: this one, unless it only expresses another's rows."""
        return self

    def around(self, network: Phenotypes, count: int, rng: Generator) -> Array:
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
        """One candidate for each row of `parents`, [m, arity]. With arity 0, any number."""

    def default_population(self, experiment: Experiment) -> int | None:
        """The size unless the user gives one, in place of the selection's. The genome is set up."""
        return None

    def first_genomes(self, genomes: Array, rng: Generator) -> Array:
        """A new population, given the genome's own. A method with a distribution samples that."""
        return genomes

    def incumbents(self) -> Array | None:
        """Genomes, [k, width], that contend for champion though never evaluated: a mean, say."""
        return None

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
        """The next population. For a new population, `kept` is empty.

        It may outnumber a batch, and may be `kept.put(...)`.
        """

    def judge(self, contest: Contest) -> Outcome:
        """Has a generation's episodes played, and changes no state. Returns a row for each."""
        return contest.play()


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
