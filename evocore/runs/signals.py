"""Ctrl-C and SIGTERM, held back until the run can be saved."""

import contextlib
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PATIENCE = 2.0  # seconds after which a second signal stops waiting for a moment to save


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work, and `command` continues it."""

    def __init__(self, number: int, command: str = "") -> None:
        super().__init__(f"Stopped and saved. To go on: {command}")
        self.number = number


def resume_command(folder: Path, *extra: str) -> str:
    """What to type to continue."""
    return shlex.join(["python", "-m", "evocore", "resume", str(folder), *extra])


class Signals:
    """Notes a signal, and raises it inside `with`, or at once if the user insists.

    A `with` block must change no state, so that it can be abandoned.
    """

    def __init__(self) -> None:
        self.received = 0
        self._safe = False
        self._first = 0.0

    def __call__(self, number: int, _: object) -> None:
        if not self.received:
            self.received, self._first = number, time.monotonic()
        if self._safe or time.monotonic() - self._first > PATIENCE:
            self._safe, self._first = False, time.monotonic()
            raise Interrupted(number)

    def __enter__(self) -> None:
        self._safe = True
        if self.received:
            self.__exit__()

    def __exit__(self, *exception: object) -> None:
        self._safe = False
        if self.received:  # even if a task caught the interrupt, since its result is then suspect
            raise Interrupted(self.received) from None


@contextlib.contextmanager
def handled(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Sends Ctrl-C and SIGTERM to `handler`. Only the main thread can, so others go without."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
