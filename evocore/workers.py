"""Where episodes run: threads for compiled tasks, and processes for those stepped in Python."""

import concurrent.futures as futures
import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from evocore.cluster import Cluster
from evocore.errors import EvocoreError, UsageError
from evocore.processes import Parcel, Processes, WarmUp, backstop, hung

__all__ = ["Parcel", "Workers", "available_cores"]

CRASHES = 3  # in one batch, before giving up


def available_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    import loky

    return int(loky.cpu_count())


class Workers:
    """The cores of one run. They start when first needed, and live until `close`."""

    def __init__(self, count: int | None = 1, cluster: str | None = None) -> None:
        self.count = count or available_cores()
        self._optional = count is None and cluster is None
        self._cluster = cluster
        self._threads: futures.ThreadPoolExecutor | None = None
        self._pool: Processes | Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every thread and process."""
        if self._threads is not None:
            self._threads.shutdown()
        if self._pool is not None:
            self._pool.close()
        self._threads = self._pool = None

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

    def pack(self, task: Callable[..., Any]) -> Parcel:
        """Prepares a callable for `map`."""
        # Only workers=1 runs in place. By default even one core gets a process, which may crash.
        in_place = self.count == 1 and self._cluster is None and not self._optional
        try:
            return Parcel(task, to_send=not in_place)
        except Exception as error:  # each library refuses in its own way
            if self._optional:
                return Parcel(task, to_send=False)
            raise UsageError(f"The task cannot go to workers: {error}. Use workers=1.") from None

    def start(self, warm_up: WarmUp) -> None:
        """Starts the processes or connects, and has `warm_up` run there outside any time limit."""
        self._warm_up = warm_up
        self._started()

    def map(self, parcel: Parcel, jobs: Sequence[tuple[Any, ...]], timeout: float) -> list[Any]:
        """The task's result for each job's arguments. A dead worker's jobs are done again."""
        done: dict[int, Any] = {}
        if not parcel.content:
            for index, job in enumerate(jobs):
                with backstop(timeout), _alarm(timeout):
                    done[index] = parcel.task(*job)
            return list(done.values())
        for _ in range(CRASHES):
            pool = self._started()
            try:
                _gather(pool, parcel, jobs, timeout, done)
                return [done[index] for index in range(len(jobs))]
            except Exception as error:
                meaning = pool.explain(error) if isinstance(pool, Cluster) else error
                if not isinstance(meaning, futures.BrokenExecutor):
                    raise meaning from None
                self.close()
        raise EvocoreError(
            "The task keeps killing its worker process: it crashes, exits or runs out of memory. "
            "Try workers=1 to see how it ends."
        )

    def _started(self) -> Processes | Cluster:
        if self._pool is None:
            if self._cluster is None:
                self._pool = Processes(self.count, self._warm_up)
            else:
                self._pool = Cluster(self._cluster, self._warm_up)
            self.count = self._pool.count
        return self._pool


def _gather(
    pool: Processes | Cluster,
    parcel: Parcel,
    jobs: Sequence[tuple[Any, ...]],
    timeout: float,
    done: dict[int, Any],
) -> None:
    """Adds the results that `done` lacks."""

    def submit(index: int, content: bytes) -> None:
        pending[pool.submit(parcel.token, content, jobs[index], timeout)] = index

    pending: dict[futures.Future[Any], int] = {}
    for index in sorted(set(range(len(jobs))) - set(done)):
        submit(index, b"")
    while pending:
        finished, _ = futures.wait(pending, timeout, futures.FIRST_COMPLETED)
        if not finished:
            raise hung(timeout)
        for future in finished:
            index = pending.pop(future)
            if (result := future.result()) is None:  # that worker has not seen the task yet
                submit(index, parcel.content)
            else:
                done[index] = result


class Hang(BaseException):
    """Breaks out of a task that overran, past any `except Exception` of its own."""


@contextlib.contextmanager
def _alarm(timeout: float) -> Iterator[None]:
    """Limits the time of work in this process, where signals allow it."""
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        yield
        return

    rang = False

    def ring(*_: object) -> None:
        nonlocal rang
        rang = True
        raise Hang

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, timeout, 1.0)  # again, if the task catches it
    try:
        with contextlib.suppress(Hang):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
    if rang:
        raise hung(timeout)
