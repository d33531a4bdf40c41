"""The generation loop: ask, evaluate, tell."""

import enum
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evocore.compiled.randomness import episode_keys
from evocore.errors import EpisodeError, EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.network import Networks
from evocore.policy import Policies, Policy
from evocore.population import Array, Floats, Indices, Population
from evocore.roles import Outcome
from evocore.settings import numeric_columns, plain
from evocore.workers import Workers

RECORDS = 5
NO_ROWS = np.zeros(0, np.int64)


class Stream(enum.IntEnum):
    """The uses of episodes. No two share a key."""

    EVOLVE, CONFIRM, PICK_CHAMPION, SCORE_CHAMPION, EVALUATE = range(5)


@attrs.define
class Progress:
    """The loop's own state, as a checkpoint stores it."""

    generation: int = 0  # those finished, and so the number of the one under way
    evaluations: int = 0
    env_steps: int = 0
    solved_at: int | None = None
    next_id: int = 0
    scheduled: dict[str, Any] = attrs.Factory(dict)
    jumped: bool = False  # whether the schedule made a discrete change at the latest `ask`
    changed: bool = False  # whether the task changed then
    stale: bool = False  # whether the kept rows are being evaluated again


class Evolution:
    """One run of an experiment.

    Attributes:
        population: The survivors. Between `ask` and `tell`, only the rows that are kept.
        candidates: Between `ask` and `tell`, the individuals just bred.
        records: Copies of the best few evaluations since the task last changed, best first.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.progress = Progress()
        self.rng = np.random.default_rng(experiment.settings.seed)
        self._nobody = self._newborn(np.zeros((0, 0)), None, None, {})
        self.population = self.records = self._nobody
        self.candidates: Population | None = None

    @property
    def finished(self) -> bool:
        """Whether a budget is spent, or the task is solved and that is to end the run."""
        settings, done = self.experiment.settings, self.progress
        return self.candidates is None and (
            done.generation >= (settings.generations or np.inf)
            or done.evaluations >= (settings.evaluations or np.inf)
            or (settings.stop_when_solved and done.solved_at is not None)
        )

    def ask(self) -> Policies:
        """The networks to evaluate: kept rows that are stale, then the new candidates.

        Asking again before `tell` gives the same ones.
        """
        parts, done, rng = self.experiment, self.progress, self.rng
        if self.candidates is None:
            self._follow_schedule()
            plan = parts.selection.plan(self.population, rng) if done.generation else None
            if plan is None:
                genomes = self._first_genomes()
                columns = parts.variation.first_columns(genomes, rng)
                self.candidates = self._newborn(genomes, None, None, columns)
                self.population, done.stale = self._nobody, False
            else:
                bred = parts.variation.breed(self.population, plan.parents, rng)
                columns = plan.columns | bred.columns
                self.candidates = self._newborn(
                    bred.genomes, bred.parents, plan.challenges, columns
                )
                if plan.keep is not None:
                    self.population = self.population.take(plan.keep)
                done.stale = done.changed or plan.reevaluate
        self._batch = self.population.join(self.candidates) if done.stale else self.candidates
        networks = parts.genome.express(self._batch.genomes)
        return Policies(networks, parts.task.observation, parts.task.action)

    def evaluate(self, networks: Networks, workers: Workers) -> Outcome:
        """Plays the asked networks on the experiment's task. It changes no state."""
        env, task, done = self.experiment.env, self.experiment.task, self.progress
        keys = self.keys(Stream.EVOLVE, len(networks), self.experiment.settings.episodes)
        try:
            outcome = env.evaluate(networks, keys, workers)
        except EpisodeError as error:
            who = f"Individual {self._batch.ids[error.row]} of generation {done.generation}"
            raise EvocoreError(f"{who}: {error}") from error.__cause__
        if task.confirm_episodes and outcome.solved.any():
            best = int(np.where(outcome.solved, outcome.fitness, -np.inf).argmax())
            outcome.solved = np.zeros(len(networks), bool)
            if done.solved_at is None:
                keys = self.keys(Stream.CONFIRM, 1, task.confirm_episodes)
                outcome.solved[best] = env.confirm(networks.take([best]), keys, workers)
        return outcome

    def tell(
        self,
        fitness: ArrayLike,
        behaviour: ArrayLike | None = None,
        *,
        solved: ArrayLike | None = None,
        steps: int = 0,
    ) -> dict[str, float]:
        """Takes the results of the asked networks, in order. Returns the row of metrics."""
        if self.candidates is None:
            raise UsageError("tell() needs an ask() before it.")
        parts, done, batch, kept = self.experiment, self.progress, self._batch, self.population
        if solved is not None:
            solved = _numbers(solved, batch.ids.shape, "solved flags")
        working = self._store(fitness, behaviour)
        solving = NO_ROWS if solved is None else (working & np.asarray(solved, bool)).nonzero()[0]

        if done.stale:
            batch.score, _ = self._scores(batch, self._nobody)
            kept, candidates = batch.split(len(kept))
        else:
            kept, candidates = attrs.evolve(kept), batch
            batch.score, kept.score = self._scores(batch, kept)
        self.population = parts.selection.survivors(kept, candidates, self.rng)

        self._keep_records(batch, solving)
        if done.solved_at is None and len(solving):
            done.solved_at = done.evaluations + int(solving[0]) + 1
        done.evaluations += len(batch)
        done.env_steps += steps
        row = self._metrics(batch, batch.fitness[working])
        done.generation += 1
        self.candidates = None
        return row

    def champion(self) -> Policy:
        """The best policy seen on the task as it now stands."""
        if not len(self.records):
            raise UsageError("There is no champion before the first tell().")
        return self.policy(self.records.genomes[:1], float(self.records.fitness[0]))

    def policy(self, genome: Array, fitness: float) -> Policy:
        """Expresses one genome, [1, width], with notes on where it comes from."""
        parts = self.experiment
        info = {"fitness": fitness, "env": parts.names["env"], "scheduled": self.progress.scheduled}
        return Policy(parts.genome.express(genome), parts.task.observation, parts.task.action, info)

    def keys(self, stream: Stream, individuals: int, episodes: int) -> Array:
        """This generation's episode keys, [individuals, episodes]."""
        seed = self.experiment.settings.seed
        return episode_keys(seed, int(stream), self.progress.generation, individuals, episodes)

    def _follow_schedule(self) -> None:
        parts, done = self.experiment, self.progress
        values = parts.schedule.settings(done.generation, done.evaluations)
        before, done.scheduled = done.scheduled, plain(values) if values else {}
        moved = done.scheduled != before
        done.jumped = moved and done.generation > 0 and parts.schedule.discrete
        done.changed = moved and parts.apply(values)
        if done.changed:
            for _, component in parts.components():
                component.task_changed()

    def _first_genomes(self) -> Array:
        parts = self.experiment
        if parts.start is None:
            return parts.genome.create(parts.population, self.rng)
        return parts.genome.around(parts.start.network, parts.population, self.rng)

    def _newborn(
        self,
        genomes: Array,
        parents: Indices | None,
        challenges: Indices | None,
        columns: dict[str, Array],
    ) -> Population:
        count, first = len(genomes), self.progress.next_id
        self.progress.next_id += count
        if parents is None:
            parent_ids = np.full((count, self.experiment.variation.arity), -1)
        else:
            parent_ids = self.population.ids.take(parents)
            parent_ids[parents < 0] = -1
        return Population(
            np.arange(first, first + count),
            parent_ids,
            genomes,
            np.zeros(count),
            np.zeros((count, self.experiment.task.behaviours)),
            np.zeros(count),
            np.full(count, -1) if challenges is None else challenges,
            columns,
        )

    def _store(self, fitness: ArrayLike, behaviour: ArrayLike | None) -> Array:
        """Puts results into the batch. Returns the mask of those that are finite."""
        batch = self._batch
        fitness = _numbers(fitness, batch.fitness.shape, "fitness")
        working: Array = np.isfinite(fitness)
        if batch.behaviour.size:
            behaviour = _numbers(behaviour, batch.behaviour.shape, "behaviour")
            working &= np.isfinite(behaviour).all(1)
            batch.behaviour = behaviour
        if not working.all():
            if not working.any():
                raise EvocoreError(
                    f"Every fitness or behaviour of generation {self.progress.generation} is NaN "
                    "or infinite. Check the task, and whether the networks overflow."
                )
            fitness[~working] = -np.inf
            batch.behaviour[~working] = 0.0
        batch.fitness = fitness
        return working

    def _scores(self, fresh: Population, remembered: Population) -> tuple[Floats, Floats]:
        """The archive's scores, and -inf for the failed rows, which it never sees."""
        archive, groups = self.experiment.archive, (fresh, remembered)
        if min(fresh.fitness.min(), remembered.fitness.min(initial=0.0)) > -np.inf:
            return archive.score(fresh, remembered, self.rng)
        rows = [np.flatnonzero(group.fitness > -np.inf) for group in groups]
        scores = np.full(len(fresh), -np.inf), np.full(len(remembered), -np.inf)
        scores[0][rows[0]], scores[1][rows[1]] = archive.score(
            fresh.take(rows[0]), remembered.take(rows[1]), self.rng
        )
        return scores

    def _keep_records(self, batch: Population, solving: Indices) -> None:
        """Solutions rank first, then fitness. An individual appears once, at its best."""
        records = self._nobody if self.progress.changed else self.records
        if len(records) == RECORDS:
            fitter = batch.fitness.max() > records.fitness[-1]
            if not (fitter or (len(solving) and not records.columns["solved"][-1])):
                return
        solved = np.zeros(len(batch), bool)
        solved[solving] = True
        top = np.lexsort((-batch.fitness, ~solved))[:RECORDS]
        top = top[batch.fitness[top] > -np.inf]
        both = records.join(attrs.evolve(batch.take(top), columns={"solved": solved[top]}))
        order = np.lexsort((-both.fitness, ~both.columns["solved"]))
        firsts = np.sort(np.unique(both.ids[order], return_index=True)[1])
        self.records = both.take(order[firsts[:RECORDS]])

    def _metrics(self, batch: Population, finite: Floats) -> dict[str, float]:
        parts, done = self.experiment, self.progress
        row: dict[str, float] = {
            "generation": done.generation,
            "evaluations": done.evaluations,
            "env_steps": done.env_steps,
            "best_fitness": float(finite.max()),
            "mean_fitness": float((finite / len(finite)).sum()),  # a plain sum could overflow
            "failed": len(batch) - len(finite),
        }
        if done.scheduled:
            row["changed"] = int(done.jumped)
            row |= numeric_columns(done.scheduled)
        for _, component in parts.components():
            row |= component.record(batch)
        return row


def _numbers(values: ArrayLike | None, shape: tuple[int, ...], name: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:  # rows of different lengths
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"The {name} must be numbers of shape {shape}, not {values!r:.60}.")
    if array.shape != shape and (*array.shape, 1) != shape:
        raise UsageError(f"The {name} must have shape {shape}, a row a network, not {array.shape}.")
    return array.astype(np.float64, order="C").reshape(shape)
