"""What a worker process does. It holds one task at a time, and closes that before it ends."""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any

from evocore.parallel import limits
from evocore.parallel.pickled import PickledTask

GRACE_SECONDS = 10.0  # for a task to stop and close, before its process is killed

_tasks: list[Any] = []
_busy, _stopping, _orphaned = threading.Event(), threading.Event(), threading.Event()


class NotLoadedError(Exception):
    """This process has no task."""


def serve(parent: Any) -> None:
    """Makes this process a worker. It stops when the pipe `parent` says so, or closes."""
    limits.may_exit.set()
    gc.set_threshold(10_000)  # importing numba makes many objects and no garbage
    signal.signal(signal.SIGINT, _on_interrupt)
    for name in ("SIGTERM", "SIGUSR1", "SIGUSR2"):  # a scheduler means these for the parent
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def load(pickled: PickledTask) -> None:
    """Takes on a task in place of the one before."""
    unload()
    _tasks.append(pickled.open())


def unload() -> None:
    """Closes the task."""
    while _tasks:
        close(_tasks.pop())


def close(task: Any) -> None:
    """Closes a task, if it is one that can be."""
    if hasattr(task, "close"):
        task.close()


def call(arguments: tuple[Any, ...]) -> Any:
    """Calls the task."""
    if not _tasks:
        raise NotLoadedError
    try:
        _busy.set()
        if _stopping.is_set():
            raise KeyboardInterrupt
        return _tasks[0](*arguments)
    finally:
        _busy.clear()
        if _orphaned.is_set():
            _leave()


def interrupt_main_thread() -> None:
    """As Ctrl-C would, even while it sleeps."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _on_interrupt(*_: object) -> None:
    """Ctrl-C at the terminal is left to the parent, which saves the run and then stops us."""
    if _busy.is_set() and _stopping.is_set():
        raise KeyboardInterrupt
    if _orphaned.is_set():
        _leave()


def _watch(parent: Any) -> None:
    while not _orphaned.is_set():
        try:
            parent.recv_bytes()
        except (EOFError, OSError):
            _orphaned.set()
        _stopping.set()
        interrupt_main_thread()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _leave() -> None:
    try:
        unload()
    finally:
        os._exit(1)
