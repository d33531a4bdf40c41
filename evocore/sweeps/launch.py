"""Runs a sweep's jobs, and collects their failures.

By default they go to local processes. Any other launcher, and any further setting of Hydra's, makes
each one a Hydra job.
"""

import concurrent.futures as futures
import contextlib
import logging
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from evocore.config.overrides import key_of, typed_path
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.parallel.pickled import PickledTask
from evocore.parallel.processes import Processes
from evocore.parallel.workers import available_cores
from evocore.runs.signals import Interrupted, Signals
from evocore.storage import files
from evocore.storage.locks import is_locked, locked
from evocore.sweeps.folder import Sweep
from evocore.sweeps.jobs import HydraJob, JobRunner
from evocore.sweeps.plan import Work

ARRAY_SIZE = 1000  # SLURM's MaxArraySize is 1,001 unless a site raises it
CRASH = "Its process died: it crashed, was killed, ran out of memory or hung in native code."
LOCAL_KEYS = {"hydra/launcher", "hydra.launcher.n_jobs", "hydra.sweep.dir", "hydra.sweep.subdir"}
LOCAL_KEYS |= {"hydra/sweeper", "hydra.mode"}

Jobs = dict[str, tuple[Path, dict[str, Any]]]
Show = Callable[[int, int, int], None]
"""Takes the numbers of jobs: ended, failed, and in all."""


def launch(work: Work, show: Show) -> dict[str, str]:
    """Runs the jobs that have work left. Returns folder → error for those that failed."""
    sweep, total = work.sweep, len(work.values)
    folders = [folder for folder in work.values if not sweep.is_done(folder)]
    if not folders:
        return {}
    count, each = divide(work.request, [work.values[name].get("workers") for name in folders])
    jobs: Jobs = {}
    for folder in folders:
        values = work.values[folder]
        jobs[folder] = sweep.run(folder).path, values | {"workers": values.get("workers") or each}

    def progress(ended: int, failed: int) -> None:
        with contextlib.suppress(BrokenPipeError):  # the jobs go on without a reader
            show(total - len(jobs) + ended, failed, total)

    signals = Signals()
    try:
        with locked(sweep.path), signals.listening():
            if is_local(work.request):
                errors = _run_locally(work.request, jobs, count, signals, progress)
            else:
                errors = _run_through_hydra(work, jobs, signals, progress)
            _note_failures(sweep, folders, errors)
    except Interrupted as interrupt:
        interrupt.command = work.resume_command()
        raise
    return {folder: errors[folder] for folder in folders if folder in errors}


def _note_failures(sweep: Sweep, tried: list[str], errors: dict[str, str]) -> None:
    """So that reports do not judge a method by the runs that survived."""
    jobs = sweep.index.jobs
    if any(jobs[folder].failed != (folder in errors) for folder in tried):
        for folder in tried:
            jobs[folder].failed = folder in errors
        sweep.save()


def is_local(request: Request, sweepers_keys: tuple[str, ...] = ("hydra.sweeper.params",)) -> bool:
    """Whether a sweep asks for nothing but processes on this machine."""
    settings = request.composer.hydra_settings({})
    if settings["job"]["chdir"]:
        raise UsageError("hydra.job.chdir: a sweep's jobs share its paths, so they stay in place.")
    keys = {key_of(word) for word in request.source.hydra}
    further = [k for k in keys - LOCAL_KEYS if not k.startswith(sweepers_keys)]
    is_joblib = settings["runtime"]["choices"]["hydra/launcher"] == "joblib"
    return is_joblib and not (further or settings["callbacks"] or settings["job"]["env_set"])


def divide(request: Request, wanted: list[int | None]) -> tuple[int, int]:
    """From each job's `workers`: how many run at once, and the cores for one that names none."""
    launcher = request.composer.hydra_settings({})["launcher"]
    if "n_jobs" not in launcher:
        return len(wanted), launcher.get("cpus_per_task") or 1
    cores = launcher["n_jobs"]
    if cores <= 0:  # as in joblib, -1 is every core and -2 all but one
        cores = max(available_cores() + 1 + min(cores, -1), 1)
    count = min(max(cores // max(workers or 1 for workers in wanted), 1), len(wanted))
    return count, max(min(cores, available_cores()) // count, 1)


def pickled_for_processes(task: Callable[..., Any], request: Request) -> PickledTask:
    """`task`, which holds the components that `request` was given."""
    try:
        return PickledTask.of(task, list(request.given.values()))
    except Exception as error:  # each library refuses in its own way
        raise UsageError(f"The task cannot go to the sweep's processes: {error}.") from None


def _run_locally(
    request: Request, jobs: Jobs, count: int, signals: Signals, progress: Callable[..., None]
) -> dict[str, str]:
    pickled = pickled_for_processes(JobRunner(request), request)
    ended: queue.SimpleQueue[futures.Future[Any]] = queue.SimpleQueue()
    errors: dict[str, str] = {}
    with contextlib.closing(Processes(count)) as processes, signals:
        pending = {processes.submit(pickled, job, None): folder for folder, job in jobs.items()}
        for future in pending:
            future.add_done_callback(ended.put)
        while pending:
            with contextlib.suppress(queue.Empty):
                future = ended.get(timeout=0.25)
                folder, raised = pending.pop(future), future.exception()
                if isinstance(raised, futures.BrokenExecutor):
                    errors[folder] = CRASH
                elif problem := repr(raised) if raised else future.result():
                    errors[folder] = problem
            progress(len(jobs) - len(pending), len(errors))
    return errors


def _run_through_hydra(
    work: Work, jobs: Jobs, signals: Signals, progress: Callable[..., None]
) -> dict[str, str]:
    sweep = work.sweep
    errors: dict[str, str] = {}
    with files.writing(sweep.path):
        (sweep.path / ".launch").mkdir(exist_ok=True)
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S_")
        logs = Path(tempfile.mkdtemp(prefix=stamp, dir=sweep.path / ".launch")).resolve()
    folders, waiting = list(jobs), set(jobs)

    def count() -> None:
        waiting.difference_update([folder for folder in waiting if sweep.is_done(folder)])
        progress(len(jobs) - len(waiting - errors.keys()), len(errors))

    try:
        with repeating(count, 1.0 + len(jobs) / 100), signals:
            for first in range(0, len(folders), ARRAY_SIZE):
                array = {folder: jobs[folder] for folder in folders[first : first + ARRAY_SIZE]}
                errors |= _submit(work, array, logs, first)
    except KeyboardInterrupt:
        (logs / "stop").touch()
        raise
    return errors


@contextlib.contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Calls `action` on another thread, now and then, and once at the end."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(seconds):
            action()
        action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _submit(work: Work, jobs: Jobs, logs: Path, first: int) -> dict[str, str]:
    """Launches one array, and waits for it."""
    task = HydraJob(JobRunner(work.request), list(jobs.values()), logs / "stop")
    place = typed_path(logs / str(first))
    own = [f"hydra.sweep.dir={place}", "hydra.sweep.subdir=.", f"+job=range({len(jobs)})"]
    own.append("hydra.sweeper.params=null")  # the plan has them already
    with work.request.composer.hydra() as (main, name, overrides):
        try:
            (results,) = main.multirun(name, task, [*overrides, *own], False)
        except Exception as error:
            lost = error
        else:
            returned = zip(jobs, (result.return_value for result in results), strict=True)
            return {folder: problem for folder, problem in returned if problem}
    if not any(logs.rglob("*_log.*")) and not any(map(work.sweep.is_done, jobs)):
        raise EvocoreError(f"The launcher failed: {lost}")
    # A launcher raises at its first lost job, so the others may still run.
    logging.getLogger("evocore").warning("The launcher lost a job: %s", lost)
    while any(is_locked(path) for path, _ in jobs.values()):
        time.sleep(1.0)
    problem = f"It has not finished, or is still queued. The launcher's logs are in {logs}."
    return {folder: problem for folder in jobs if not work.sweep.is_done(folder)}
