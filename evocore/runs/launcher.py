"""Hydra's launchers: joblib by default, or submitit for SLURM."""

import contextlib
import os
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf.errors import OmegaConfBaseException

from evocore.config.overrides import typed
from evocore.errors import UsageError, suggest
from evocore.processes import serve, starting_workers
from evocore.runs.shifts import Shift
from evocore.workers import available_cores

CHOICE = "hydra/launcher="


class Launcher:
    """The launcher that the user's `hydra/launcher=...` arguments choose.

    Attributes:
        arguments: As the user typed them.
        local: Whether it is joblib, whose processes share this machine.
        cores: With joblib, those for the whole sweep. Otherwise, those for each job.
    """

    def __init__(self, arguments: list[str]) -> None:
        """Checks the arguments."""
        self.arguments = arguments
        setup_globals()
        Plugins.instance()  # finds the launchers
        self._loader = ConfigLoaderImpl(create_config_search_path(None))
        names = [a.removeprefix(CHOICE) for a in arguments if a.startswith(CHOICE)]
        name = names[0] if names else "joblib"
        # Hydra's basic launcher runs jobs in this process, where one crash would end them all.
        known = set(self._loader.get_group_options("hydra/launcher")) - {"basic"}
        if name not in known:
            extra = "submitit_slurm" not in known
            hint = " For SLURM, install evocore's 'slurm' extra." * extra
            raise UsageError(f"hydra/launcher: '{name}' is no choice. {suggest(name, known)}{hint}")
        self.local = name == "joblib"
        self._arguments = [
            CHOICE + name,
            "hydra/job_logging=none",
            "hydra/hydra_logging=none",
            "hydra.output_subdir=null",
            "hydra.job.name=evocore",
            "hydra.job.chdir=false",
        ]
        keys = [f"hydra.launcher.{k}" for k in self._compose([]).hydra.launcher if k != "_target_"]
        for argument in arguments:
            key = argument.lstrip("+").partition("=")[0]
            if argument != CHOICE + name:
                if ".".join(key.split(".")[:3]) not in keys:
                    hint = "Use out=." if key.endswith(".dir") else suggest(key, keys)
                    raise UsageError(f"{key}: no such setting in {CHOICE}{name}. {hint}")
                self._arguments.append(argument)
        settings = self._compose([]).hydra.launcher
        if self.local:
            jobs = settings.n_jobs  # as in joblib, -1 is every core and -2 all but one
            self.cores: int = jobs if jobs > 0 else max(available_cores() + 1 + min(jobs, -1), 1)
        else:
            self.cores = settings.get("cpus_per_task") or 1

    def launch(self, shift: Shift, shares: list[int]) -> None:
        """Runs one Hydra job for each share."""
        folder = typed(str(shift.board.path).replace("${", r"\${"))
        config = self._compose([f"hydra.sweep.dir={folder}"])
        context = HydraContext(self._loader, Callbacks(config))
        launcher: Any = Plugins.instance().instantiate_launcher(
            hydra_context=context, task_function=shift, config=config
        )
        if self.local:
            launcher.joblib |= {
                "n_jobs": max(len(shares), 2),  # 1 would mean this process
                "batch_size": 1,
                "initializer": serve,
                "initargs": (os.getpid(),),
            }
        with starting_workers("joblib.externals.loky") if self.local else contextlib.nullcontext():
            results = launcher.launch([[f"+share={share}"] for share in shares], 0)
        for result in results:
            _ = result.return_value  # raises what the job raised

    def _compose(self, more: list[str]) -> Any:
        try:
            return self._loader.load_configuration(None, self._arguments + more, RunMode.MULTIRUN)
        except (HydraException, OmegaConfBaseException) as error:
            reasons = (str(e).partition("\n")[0] for e in (error, error.__cause__) if e)
            raise UsageError(": ".join(reasons)) from None
