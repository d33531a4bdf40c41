"""The user's function of plain vectors, with no network."""

import contextlib
import random
import time
from typing import Any

import attrs
import numpy as np

from evocore.errors import EpisodeError, SettingError, UsageError
from evocore.experiment import Experiment
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.vectors import Vectors
from evocore.parallel.limits import time_limit
from evocore.parallel.workers import Workers
from evocore.population import Array, Floats, as_numbers
from evocore.roles import Outcome, TaskSpec
from evocore.settings import derived, setting
from evocore.spaces import Box, Tuple
from evocore.tasks.function import UserFunction
from evocore.tasks.returned import blank_rows, fill_rows
from evocore.tasks.stepped import kept_globals, seed_globals

CHEAP_SECONDS = 0.005  # for a generation. Sending it to workers would take as long


@attrs.define(slots=False)
class Objective(UserFunction):
    """Your own function of plain vectors, which is maximised. The champion is the vector."""

    size: int | None = setting(None, "The length of a vector", 1, 10**6)
    bounds: Any = setting(None, "[low,high] for every number, or a list with a pair for each")
    batched: bool = setting(True, "Whether it takes [n, size], or one vector at a time")
    batches: int = setting(4, "Calls that a generation is cut into, for workers to share", 1, 10**6)
    objectives: int = setting(
        1, "The numbers that it gives a vector. Fitness is their mean", 1, 100
    )
    behaviours: int = setting(0, "The length of a behaviour, for novelty", 0, 10_000)
    behaviour_bounds: Any = setting(None, "As bounds, for the behaviour")
    noisy: bool = setting(False, "Whether one vector's fitness varies from call to call")
    _spec: TaskSpec | None = derived()
    _is_cheap: bool = derived(True)  # only decides where the work is done
    _slow_calls: int = derived(0)  # in a row
    _is_checked: bool = derived(False)  # for draws from the global generators
    _has_shown_its_axes: bool = derived(False)

    def setup(self, experiment: Experiment) -> None:
        super().setup(experiment)
        if not self.noisy and self.takes("rng"):
            raise SettingError("env.noisy", "the function takes rng, so set this to true.")

    def spec(self) -> TaskSpec:
        if self._spec is None:
            if self.size is None:
                raise SettingError("env.size", "give the length of a vector, such as env.size=10.")
            if self.behaviour_bounds is not None and not self.behaviours:
                raise SettingError("env.behaviour_bounds", "it needs env.behaviours.")
            bounds = _pairs(self.bounds, self.size, "env.bounds")
            low, high = zip(*bounds, strict=True) if bounds else (None, None)
            self._spec = TaskSpec(
                Tuple(()),
                Box((self.size,), low, high, "float64"),
                self.behaviours,
                noisy=self.noisy,
                target=self.target,
                results={"objective": self.objectives} if self.objectives > 1 else {},
                behaviour_bounds=_pairs(
                    self.behaviour_bounds, self.behaviours, "env.behaviour_bounds"
                ),
            )
        return self._spec

    def evaluate(self, networks: Phenotypes, keys: Array, workers: Workers) -> Outcome:
        if not isinstance(networks, Vectors):
            raise UsageError("An objective judges plain vectors. Use genome=fixed.")
        members, flat = np.arange(len(keys)).repeat(keys.shape[1]), keys.ravel()
        # A batch's rounding and random numbers may depend on its rows, so workers have no say.
        count = min(self.batches if self.batched else 4 * workers.count, len(flat))
        ends = [len(flat) * part // count for part in range(count + 1)]
        cuts = list(map(slice, ends, ends[1:]))
        rows = blank_rows(len(flat), self.spec().row_length)
        if self._is_cheap and not workers.has_cluster:
            cuts = self._play_here(networks.arrays.values, flat, members, cuts, rows)
        if cuts:
            jobs = [(networks.take(members[cut]), flat[cut], members[cut]) for cut in cuts]
            played, seconds = self.play_jobs(jobs, workers)
            rows[cuts[0].start :] = np.concatenate(played)
            self._is_cheap = min(seconds) * count < CHEAP_SECONDS
        return self.outcome_of(rows.reshape(*keys.shape, -1))

    def play(self, networks: Phenotypes, keys: Array) -> Floats:
        rows = blank_rows(len(keys), self.spec().row_length)
        self._fill(networks.arrays.values.copy(), keys, rows)
        return rows

    def _play_here(
        self, vectors: Floats, keys: Array, members: Array, cuts: list[slice], rows: Floats
    ) -> list[slice]:
        """Plays batches in this process for as long as they are quick. Returns those left."""
        # Guarding the global generators takes longer than a quick function, so only where needed.
        guard = kept_globals() if self.noisy or not self._is_checked else contextlib.nullcontext()
        with guard, time_limit(self.timeout):
            for done, cut in enumerate(cuts, 1):
                started = time.perf_counter()
                try:
                    self._fill(vectors.take(members[cut], 0), keys[cut], rows[cut])
                except EpisodeError as error:
                    row = int(members[cut][error.row])
                    raise EpisodeError(row, error.problem) from error.__cause__
                if (time.perf_counter() - started) * len(cuts) > CHEAP_SECONDS:
                    self._slow_calls += 1
                else:
                    self._slow_calls = 0
                if self._slow_calls > 1:  # one may be a pause of the whole process
                    self._is_cheap = False
                    return cuts[done:]
        return []

    def _fill(self, vectors: Floats, keys: Array, rows: Floats) -> None:
        """Has the function judge vectors, which it may change, and writes their `rows`."""
        before = None if self.noisy or self._is_checked else _global_randomness()
        if self.batched and not self._has_shown_its_axes:
            self._check_axes(vectors, keys, rows)
        for first in range(1 if self.batched else len(keys)):
            key = int(keys[first])
            if self.noisy:
                seed_globals(key)
            result = self.call(vectors if self.batched else vectors[first], key, first)
            own = rows if self.batched else rows[first : first + 1]
            try:
                fill_rows(own, result, self.objectives, self.behaviours, batch=self.batched)
            except ValueError as error:
                problem = f"{self.name()} returned {result!r:.80}. {error}"
                if self.batched:
                    problem += " For one vector at a time, set env.batched=false."
                raise EpisodeError(first, problem) from None
        if before is not None:
            if before != _global_randomness():
                raise SettingError(
                    "env.noisy", "the function draws random numbers. Set it to true."
                )
            self._is_checked = True

    def _check_axes(self, vectors: Floats, keys: Array, rows: Floats) -> None:
        """In a square batch, a number for each column would pass for one for each row."""
        self._has_shown_its_axes = True
        widths = {self.size, self.objectives, self.behaviours}
        if len(vectors) in widths:
            picks = np.zeros(min({1, 2, 3, 4} - widths), np.int64)
            self._fill(vectors[picks], keys[picks], rows[picks])


def _pairs(bounds: Any, count: int, key: str) -> tuple[tuple[float, float], ...] | None:
    """One (low, high) for each of `count` numbers."""
    if bounds is None:
        return None
    pairs = as_numbers(bounds)
    if pairs is None or pairs.shape not in ((2,), (count, 2)):
        raise SettingError(key, f"give [low,high], or a list of {count:,} such pairs.")
    pairs = np.broadcast_to(pairs, (count, 2))
    if not (pairs[:, 0] < pairs[:, 1]).all():
        raise SettingError(key, "each low must lie below its high.")
    return tuple(map(tuple, pairs.tolist()))


def _global_randomness() -> tuple[Any, ...]:
    theirs: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), theirs[1].tobytes(), *theirs[2:]
