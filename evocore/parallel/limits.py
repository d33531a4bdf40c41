"""Limits on a task's time and threads."""

import contextlib
import faulthandler
import functools
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from evocore.errors import EvocoreError

ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
NATIVE_SECONDS = 2.0  # past the time limit, after which a hang is taken to be in native code

may_exit = threading.Event()  # set in a worker, whose parent notices if it ends
_LOCK = threading.Lock()
_limiters: list[Any] = []  # one for each block under way; only the first does anything


def hung(timeout: float) -> EvocoreError:
    """The error for a task that overran."""
    return EvocoreError(
        f"The task gave no result for {timeout:g} s, so it seems to hang. "
        "If it is just slow, raise env.timeout."
    )


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Linear algebra rounds differently on more threads, and a worker process has one."""
    with _LOCK:
        if _limiters or ONE_THREAD.items() <= os.environ.items():
            _limiters.append(None)
        else:
            _limiters.append(_libraries(len(sys.modules)).limit(limits=1))
    try:
        yield
    finally:
        with _LOCK:
            if limiter := _limiters.pop():
                limiter.restore_original_limits()


@functools.lru_cache(1)
def _libraries(modules: int) -> Any:
    """Those with threads. Finding them is slow, and only an import brings a new one."""
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


class _Overrun(BaseException):
    """Breaks out of a task, past any `except Exception` of its own."""


@contextlib.contextmanager
def time_limit(timeout: float) -> Iterator[None]:
    """Limits work in this process, where signals allow. A worker that they cannot reach ends."""
    rang = []

    def ring(*_: object) -> None:
        rang.append(True)
        raise _Overrun

    can_exit = may_exit.is_set()
    if can_exit:
        faulthandler.dump_traceback_later(timeout + NATIVE_SECONDS, exit=True)
    is_main_thread = threading.current_thread() is threading.main_thread()
    if sys.platform != "win32" and is_main_thread:
        handler = signal.signal(signal.SIGALRM, ring)
        timer = signal.setitimer(signal.ITIMER_REAL, timeout, 1.0)  # again, if it is caught
    try:
        yield
    except _Overrun:
        pass
    finally:
        if sys.platform != "win32" and is_main_thread:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler)
        if can_exit:
            faulthandler.cancel_dump_traceback_later()
    if rang:
        raise hung(timeout)
