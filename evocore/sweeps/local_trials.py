"""Runs a sweeper's trials on local processes, as the jobs of a sweep are run.

Hydra's own launchers compose the whole configuration for each trial, which takes longer than a
small run.
"""

import concurrent.futures as futures
import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hydra.core.utils import JobReturn, JobStatus

from evocore.config.request import Request
from evocore.errors import EvocoreError
from evocore.parallel.processes import Processes
from evocore.parallel.workers import available_cores
from evocore.sweeps.launch import CRASH, divide, is_local, pickled_for_processes

Batch = Sequence[Sequence[str]]  # the overrides of each trial
USE_LAUNCHER = "hydra.launcher._target_=hydra_plugins.evocore_launcher.BatchLauncher"


def are_local(request: Request) -> bool:
    """Whether the trials need nothing of Hydra but the sweeper."""
    settings = request.composer.hydra_settings({})
    if settings["job"]["chdir"] or settings["sweep"]["subdir"] != "${hydra.job.num}":
        return False
    return is_local(request, sweepers_keys=("hydra.sweeper.", "hydra/sweeper/"))


@contextlib.contextmanager
def local_trials(
    request: Request, trial: Callable[[Sequence[str], Path], float], folder: Path
) -> Iterator[Callable[[Batch, int], list[JobReturn]]]:
    """The task function for a sweeper that has the override `USE_LAUNCHER`."""
    pickled = pickled_for_processes(trial, request)
    count, _ = divide(request, [None] * available_cores())

    def launch(batch: Batch, first: int) -> list[JobReturn]:
        started = [
            processes.submit(pickled, (list(overrides), folder / str(number)), None)
            for number, overrides in enumerate(batch, first)
        ]
        return list(map(_returned, batch, started))

    with contextlib.closing(Processes(count)) as processes:
        yield launch


def _returned(overrides: Sequence[str], future: futures.Future[float]) -> JobReturn:
    error = future.exception()
    if isinstance(error, futures.BrokenExecutor):
        error = EvocoreError(f"The trial {' '.join(overrides)} failed. {CRASH}")
    status = JobStatus.COMPLETED if error is None else JobStatus.FAILED
    returned = JobReturn(overrides=overrides, status=status)
    returned.return_value = future.result() if error is None else error
    return returned
