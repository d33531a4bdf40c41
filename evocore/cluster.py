"""A Dask cluster in the place of local processes.

Each Dask worker hands tasks on to processes of its own. Dask's threads draw from the global
`random` too, which would change a task's episodes, and a task that hangs in a thread could never be
ended.
"""

import concurrent.futures as futures
import contextlib
import multiprocessing
import threading
import uuid
from typing import Any

from evocore.errors import EvocoreError, UsageError
from evocore.processes import Processes, WarmUp, hung

CONNECT_SECONDS = 4
WORKER_SECONDS = 20  # to wait for a first worker
IDLE_SECONDS = 120  # after which the processes of a run that was killed end


class Cluster:
    """One run's connection to a scheduler. It is used like `Processes`."""

    def __init__(self, address: str, warm_up: WarmUp) -> None:
        self._address, self._run = address, (uuid.uuid4().hex, warm_up)
        self._client = _connect(address)
        try:
            self._client.run(_prepare, *self._run)
        except Exception as error:
            self.close()
            raise EvocoreError(
                f"cluster: its workers cannot run evocore ({type(error).__name__}: {error}). "
                "Install the same version on each."
            ) from None
        self.count: int = max(sum(self._client.nthreads().values()), 1)
        self._executor = self._client.get_executor(pure=False)

    def submit(
        self, token: str, content: bytes, arguments: tuple[Any, ...], timeout: float
    ) -> futures.Future[Any]:
        """As `Processes.submit`."""
        job = _Job(*self._run, token, content, arguments, timeout)
        future: futures.Future[Any] = self._executor.submit(job)
        return future

    def explain(self, error: Exception) -> Exception:
        """What one of Dask's own failures means to the user."""
        if type(error).__name__ == "KilledWorker":
            return futures.BrokenExecutor()
        if self._client.status == "running":
            return error
        return EvocoreError(
            f"cluster: the scheduler at {self._address} has gone. Resume the run with another "
            "cluster=, or with none."
        )

    def close(self) -> None:
        """Ends this run's processes on the workers, and disconnects."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):  # a worker that has gone took them with it
                self._client.run(_dismiss, self._run[0], on_error="ignore")
        self._client.close()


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
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise UsageError(f"cluster: it has no workers. Start 'dask worker {address}'.") from None
    return client


# The rest runs on Dask's workers.

_processes: dict[str, Processes | None] = {}  # by run, and None once that has ended
_lock = threading.Lock()


class _Job:
    """Opaque to Dask, which would search plain arguments for tasks of its own."""

    def __init__(self, run: str, warm_up: WarmUp, *call: Any) -> None:
        self.run, self.warm_up, self.call = run, warm_up, call

    def __call__(self) -> Any:
        import distributed

        dask: Any = distributed
        _prepare(self.run, self.warm_up, dask.get_worker())  # it may have joined late
        processes, timeout = _processes[self.run], self.call[-1]
        if processes is None:  # after another job hung, or when nobody waits any more
            raise hung(timeout)
        if not futures.wait([future := processes.submit(*self.call)], timeout).done:
            _dismiss(self.run)
            raise hung(timeout)
        return future.result()


def _prepare(run: str, warm_up: WarmUp, dask_worker: Any) -> None:
    with _lock:
        if run not in _processes:
            # A nanny's worker is a daemon, which may have no children. Ours end with it anyway.
            multiprocessing.current_process().daemon = False
            _processes[run] = Processes(dask_worker.state.nthreads, warm_up, IDLE_SECONDS)


def _dismiss(run: str) -> None:
    with _lock:
        processes, _processes[run] = _processes.get(run), None
    if processes is not None:
        processes.close()
