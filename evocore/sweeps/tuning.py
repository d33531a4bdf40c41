"""Tuning with one of Hydra's sweepers, such as Optuna's. Each trial is a run."""

import contextlib
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
from hydra.core.hydra_config import HydraConfig

from evocore.config.compose import GROUPS
from evocore.config.overrides import Overrides, as_arguments, look_up, typed, typed_path
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.experiment import FORMAT as RUN_FORMAT
from evocore.parallel.workers import available_cores
from evocore.runs.folder import Run, claim_folder
from evocore.runs.runner import run_new
from evocore.storage.locks import locked
from evocore.sweeps.folder import FORMAT, Index, Job, Sweep
from evocore.sweeps.launch import Show, repeating
from evocore.sweeps.local_trials import USE_LAUNCHER, are_local, local_trials


@attrs.frozen
class Trial:
    """The sweeper's task function. Its value is the champion's fitness, or else the `worst`."""

    request: Request
    worst: float

    def __call__(self, config: Any) -> float:
        job = HydraConfig.get()
        return self.run(job.overrides.task, Path(job.runtime.output_dir))

    def run(self, overrides: Sequence[str], folder: Path) -> float:
        """Runs the trial that has these overrides."""
        chosen = Overrides(overrides).single()
        request = self.request.having(self.request.values | chosen)
        experiment = request.experiment()
        experiment.settings.out = str(folder)
        fitness = run_new(experiment, request, ()).summary["champion_fitness"]
        return self.worst if fitness is None else float(fitness)


def is_tuning(request: Request) -> bool:
    """Whether a sweeper other than Hydra's grid is chosen."""
    return bool(
        request.composer.hydra_settings({})["runtime"]["choices"]["hydra/sweeper"] != "basic"
    )


def tune(
    request: Request, overrides: Overrides, show: Show = lambda *_: None
) -> tuple[Sweep, Run, dict[str, Any]]:
    """Runs the trials. Returns them, the best, and the values that repeat it."""
    if "study" in overrides.choices:
        raise UsageError("A study runs every job, so it takes no sweeper. Leave one of them out.")
    settings, out = request.composer.hydra_settings({}), overrides.pop("out")
    if "direction" not in settings["sweeper"]:
        logging.getLogger("evocore").warning(
            "Higher fitness is better. Set this sweeper to maximise, unless it does already."
        )
    choices = overrides.expanded(request.registry, intervals=True)
    fixed = {key: values[0] for key, values in choices.items() if len(values) == 1}
    searched = [key for key in choices if key not in fixed]
    searched += [key.lstrip("+") for key in settings["sweeper"].get("params") or {}]
    for end in (0, -1):  # a mistake shows now, and not in some later trial
        config = (
            request.having({k: values[end] for k, values in choices.items()}).experiment().config
        )
    place = str(out or settings["sweep"]["dir"])
    sweep = Sweep(claim_folder(request.composer.resolve(place, config, fixed) or None, "tuning"))
    sign = -1.0 if "minimize" in str(settings["sweeper"].get("direction")) else 1.0
    sweep.index = Index(FORMAT, {}, searched=searched, minimised=sign < 0)

    arguments = [f"hydra.sweep.dir={typed_path(sweep.path.resolve())}"]
    for key, values in choices.items():
        if key in GROUPS:
            arguments.append(f"{key}={','.join(map(typed, values))}")
        elif key not in fixed:
            arguments.append(f"++{key}={overrides.texts.get(key) or ','.join(map(typed, values))}")
    workers = None
    if "cpus_per_task" in settings["launcher"]:
        workers = settings["launcher"]["cpus_per_task"] or 1
    elif "n_jobs" in settings["launcher"]:
        workers = max(available_cores() // settings["sweeper"].get("n_jobs", 1), 1)
    trial = Trial(request.having({"workers": workers} | fixed), -sign * math.inf)

    def count() -> None:
        ended = len(list(sweep.path.glob("*/summary.json")))
        show(ended, 0, max(settings["sweeper"].get("n_trials", 0), ended, 1))

    launching: contextlib.AbstractContextManager[Any] = contextlib.nullcontext(trial)
    if are_local(request):
        launching = local_trials(trial.request, trial.run, sweep.path.resolve())
        arguments.append(USE_LAUNCHER)
    with locked(sweep.path), request.composer.hydra() as (main, name, own):
        sweep.save()
        try:
            with repeating(count, 1.0), launching as task_function:
                main.multirun(name, task_function, [*own, *arguments], False)
        finally:
            _list_trials(sweep, searched)

    scored = [run for run in sweep if run.summary.get("champion_fitness") is not None]
    if not scored:
        raise EvocoreError(f"No trial in {sweep.path} has a champion with a fitness.")
    best = max(scored, key=lambda run: sign * run.summary["champion_fitness"])
    return sweep, best, fixed | _values_of(best.config, searched)


def _list_trials(sweep: Sweep, searched: list[str]) -> None:
    """Makes them the jobs of a sweep, so that `resume`, `evaluate` and `report` work on it."""
    folders = [file.parent for file in sweep.path.rglob("run.json")]
    for folder in sorted(folders, key=lambda path: (len(str(path)), path)):
        config = Run(folder).config
        name = " ".join(as_arguments(_values_of(config, searched)))
        sweep.index.jobs[Path(folder).relative_to(sweep.path).as_posix()] = Job(
            name, config, RUN_FORMAT
        )
    sweep.save()


def _values_of(config: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    places = {role: f"{role}.name" for role in GROUPS} | {
        k: f"presets.{k}" for k in ("algo", "env")
    }
    return {key: look_up(config, places.get(key, key)) for key in keys}
