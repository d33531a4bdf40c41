"""Ctrl-C and SIGTERM, held back until the run can be saved."""

import contextlib
import shlex
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work in `folder`, which is saved."""

    def __init__(self, number: int, command: str = "") -> None:
        super().__init__(f"Stopped and saved. To go on: {command}")
        self.number = number


def resume_command(folder: Path, *extra: str) -> str:
    """What to type to continue."""
    return shlex.join(["python", "-m", "evocore", "resume", str(folder), *extra])


class Signals:
    """Notes a signal, and raises it at once only while `safe` is set."""

    def __init__(self) -> None:
        self.received = 0
        self.safe = False

    def __call__(self, number: int, _: object) -> None:
        self.received = number
        if self.safe:
            self.safe = False
            raise Interrupted(number)

    def allow(self) -> None:
        """Starts a stretch that changes no state, and so may be abandoned."""
        self.safe = True
        if self.received:
            self(self.received, None)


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
