"""One run from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evocore.config.overrides import key_of, look_up, typed_path
from evocore.config.request import NEW_CODE, Request
from evocore.errors import UsageError
from evocore.experiment import Experiment
from evocore.loop import Evolution
from evocore.roles import Observer
from evocore.runs.folder import Run, claim_folder
from evocore.runs.own_loop import close_earlier, resume_recorded, start_recorded
from evocore.runs.runner import folder_name, run_created, run_new, run_stored
from evocore.runs.watch import Watch, checked_observers

NEED_A_FOLDER = ("label", "observers", "checkpoint_seconds")


def run(*overrides: str, watch: Watch = (), **keywords: Any) -> Run:
    """Runs an experiment, as `python -m evocore` would with the same overrides.

    Args:
        *overrides: Such as `"algo=neat_hd"` or `"selection.threshold=0.9"`.
        watch: Observers of this run, or functions of `(row)` or `(evolution, row)` to call after
            each generation. One that returns True ends the run.
        **keywords: Top-level settings such as `seed=1`, or a component for a role, such as
            `env=evocore.Function(...)`.
    """
    request = Request.parse(overrides, **keywords)
    return run_requested(request.experiment(), request, checked_observers(watch))


def start(*overrides: str, watch: Watch = (), **keywords: Any) -> Evolution:
    """An `Evolution` for your own ask/tell loop. Arguments are as in `run`.

    With `out` it writes a run's folder, and is a `RecordedEvolution`. Otherwise it writes nothing.
    """
    if "env" not in keywords and not any(text.startswith("env=") for text in overrides):
        keywords["env"] = "external"
    request, observers = Request.parse(overrides, **keywords), checked_observers(watch)
    experiment = request.experiment()
    given = {key for key, value in request.values.items() if value not in (None, [])}
    unused: list[str] = [key for key in ("cluster", "workers") if key in given]
    if experiment.settings.workers == 1 and "workers" in unused:
        unused.remove("workers")
    if experiment.names["env"] == "external" and experiment.settings.episodes > 1:
        unused.append("episodes")
    unused += map(key_of, request.source.hydra)
    if request.new_code:
        unused.append(NEW_CODE)
    if unused:
        raise UsageError(
            f"{unused[0]}: evocore.start() leaves the work to your loop, so this would be ignored. "
            "Leave it out, or use evocore.run()."
        )
    if "out" in given:
        return start_recorded(experiment, request, observers)
    unused = [key for key in NEED_A_FOLDER if key in given] + (["watch"] if observers else [])
    if unused:
        raise UsageError(f"{unused[0]}: without a folder, this would be ignored. Add out=FOLDER.")
    return Evolution(experiment)


def resume_run(folder: Path, request: Request, watch: Sequence[Observer]) -> Run | Evolution:
    """Continues a stored run. If the user's loop drove it, that loop gets it back."""
    close_earlier(folder, keep_folder=True)
    stored = Run(folder)
    if stored.exists and look_up(stored.config, "env.name") == "external":
        return resume_recorded(folder, request, watch)
    return run_stored(folder, request, watch)


def run_requested(experiment: Experiment, request: Request, watch: Sequence[Observer]) -> Run:
    """Runs a new experiment, as a Hydra job if any of Hydra's settings asks for one."""
    if request.new_code:
        raise UsageError(f"{NEW_CODE} applies to resume, and to a study that has run before.")
    keys = [key_of(word) for word in request.source.hydra]
    for key in keys:
        if key.startswith(("hydra/launcher", "hydra.launcher", "hydra/sweeper", "hydra.sweep")):
            raise UsageError(f"{key} applies to sweeps. Add -m.")
    if "hydra.run.dir" in keys and "out" in request.values:
        raise UsageError("out and hydra.run.dir both name the folder. Keep one.")
    if not (set(keys) - {"hydra.run.dir"} or request.source.config_name):
        return run_new(experiment, request, watch)
    folder = claim_folder(experiment.settings.out, folder_name(experiment))
    new = Run(folder.resolve(), request.plugins)
    new.create(experiment)  # now, since Hydra may change the working directory
    with request.composer.hydra() as (main, name, overrides):
        own = [f"{group}={option}" for group, option in experiment.presets.items()]
        own = [] if request.given else own
        arguments = [*overrides, *own, f"hydra.run.dir={typed_path(folder)}"]
        main.run(name, lambda _: run_created(new, experiment, request, watch), arguments)
    return Run(folder, request.plugins)
