"""Worker processes on this machine. Each has an executor of its own, so a crash ends only one."""

import concurrent.futures as futures
import contextlib
import importlib
import multiprocessing
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from evocore.parallel import in_worker
from evocore.parallel.limits import ONE_THREAD, hung
from evocore.parallel.pickled import PickledTask

_STARTING = threading.Lock()


class Processes:
    """Up to `count` long-lived processes, which start when they are first needed."""

    def __init__(self, count: int, idle_seconds: float | None = None) -> None:
        self.count = count
        self._all = [_Process(idle_seconds) for _ in range(count)]
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        for process in self._all:
            self._idle.put(process)
        self._threads = futures.ThreadPoolExecutor(count)

    def submit(
        self, pickled: PickledTask, arguments: tuple[Any, ...], timeout: float | None
    ) -> futures.Future[Any]:
        """Calls a pickled task. If its process dies, the future holds a `BrokenExecutor`."""
        return self._threads.submit(self._call, pickled, arguments, timeout)

    def close(self) -> None:
        """Interrupts the tasks, lets them close what they hold, and ends the processes."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        closing = [process.stop() for process in self._all]
        try:
            futures.wait([future for future in closing if future], in_worker.GRACE_SECONDS)
        finally:
            for process in self._all:
                process.kill()
        self._threads.shutdown()

    def _call(self, pickled: PickledTask, arguments: tuple[Any, ...], timeout: float | None) -> Any:
        process = self._idle.get()
        try:
            return process.call(pickled, arguments, timeout)
        finally:
            self._idle.put(process)


class _Process:
    def __init__(self, idle_seconds: float | None) -> None:
        self._idle_seconds = idle_seconds
        self._executor: Any = None
        self._token, self._stopped = "", False
        self._lock = threading.RLock()

    def call(self, pickled: PickledTask, arguments: tuple[Any, ...], timeout: float | None) -> Any:
        try:
            while True:
                if self._token != pickled.token:
                    self._submit(pickled.warm_up).result()
                    self._result(self._submit(in_worker.load, pickled), timeout and timeout + 60)
                    self._token = pickled.token
                try:
                    return self._result(self._submit(in_worker.call, arguments), timeout)
                except in_worker.NotLoadedError:  # the process was idle too long, and is a new one
                    self._token = ""
        except futures.BrokenExecutor:
            self.kill()
            raise

    def stop(self) -> futures.Future[Any] | None:
        """Asks the task to stop and close. The future is done once it has."""
        with self._lock:
            closing = None
            if self._executor is not None:
                with contextlib.suppress(futures.BrokenExecutor, OSError):
                    self._to_worker.send_bytes(b"stop")
                    closing = self._submit(in_worker.unload)
            self._stopped = True
            return closing

    def kill(self) -> None:
        """Ends the process, and any that it started."""
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                self._to_worker.close()
                self._from_parent.close()
            self._executor, self._token = None, ""

    def _submit(self, function: Any, *arguments: Any) -> futures.Future[Any]:
        with self._lock, contextlib.ExitStack() as stack:
            if self._stopped:
                raise futures.CancelledError
            if self._executor is None:
                stack.enter_context(_starting())
                self._start()
            future: futures.Future[Any] = self._executor.submit(function, *arguments)
            return future

    def _start(self) -> None:
        import loky

        self._from_parent, self._to_worker = multiprocessing.Pipe(duplex=False)
        self._executor = loky.ProcessPoolExecutor(
            1,
            timeout=self._idle_seconds,
            initializer=in_worker.serve,
            initargs=(self._from_parent,),
            env=ONE_THREAD,
        )

    @staticmethod
    def _result(future: futures.Future[Any], timeout: float | None) -> Any:
        if timeout is not None and not futures.wait([future], timeout).done:
            raise hung(timeout)
        return future.result()


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    """A process that starts in here hears no Ctrl-C until it serves, so it prints no traceback."""
    with _STARTING, contextlib.ExitStack() as stack:
        # A daemon, as in a `multiprocessing.Pool`, may have no children. Ours end with it anyway.
        this = multiprocessing.current_process()
        stack.callback(setattr, this, "daemon", this.daemon)
        this.daemon = False
        if sys.platform != "win32":
            for package in ("multiprocessing", "loky.backend"):  # starting one lifts the mask
                importlib.import_module(f"{package}.resource_tracker").ensure_running()
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
