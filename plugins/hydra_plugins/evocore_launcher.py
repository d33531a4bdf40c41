"""The launcher of evocore's tuning runs. Hydra 1.3 takes a plugin from no other package."""

from collections.abc import Callable, Sequence
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher


class BatchLauncher(Launcher):
    """Hands each batch of jobs to the task function, with the number of the first."""

    def __init__(self, **unused: Any) -> None:
        """It stands in for joblib's launcher, and so gets that one's settings."""

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self._launch: Callable[[Sequence[Sequence[str]], int], list[JobReturn]] = task_function

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        return self._launch(job_overrides, initial_job_idx)
