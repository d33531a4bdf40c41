"""A Dask cluster in the place of local processes.

Each Dask worker hands tasks on to processes of its own. Dask's threads draw from the global
`random` too, which would change a task's episodes, and a task that hangs in a thread could never be
ended. Time limits count from when a task starts there, so waiting for the cluster is no hang.
"""

import concurrent.futures as futures
import contextlib
import logging
import threading
import uuid
from typing import Any

import attrs

from evocore.errors import EvocoreError, UsageError
from evocore.parallel.pickled import PickledTask
from evocore.parallel.processes import Processes

CONNECT_SECONDS = 4
IDLE_SECONDS = 120  # after which the processes of a run that was killed end


class Cluster:
    """One run's connection to a scheduler. It is used like `Processes`."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError("cluster: Dask is missing. Install evocore's 'dask' extra.") from None
        dask: Any = distributed
        try:
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise UsageError(
                f"cluster: no Dask scheduler answers at {address}. Start one with 'dask scheduler'."
            ) from None
        self._address, self._run = address, uuid.uuid4().hex
        self._executor = self._client.get_executor(pure=False)
        self._sent: tuple[str, Any] = "", None
        self._has_said = False

    @property
    def count(self) -> int:
        """The cluster's threads. Work for two makes an adaptive cluster that has none grow."""
        try:
            return sum(self._client.nthreads().values()) or 2
        except Exception as error:
            raise self.explain(error) from None

    def submit(
        self, pickled: PickledTask, arguments: tuple[Any, ...], timeout: float | None
    ) -> futures.Future[Any]:
        """As `Processes.submit`. The task travels once, as a result that jobs depend on."""
        if self._sent[0] != pickled.token:
            self._sent = pickled.token, self._client.submit(_HeldTask(pickled), pure=False)
        job = _Job(self._run, arguments, timeout)
        future: futures.Future[Any] = self._executor.submit(job, self._sent[1])
        return future

    def note_waiting(self) -> None:
        """Says once why no result comes, if none of this run's work has started."""
        if self._has_said:
            return
        if not self._client.nthreads():
            reason = f"it has no workers yet. Unless it adapts, start 'dask worker {self._address}'"
        else:
            reason = "no result has come yet. It may be busy with other work"
        self._has_said = True
        logging.getLogger("evocore").warning("Waiting for the cluster: %s.", reason)

    def explain(self, error: BaseException) -> BaseException:
        """What one of Dask's own failures means to the user."""
        if type(error).__name__ == "KilledWorker":
            return futures.BrokenExecutor()
        if self._client.status != "running":
            return EvocoreError(
                f"cluster: the scheduler at {self._address} has gone. Resume the run with another "
                "cluster=, or with none."
            )
        if isinstance(error, ImportError):
            return EvocoreError(
                f"cluster: its workers cannot run evocore ({error}). Install the same on each."
            )
        return error

    def close(self) -> None:
        """Ends this run's processes on the workers, and disconnects."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):  # a worker that has gone took them with it
                self._client.run(_close_processes, self._run, on_error="ignore")
        self._client.close()


# The rest runs on Dask's workers. The classes hide their data from Dask, which would search plain
# arguments for tasks of its own.

_processes: dict[str, Processes | None] = {}  # by run, and None once that has ended
_lock = threading.Lock()


@attrs.frozen(eq=False)
class _HeldTask:
    pickled: PickledTask

    def __call__(self) -> PickledTask:
        return self.pickled


@attrs.frozen(eq=False)
class _Job:
    run: str
    arguments: tuple[Any, ...]
    timeout: float | None

    def __call__(self, pickled: PickledTask) -> Any:
        import distributed

        dask: Any = distributed
        with _lock:
            if self.run not in _processes:
                _processes[self.run] = Processes(dask.get_worker().state.nthreads, IDLE_SECONDS)
            if (processes := _processes[self.run]) is None:
                return None  # nobody waits for it any more
            future = processes.submit(pickled, self.arguments, self.timeout)
        try:
            return future.result()
        except KeyboardInterrupt:  # its run stopped it, and Dask would take this as its own
            return None


def _close_processes(run: str) -> None:
    with _lock:
        processes, _processes[run] = _processes.get(run), None
    if processes is not None:
        processes.close()
