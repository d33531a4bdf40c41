"""Where episodes run: threads for compiled tasks, and an `Executor` for those stepped in Python."""

import concurrent.futures as futures
import contextlib
import hashlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import cloudpickle

from evocore.errors import EvocoreError, UsageError

CRASHES = 3  # in one batch, before giving up
CONNECT_SECONDS = 4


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
        self._executor: Any = None
        self._client: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every thread and process."""
        if self._threads is not None:
            self._threads.shutdown()
        if self._client is not None:
            self._client.close()
        elif self._executor is not None:
            self._executor.shutdown(kill_workers=True)
        self._threads = self._executor = self._client = None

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

    def pack(self, task: Callable[..., Any]) -> "Parcel":
        """Prepares a callable for `map`."""
        # Only workers=1 runs in place. By default even one core gets a process, which may crash.
        if self.count == 1 and self._cluster is None and not self._optional:
            return Parcel(task, b"")
        try:
            return Parcel(task, cloudpickle.dumps(task))
        except Exception as error:  # each library refuses in its own way
            if self._optional:
                return Parcel(task, b"")
            raise UsageError(f"The task cannot go to workers: {error}. Use workers=1.") from None

    def start(self, warm_up: Callable[[], None]) -> None:
        """Starts the processes or connects, and has `warm_up` run there outside any time limit."""
        self._warm_up = warm_up
        if self._executor is not None:
            return
        if self._cluster is None:
            import loky

            self._executor = loky.ProcessPoolExecutor(
                self.count, initializer=serve, initargs=(os.getpid(), warm_up)
            )
            with contextlib.suppress(futures.BrokenExecutor):  # `map` meets it again, and counts
                self._executor.submit(int).result()
        else:
            self._client = _connect(self._cluster)
            try:
                self._client.run(warm_up)
            except Exception as error:
                raise EvocoreError(
                    f"cluster: its workers cannot run evocore ({type(error).__name__}: {error}). "
                    "Install the same version on each."
                ) from None
            self.count = len(self._client.nthreads())
            self._executor = self._client.get_executor(pure=False)

    def map(self, parcel: "Parcel", jobs: Sequence[tuple[Any, ...]], timeout: float) -> list[Any]:
        """The task's result for each job's arguments. A dead worker's jobs are done again."""
        if not parcel.content:
            results = []
            for job in jobs:
                with _alarm(timeout):
                    results.append(parcel.task(*job))
            return results
        done: dict[int, Any] = {}
        for _ in range(CRASHES):
            try:
                self._gather(parcel, jobs, timeout, done)
                return [done[index] for index in range(len(jobs))]
            except futures.BrokenExecutor:
                self.close()
                self.start(self._warm_up)
            except Exception as error:
                if type(error).__name__ == "KilledWorker":  # Dask has tried again already
                    break
                if self._client is not None and self._client.status != "running":
                    raise EvocoreError(
                        f"cluster: the scheduler at {self._cluster} has gone. Resume the run with "
                        "another cluster=, or with none."
                    ) from None
                raise
        raise EvocoreError(
            "The task keeps killing its worker process: it crashes, exits or runs out of memory. "
            "Try workers=1 to see how it ends."
        )

    def _gather(
        self,
        parcel: "Parcel",
        jobs: Sequence[tuple[Any, ...]],
        timeout: float,
        done: dict[int, Any],
    ) -> None:
        def submit(index: int, content: bytes) -> None:
            pending[self._executor.submit(_call, parcel.token, content, jobs[index])] = index

        pending: dict[futures.Future[Any], int] = {}
        for index in sorted(set(range(len(jobs))) - set(done)):
            submit(index, b"")
        while pending:
            finished, _ = futures.wait(pending, timeout, futures.FIRST_COMPLETED)
            if not finished:
                raise _hung(timeout, on_cluster=self._client is not None)
            for future in finished:
                index = pending.pop(future)
                if (result := future.result()) is None:  # that worker has not seen the task yet
                    submit(index, parcel.content)
                else:
                    done[index] = result


class Parcel:
    """A task and its pickle, which each worker receives once. Without one it runs in place."""

    def __init__(self, task: Callable[..., Any], content: bytes) -> None:
        self.task, self.content = task, content
        self.token = hashlib.sha256(content).hexdigest()


_unpacked: dict[str, Callable[..., Any]] = {}
_one_at_a_time = threading.Lock()  # a Dask worker may have threads, and tasks are not thread-safe


def _call(token: str, content: bytes, arguments: tuple[Any, ...]) -> Any:
    with _one_at_a_time:
        if token not in _unpacked:
            if not content:
                return None
            _unpacked.clear()
            try:
                _unpacked[token] = pickle.loads(content)
            except Exception as error:
                raise EvocoreError(
                    f"A worker cannot load the task ({type(error).__name__}: {error}). Install "
                    "what it imports where the workers run, or use workers=1."
                ) from None
        return _unpacked[token](*arguments)


def serve(parent: int, warm_up: Callable[[], object] = int) -> None:
    """Makes this process a worker, which ends soon after `parent` does, even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves the run and then ends us

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    warm_up()


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError("cluster: Dask is missing. Install evocore's 'dask' extra.") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UsageError(
            f"cluster: no Dask scheduler answers at {address}. Start one with 'dask scheduler'."
        ) from None
    try:
        client.wait_for_workers(1, timeout=5 * CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise UsageError(f"cluster: it has no workers. Start 'dask worker {address}'.") from None
    return client


class Hang(BaseException):
    """Breaks out of a task that overran, past any `except Exception` of its own."""


def _hung(timeout: float, *, on_cluster: bool = False) -> EvocoreError:
    return EvocoreError(
        f"The task gave no result for {timeout:g} s, so it seems to hang. "
        "If it is just slow, raise env.timeout."
        + " Restart the Dask workers, which are stuck or gone."
        * on_cluster
    )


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
        raise _hung(timeout)
