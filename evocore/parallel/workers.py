"""Where episodes run: threads for compiled tasks, and processes for those stepped in Python."""

import concurrent.futures as futures
import contextlib
import logging
import weakref
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any, Self, TypeAlias

from evocore.errors import EvocoreError, UsageError
from evocore.parallel import in_worker
from evocore.parallel.cluster import Cluster
from evocore.parallel.limits import time_limit
from evocore.parallel.pickled import CannotLoadError, PickledTask
from evocore.parallel.processes import Processes

CRASHES = 3  # in one batch, before giving up
PATIENCE_SECONDS = 5.0  # before a cluster's silence is mentioned

Packed: TypeAlias = PickledTask | Callable[..., Any]
"""A task for other processes, or one that runs in place."""


def available_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    import loky

    return int(loky.cpu_count())


class Workers:
    """The cores of one run. They start when first needed, and live until `close`."""

    def __init__(self, count: int | None = 1, cluster: str | None = None) -> None:
        self.count = count or available_cores()
        self._optional = count is None and cluster is None
        self._cluster, self._has_said = cluster, False
        self._threads: futures.ThreadPoolExecutor | None = None
        self._pool: Processes | Cluster | None = None
        self._in_place: Callable[..., Any] | None = None  # the task that last ran here
        self._sources: MutableMapping[PickledTask, Callable[..., Any]] = weakref.WeakKeyDictionary()
        self._unloadable: weakref.WeakSet[PickledTask] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes every copy of the task, and ends every thread and process."""
        with contextlib.ExitStack() as stack:
            stack.callback(in_worker.close, self._in_place)
            if self._threads is not None:
                stack.callback(self._threads.shutdown)
            if self._pool is not None:
                stack.callback(self._pool.close)
            self._threads = self._pool = self._in_place = None

    @property
    def has_cluster(self) -> bool:
        """Whether stepped tasks go to Dask."""
        return self._cluster is not None

    def note_unused_cluster(self) -> None:
        """Says once that work on threads does not go to the cluster."""
        if self._cluster is not None and not self._has_said:
            self._has_said = True
            logging.getLogger("evocore").warning("cluster: this task runs on this machine alone.")

    def together(self, work: Callable[[], None], most: int) -> None:
        """Calls `work` on up to `most` threads at once, this one included."""
        others = min(self.count, most) - 1
        if others < 1:
            work()
            return
        self._threads = self._threads or futures.ThreadPoolExecutor(self.count - 1)
        started = [self._threads.submit(work) for _ in range(others)]
        work()
        for future in started:
            if not future.cancel():
                future.result()

    def pack(
        self,
        task: Callable[..., Any],
        components: Sequence[Any] = (),
        warm_up: Callable[[], object] = int,
    ) -> Packed:
        """Prepares a callable for `map`. The other arguments are those of `PickledTask.of`."""
        # Only workers=1 runs in place. By default even one core gets a process, which may crash.
        if self.count > 1 or self._cluster is not None or self._optional:
            try:
                pickled = PickledTask.of(task, components, warm_up)
                self._sources[pickled] = task
                return pickled
            except Exception as error:  # each library refuses in its own way
                if not self._optional:
                    problem = f"The task cannot go to workers: {error}. Use workers=1."
                    raise UsageError(problem) from None
        warm_up()
        return task

    def capacity(self, packed: Packed) -> int:
        """How many jobs of this task run at once."""
        return self._started().count if isinstance(packed, PickledTask) else 1

    def map(self, packed: Packed, jobs: Sequence[tuple[Any, ...]], timeout: float) -> list[Any]:
        """The task's result for each job's arguments. A dead worker's job is done again."""
        if not isinstance(packed, PickledTask):
            return self._map_in_place(packed, jobs, timeout)
        if packed not in self._unloadable:
            pool = self._started()
            try:
                return _gather(pool, packed, jobs, timeout)
            except Exception as error:
                if self.has_cluster or not isinstance(error, CannotLoadError):
                    raise _meaning(pool, error) from None
                logging.getLogger("evocore").warning("%s It now runs on one core.", error)
            self._unloadable.add(packed)
            packed.warm_up()
        return self._map_in_place(self._sources[packed], jobs, timeout)

    def _map_in_place(
        self, task: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], timeout: float
    ) -> list[Any]:
        if task is not self._in_place:
            in_worker.close(self._in_place)
            self._in_place = task
        results = []
        for job in jobs:
            with time_limit(timeout):
                results.append(task(*job))
        return results

    def _started(self) -> Processes | Cluster:
        if self._pool is None:
            self._pool = Processes(self.count) if self._cluster is None else Cluster(self._cluster)
        return self._pool


def _gather(
    pool: Processes | Cluster, pickled: PickledTask, jobs: Sequence[tuple[Any, ...]], timeout: float
) -> list[Any]:
    pending = {pool.submit(pickled, job, timeout): index for index, job in enumerate(jobs)}
    results: list[Any] = [None] * len(jobs)
    crashes = 0
    while pending:
        finished, _ = futures.wait(pending, PATIENCE_SECONDS, futures.FIRST_EXCEPTION)
        if not finished and isinstance(pool, Cluster):
            pool.note_waiting()
        for future in sorted(finished, key=pending.__getitem__):
            index = pending.pop(future)
            try:
                results[index] = future.result()
            except Exception as error:
                if not isinstance(_meaning(pool, error), futures.BrokenExecutor):
                    raise
                crashes += 1
                if crashes == CRASHES:
                    raise EvocoreError(
                        "The task keeps killing its worker process: it crashes, exits or runs out "
                        "of memory. Try workers=1 to see how it ends."
                    ) from None
                pending[pool.submit(pickled, jobs[index], timeout)] = index
    return results


def _meaning(pool: Processes | Cluster, error: Exception) -> BaseException:
    return pool.explain(error) if isinstance(pool, Cluster) else error
