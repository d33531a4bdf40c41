"""Worker processes on this machine, and the parcels in which tasks reach them."""

import concurrent.futures as futures
import contextlib
import faulthandler
import hashlib
import importlib
import io
import marshal
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import cloudpickle

from evocore.errors import EvocoreError

WarmUp = Callable[[], object]
GRACE_SECONDS = 2.0
_serving = threading.Event()


class Parcel:
    """A task and its pickle, which each worker receives once. Without one it runs in place."""

    def __init__(self, task: Callable[..., Any], *, to_send: bool) -> None:
        self.task, self.content = task, _pickle(task) if to_send else b""
        self.token = hashlib.sha256(self.content).hexdigest()


class Processes:
    """Long-lived local processes. Each has run `warm_up` before its first task."""

    def __init__(self, count: int, warm_up: WarmUp, idle_seconds: float | None = None) -> None:
        import loky

        self.count = count
        self._executor = loky.ProcessPoolExecutor(
            count, timeout=idle_seconds, initializer=serve, initargs=(os.getpid(), warm_up)
        )
        with contextlib.suppress(futures.BrokenExecutor):  # the first task meets that again
            with starting_workers("loky"):
                first = self._executor.submit(int)
            first.result()

    def submit(
        self, token: str, content: bytes, arguments: tuple[Any, ...], timeout: float
    ) -> futures.Future[Any]:
        """Calls a parcel's task. The result is None if the worker needs its `content` first."""
        future: futures.Future[Any] = self._executor.submit(_call, token, content, arguments)
        return future

    def close(self) -> None:
        """Ends the processes, even in the middle of a task."""
        self._executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def starting_workers(loky: str) -> Iterator[None]:
    """Processes that start in this block hear no Ctrl-C until they `serve`, so print no traceback.

    This process still hears it, on another thread or after the block. `loky` names the package
    that starts them, since joblib has a copy of its own.
    """
    for package in ("multiprocessing", f"{loky}.backend"):  # starting a tracker lifts the mask
        importlib.import_module(f"{package}.resource_tracker").ensure_running()
    _mask_interrupts("SIG_BLOCK")
    try:
        yield
    finally:
        _mask_interrupts("SIG_UNBLOCK")


def _mask_interrupts(how: str) -> None:
    if os.name == "posix":
        signal.pthread_sigmask(getattr(signal, how), [signal.SIGINT])


def serve(parent: int, warm_up: WarmUp = int) -> None:
    """Makes this process a worker, which ends soon after `parent` does, even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves the run and then ends us
    _mask_interrupts("SIG_UNBLOCK")

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    _serving.set()
    warm_up()


@contextlib.contextmanager
def backstop(timeout: float) -> Iterator[None]:
    """Ends a worker that hangs in native code, out of a signal's reach. Any other process stays."""
    if _serving.is_set():
        faulthandler.dump_traceback_later(timeout + GRACE_SECONDS, exit=True)
    try:
        yield
    finally:
        if _serving.is_set():
            faulthandler.cancel_dump_traceback_later()


def hung(timeout: float) -> EvocoreError:
    """The error for a task that overran."""
    return EvocoreError(
        f"The task gave no result for {timeout:g} s, so it seems to hang. "
        "If it is just slow, raise env.timeout."
    )


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file names that tracebacks show
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickle(task: Callable[..., Any]) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(task)
    return buffer.getvalue()


_unpacked: dict[str, Callable[..., Any]] = {}


def _call(token: str, content: bytes, arguments: tuple[Any, ...]) -> Any:
    if token not in _unpacked:
        if not content:
            return None
        _unpacked.clear()
        try:
            _unpacked[token] = pickle.loads(content)
        except Exception as error:
            raise EvocoreError(
                f"A worker cannot load the task ({type(error).__name__}: {error}). Install what "
                "it imports where the workers run, or use workers=1."
            ) from None
    return _unpacked[token](*arguments)
