"""Runs a sweep's jobs, and collects their failures.

With joblib, one Hydra job a core works through the sweep and claims runs one by one, so a run
costs no composition. With any other launcher, each run is a Hydra job.
"""

import contextlib
import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path

from evocore import files
from evocore.errors import EvocoreError
from evocore.runs.folder import BusyError, locked
from evocore.runs.launcher import Launcher
from evocore.runs.shifts import Board, Jobs, Shift
from evocore.runs.signals import Interrupted, handled
from evocore.runs.sweep import Sweep
from evocore.workers import available_cores

CRASH = "Its process died: it crashed, was killed, ran out of memory or hung in native code."


def launch(
    sweep: Sweep, launcher: Launcher, show: Callable[[int, int, int], None]
) -> dict[str, str]:
    """Runs the jobs that have work left. Returns folder → error for those that failed.

    `show` is called now and then with the numbers of jobs: ended, failed, and in all.
    """
    folders = sweep.pending()
    if not folders:
        return {}
    processes, each = divide(launcher, [sweep.values[name].get("workers") for name in folders])
    jobs: Jobs = {}
    for number, name in enumerate(folders):
        values = sweep.values[name]
        jobs[number] = sweep.run(name).path, values | {"workers": values.get("workers") or each}
    board, received = Board(sweep.path.resolve() / ".launch"), []
    again = sweep.resume_command(*launcher.arguments)

    def stop(number: int, _: object) -> None:
        received.append(number)
        board.stop.touch()
        if not launcher.local:  # its jobs may wait in a queue for hours
            raise Interrupted(number, again)

    def count() -> None:
        failed, total = len(board.numbers("failed")), len(sweep.values)
        show(min(total - len(jobs) + len(board.numbers("done")) + failed, total), failed, total)

    with locked(sweep.path):
        shutil.rmtree(board.path, ignore_errors=True)
        with files.writing(board.path):
            board.path.mkdir()
        with handled(stop), _repeating(count):
            if launcher.local:
                _share(launcher, board, jobs, processes)
            else:
                _submit(launcher, board, jobs)
        errors = dict.fromkeys(jobs.keys() - board.numbers("done"), CRASH) | board.errors()
        if not errors:
            sweep.complete()
        if launcher.local:
            shutil.rmtree(board.path, ignore_errors=True)  # other launchers leave their logs there
    if received:
        raise Interrupted(received[0], again)
    return {folders[number]: error for number, error in sorted(errors.items())}


def divide(launcher: Launcher, wanted: list[int | None]) -> tuple[int, int]:
    """From each job's `workers`: how many run at once, and the cores for one that names none."""
    if not launcher.local:
        return len(wanted), launcher.cores
    processes = min(max(launcher.cores // max(count or 1 for count in wanted), 1), len(wanted))
    return processes, max(min(launcher.cores, available_cores()) // processes, 1)


@contextlib.contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    """Calls `action` a few times a second, and once at the end."""
    over = threading.Event()

    def repeat() -> None:
        with contextlib.suppress(BrokenPipeError):  # the jobs go on without a reader
            while not over.wait(0.25):
                action()
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _share(launcher: Launcher, board: Board, jobs: Jobs, processes: int) -> None:
    """A process that dies takes the pool with it. The jobs under way then run alone, in turn."""

    def attempt(numbers: set[int], count: int) -> None:
        shift = Shift(board, {number: jobs[number] for number in sorted(numbers)}, shared=True)
        with contextlib.suppress(BrokenExecutor):
            launcher.launch(shift, list(range(count)))

    idle = 0
    while not board.stop.exists() and (waiting := jobs.keys() - board.numbers("claimed")):
        attempt(waiting, processes)
        idle = 0 if waiting & board.numbers("claimed") else idle + 1
        if idle == 2:
            raise EvocoreError("The sweep's processes die before they start a job.")
        for number in sorted(board.unreported()):
            if not board.stop.exists():
                board.release(number)
                attempt({number}, 1)
            if number in board.unreported() and not board.stop.exists():
                board.report(number, CRASH)


def _submit(launcher: Launcher, board: Board, jobs: Jobs) -> None:
    """A launcher may raise at its first lost job, so this waits for the others that still run."""
    try:
        launcher.launch(Shift(board, jobs, shared=False), list(jobs))
    except Exception as error:
        if not board.numbers("claimed"):
            raise EvocoreError(f"The launcher failed: {error}") from None
        logging.getLogger("evocore").warning("The launcher lost a job: %s", error)
        while any(_busy(jobs[number][0]) for number in board.unreported()):
            time.sleep(1.0)


def _busy(folder: Path) -> bool:
    try:
        with locked(folder):
            return False
    except BusyError:
        return True
