"""Tasks that are stepped in Python, on this process, local ones or a cluster."""

import contextlib
import random
import time
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from evocore.errors import EpisodeError
from evocore.network import Link, Networks
from evocore.policy import Policy
from evocore.population import Array, Floats
from evocore.roles import Environment, Outcome
from evocore.settings import derived, setting
from evocore.spaces import Box
from evocore.workers import Parcel, Workers

JOB_SECONDS = 0.1  # long beside the cost of sending a job, and short beside a generation


@attrs.define(slots=False)
class SteppedTask(Environment):
    """A task written in plain Python. Implement `spec` and `play`."""

    timeout: float = setting(
        300.0, "Seconds without a result before the task counts as hung", 0.01, 10**7, neutral=True
    )
    _parcel: tuple[Workers, Parcel] | None = derived()
    _episode_seconds: float = derived(JOB_SECONDS)  # only decides how the work is cut

    @abstractmethod
    def play(self, networks: Networks, keys: Array) -> Floats:
        """Plays network i on key i. Returns a row each: fitness, solved, steps, then behaviour.

        It runs on a copy made by `portable`, without `setup`. Raise `EpisodeError` on a failure.
        """

    def portable(self) -> Self:
        """The copy that workers get: the settings alone."""
        return attrs.evolve(self)

    def task_changed(self) -> None:
        self._parcel = None

    def evaluate(self, networks: Networks, keys: Array, workers: Workers) -> Outcome:
        members, flat = np.arange(len(keys)).repeat(keys.shape[1]), keys.ravel()
        results: list[Floats] = []
        first = 0
        if self._parcel is None or self._parcel[0] is not workers:
            self._parcel = workers, workers.pack(_Player(self.portable()))
            warm_up()
            if self._parcel[1].content:
                workers.start(warm_up)
        parcel = self._parcel[1]
        while first < len(flat):
            size = max(int(JOB_SECONDS / self._episode_seconds), 1)
            # Until the pace is known, a few single episodes go ahead to measure it.
            unknown = self._episode_seconds == JOB_SECONDS
            last = min(first + 2 * workers.count, len(flat)) if unknown else len(flat)
            rounds = -(-(last - first) // (size * workers.count))
            cuts = np.array_split(np.arange(first, last), min(rounds * workers.count, last - first))
            jobs = [(networks.take(members[cut]), flat[cut], members[cut]) for cut in cuts]
            played, seconds = zip(*workers.map(parcel, jobs, self.timeout), strict=True)
            pace = min(seconds) if unknown else sum(seconds) / (last - first)
            self._episode_seconds = max(pace, 1e-6)
            results += played
            first = last
        return Outcome.average(np.concatenate(results).reshape(*keys.shape, -1), self.spec().target)


@attrs.frozen
class _Player:
    task: SteppedTask

    def __call__(self, networks: Networks, keys: Array, rows: Array) -> tuple[Floats, float]:
        started = time.perf_counter()
        try:
            with kept_globals():
                return self.task.play(networks, keys), time.perf_counter() - started
        except EpisodeError as error:
            raise EpisodeError(int(rows[error.row]), error.problem) from error.__cause__


@contextlib.contextmanager
def kept_globals() -> Iterator[None]:
    """Puts `random` and `np.random` back as they were. `play` always runs inside this."""
    theirs = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(theirs[0])
        np.random.set_state(theirs[1])  # noqa: NPY002


def seed_globals(key: int) -> None:
    """Seeds `random` and `np.random`, for a task that draws from them."""
    random.seed(key)
    np.random.seed(key % 2**32)  # noqa: NPY002


def warm_up() -> None:
    """Loads the network kernels, so that no time limit covers their compilation."""
    Policy(Networks.single(1, 1, ["tanh"], [Link(0, 2, 1.0)]), Box((1,)), Box((1,)))([0.0])
