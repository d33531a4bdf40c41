"""The generation loop. Read `generations`, `ask`, `evaluate` and `tell`: the rest serves them."""

import contextlib
import enum
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evocore.bookkeeping.champion_test import TEST_EPISODES, count_test, is_test_due
from evocore.bookkeeping.metrics import count_generation
from evocore.bookkeeping.progress import Progress
from evocore.bookkeeping.records import RECORDS, with_new_records
from evocore.bookkeeping.results import checked, store_results
from evocore.compiled.randomness import episode_keys
from evocore.errors import EpisodeError, EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policies, Policy
from evocore.parallel.limits import one_blas_thread
from evocore.parallel.workers import Workers
from evocore.population import REPEATS, Array, Floats, Indices, Population
from evocore.roles import Contest, Outcome, Plan
from evocore.settings import plain

__all__ = ["RECORDS", "Evolution", "Progress", "Stream"]

ROUND_STRIDE = 16  # between the streams of a generation's rounds of episodes


class Stream(enum.IntEnum):
    """The uses of episodes. No two share a key."""

    EVOLVE, CONFIRM, PICK_CHAMPION, SCORE_CHAMPION, EVALUATE, TEST = range(6)


class Evolution:
    """One run of an experiment.

    Attributes:
        population: The survivors. Between `ask` and `tell`, only the rows that are kept.
        candidates: Between `ask` and `tell`, the individuals just bred.
        records: Copies of the best few evaluations since the task last changed, best first.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.progress = Progress(failed=0)
        self.rng = np.random.default_rng(experiment.settings.seed)
        self._nobody = self._newborn(np.zeros((0, 0)), None, None, {})
        self.population = self.records = self._nobody
        self.candidates: Population | None = None
        self._asked: Policies | None = None

    def generations(
        self, workers: Workers, guard: Callable[[], Any] = contextlib.nullcontext
    ) -> Iterator[dict[str, float]]:
        """Runs to the end, yielding metrics. In `guard`, no state changes, so it may be stopped."""
        while not self.finished:
            networks = self.ask().networks
            with guard():
                outcome, test = self.evaluate(networks, workers), self._test(workers)
            yield self._tell(outcome) | self._test_column(test)

    def ask(self) -> Policies:
        """The policies to evaluate: stale kept rows, then candidates. The same until `tell`."""
        parts, done = self.experiment, self.progress
        if self.candidates is None:
            self._follow_schedule()
            with one_blas_thread():
                plan = parts.selection.plan(self.population, self.rng) if done.generation else None
                self.candidates = self._start_anew() if plan is None else self._breed(plan)
        if self._asked is None:
            self._batch = self.population.join(self.candidates) if done.stale else self.candidates
            networks = self._express(self._batch.genomes)
            self._asked = Policies(networks, parts.task.observation, parts.task.action)
        return self._asked

    def evaluate(self, networks: Phenotypes, workers: Workers) -> Outcome:
        """Has the asked networks play the task, as the selection sees fit. It changes no state."""
        play = functools.partial(self._play, networks, workers)
        contest = Contest(self._batch, self.experiment.settings.episodes, play)
        outcome = self.experiment.selection.judge(contest)
        outcome.steps = contest.steps
        outcome.approximate |= contest.shortened
        outcome.solved = self._confirmed(outcome, networks, workers)
        return outcome

    def _tell(self, outcome: Outcome) -> dict[str, float]:
        parts, done, batch = self.experiment, self.progress, self._batch
        solving = store_results(parts, batch, outcome, self._finite, done.generation)
        kept, candidates = self._score(batch)
        self.population = parts.selection.survivors(kept, candidates, self.rng)
        if done.changed or done.approximate or not parts.task.comparable:
            self.records = self._nobody
        self.records = with_new_records(self.records, batch, solving)
        done.approximate = outcome.approximate
        done.shortened |= outcome.approximate
        for _, component in parts.components():
            done.outdated |= bool(component.update_state(batch))
        row = count_generation(parts, done, batch, solving, outcome.steps)
        done.generation += 1
        self.candidates = self._asked = None
        return row

    def tell(
        self,
        fitness: ArrayLike,
        behaviour: ArrayLike | None = None,
        *,
        solved: ArrayLike | None = None,
        steps: int = 0,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> dict[str, float]:
        """Takes your own results for the asked policies, in order. Returns the row of metrics.

        On a task with several objectives, `fitness` may be those, [n, objectives].
        """
        if self.candidates is None:
            raise UsageError("tell() needs an ask() before it.")
        count = len(self.ask())
        flags = np.zeros(count) if solved is None else checked(solved, (count,), "solved flags")
        named, objectives = dict(columns or {}), self.experiment.task.results.get("objective")
        if objectives and "objective" not in named:
            named["objective"] = values = checked(fitness, (count, objectives), "objectives")
            fitness = values.mean(1)
        given: Any = fitness, behaviour, flags != 0, steps, named
        with one_blas_thread():
            return self._tell(Outcome(*given))

    @property
    def finished(self) -> bool:
        """Whether a budget is spent, or the task is solved and that is to end the run."""
        return self.candidates is None and self.share_spent >= 1.0

    @property
    def share_spent(self) -> float:
        """How much of the run lies behind it, from 0 to 1."""
        settings, done = self.experiment.settings, self.progress
        solved = done.solved_at is not None
        return settings.share_spent(done.generation, done.evaluations, done.env_steps, solved)

    def champion(self) -> Policy:
        """The best policy seen on the task as it now stands.

        If fitness does not compare across generations, it is the best of the latest.
        """
        if not len(self.records):
            raise UsageError("There is no champion before the first tell().")
        return self.policy(self.records.genomes[:1], float(self.records.fitness[0]))

    def policy(self, genome: Array, fitness: float) -> Policy:
        """Expresses one genome, [1, width], with notes on where it comes from."""
        parts = self.experiment
        info = {"fitness": fitness, "env": parts.names["env"], "scheduled": self.progress.scheduled}
        return Policy(parts.genome.express(genome), parts.task.observation, parts.task.action, info)

    def keys(self, stream: int, individuals: int, episodes: int) -> Array:
        """This generation's episode keys, [individuals, episodes]."""
        seed = self.experiment.settings.seed
        return episode_keys(seed, int(stream), self.progress.generation, individuals, episodes)

    def change_task(self) -> None:
        """Has the run go on as if a schedule had changed the task: no earlier result counts."""
        done = self.progress
        done.solved_at, self._asked = None, None
        if self.candidates is None:
            done.outdated = True
        else:
            done.changed = done.stale = True
            is_repeat = np.isin(self.candidates.ids, self.population.ids)
            self.candidates = self.candidates.take(np.flatnonzero(~is_repeat))
            self._drop_results()
        for _, component in self.experiment.components():
            component.task_changed()

    # The steps of `ask`.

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
        done.changed, done.outdated = done.changed or done.outdated, False
        if done.changed:
            self._drop_results()

    def _drop_results(self) -> None:
        if REPEATS in self.population.columns:
            none = np.zeros(len(self.population), np.int64)
            self.population = self.population.with_columns(**{REPEATS: none})
        for _, component in self.experiment.components():
            component.fitness_outdated()

    def _start_anew(self) -> Population:
        parts, rng = self.experiment, self.rng
        if parts.start is None:
            genomes = parts.genome.create(parts.population, rng)
        else:
            genomes = parts.genome.around(parts.start.network, parts.population, rng)
        genomes = parts.variation.first_genomes(genomes, rng)
        self.population, self.progress.stale = self._nobody, False
        return self._newborn(genomes, None, None, parts.variation.first_columns(genomes, rng))

    def _breed(self, plan: Plan) -> Population:
        bred = self.experiment.variation.breed(self.population, plan.parents, self.rng)
        columns = plan.columns | bred.columns
        candidates = self._newborn(bred.genomes, bred.parents, plan.challenges, columns)
        if plan.keep is not None:
            self.population = self.population.take(plan.keep)
        self.progress.stale = self.progress.changed or plan.reevaluate
        if plan.repeats is None or self.progress.stale:
            return candidates
        again = attrs.evolve(self.population.take(plan.repeats), challenges=plan.repeats)
        return again.join(candidates)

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
        if count and (domain := self.experiment.genome.bounded_domain()):
            genomes = genomes.clip(domain.low, domain.high)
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

    def _express(self, genomes: Array) -> Phenotypes:
        parts = self.experiment
        networks = parts.genome.express(genomes)
        has = len(networks), networks.inputs, networks.outputs
        needs = len(genomes), parts.task.observation.size, parts.task.action.size
        try:
            if has != needs:
                raise ValueError(f"its count, inputs and outputs are {has}, and not {needs}")
            self._finite = networks.check()
        except ValueError as error:
            name = parts.names["genome"]
            raise EvocoreError(f"genome={name} expressed an invalid network: {error}.") from None
        return networks

    # The steps of `evaluate`.

    def _play(
        self,
        networks: Phenotypes,
        workers: Workers,
        rows: Indices | None,
        episodes: int,
        max_steps: int | None,
        shared: bool,
        round_number: int,
    ) -> Outcome:
        env, whole, ids = self.experiment.env, self.experiment.task.max_steps, self._batch.ids
        if rows is not None:
            networks, ids = networks.take(rows), ids[rows]
        stream = Stream.EVOLVE + ROUND_STRIDE * round_number
        keys = self.keys(stream, 1 if shared else len(ids), episodes)
        if shared:
            keys = keys.repeat(len(ids), 0)
        if max_steps is not None and whole is not None and max_steps < whole:
            env = env.limited_to(max_steps)
        try:
            outcome = env.evaluate(networks, keys, workers)
        except EpisodeError as error:
            who = f"Individual {ids[error.row]} of generation {self.progress.generation}"
            raise EvocoreError(f"{who}: {error}") from error.__cause__
        outcome.approximate |= env is not self.experiment.env
        return outcome

    def _confirmed(self, outcome: Outcome, networks: Phenotypes, workers: Workers) -> Array:
        """The solutions that count. Where a claim needs further episodes, only the best plays."""
        parts, episodes = self.experiment, self.experiment.task.confirm_episodes
        if not ((episodes or outcome.approximate) and outcome.solved.any()):
            return outcome.solved
        best = int(np.where(outcome.solved, outcome.fitness, -np.inf).argmax())
        solved = np.zeros(len(networks), bool)
        if self.progress.solved_at is None:
            keys = self.keys(Stream.CONFIRM, 1, episodes or parts.settings.episodes)
            solved[best] = parts.env.confirm(networks.take([best]), keys, workers)
        return solved

    def _test(self, workers: Workers) -> Outcome | None:
        """The champion so far on fresh, whole episodes, when due. The search never sees it."""
        parts = self.experiment
        if not is_test_due(parts, self.progress):
            return None
        incumbents = parts.variation.incumbents()
        genome = (self.records.genomes if incumbents is None else incumbents)[:1]
        keys = self.keys(Stream.TEST, 1, TEST_EPISODES)
        return parts.env.evaluate(parts.genome.express(genome), keys, workers)

    # The steps of `tell`.

    def _test_column(self, test: Outcome | None) -> dict[str, float]:
        return count_test(self.experiment, self.progress, test)

    def _score(self, batch: Population) -> tuple[Population, Population]:
        """Asks the archive. Returns the kept rows and the candidates, with their scores."""
        kept = self.population
        if self.progress.stale:
            batch.score, _ = self._archive_scores(batch, self._nobody)
            return batch.split(len(kept))
        batch.score, score = self._archive_scores(batch, kept)
        if score is not kept.score:
            kept = attrs.evolve(kept, score=score)  # an observer may hold the old one
        return kept, batch

    def _archive_scores(self, fresh: Population, kept: Population) -> tuple[Floats, Floats]:
        """Failed rows score -inf, and the archive never sees them."""
        # `kept` may be a large archive, which is neither searched nor copied without need.
        rows, kept_rows = _working(fresh), _working(kept) if self.progress.failed else None
        score, kept_score = self.experiment.archive.score(
            fresh if rows is None else fresh.take(rows),
            kept if kept_rows is None else kept.take(kept_rows),
            self.rng,
        )
        return _spread(score, rows, len(fresh)), _spread(kept_score, kept_rows, len(kept))


def _working(group: Population) -> Indices | None:
    """The rows that have not failed, or None for all of them."""
    rows: Indices = (group.fitness > -np.inf).nonzero()[0]
    return None if len(rows) == len(group) else rows


def _spread(score: Floats, rows: Indices | None, count: int) -> Floats:
    """The scores of `_working` rows, with -inf for the others."""
    if rows is None:
        return score
    whole = np.full(count, -np.inf)
    whole[rows] = score
    return whole
