"""Starts, resumes and drives one run. The command line, sweeps and Python all come through here."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

from evocore import files
from evocore.champion import crown
from evocore.config.build import documented
from evocore.config.compose import BUDGETS
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.loop import Evolution
from evocore.roles import Observer
from evocore.runs.folder import Run, claim_folder, locked, refuse_results
from evocore.runs.recorder import Recorder
from evocore.runs.signals import Interrupted, Signals, handled, resume_command
from evocore.workers import Workers


def run(*overrides: str, watch: Sequence[Observer] = (), **keywords: Any) -> Run:
    """Runs an experiment, as `python -m evocore` would with the same overrides.

    Args:
        *overrides: Such as `"algo=neat_hd"` or `"selection.threshold=0.9"`.
        watch: Observers of this run.
        **keywords: Top-level settings such as `seed=1`, or a component for a role, such as
            `env=evocore.Function(...)`.
    """
    request = Request.parse(overrides, **keywords)
    return begin(request.experiment(), request, watch)


def resume(
    folder: str | os.PathLike[str], *overrides: str, watch: Sequence[Observer] = (), **keywords: Any
) -> Run:
    """Continues a run, or with a larger budget extends a finished one. Arguments are as in `run`."""
    return proceed(Run(folder), Request.parse(overrides, **keywords), watch)


def start(*overrides: str, **keywords: Any) -> Evolution:
    """An `Evolution` for your own ask/tell loop. It writes no files. Arguments are as in `run`."""
    if "env" not in keywords and not any(text.startswith("env=") for text in overrides):
        keywords["env"] = "external"
    return Evolution(Request.parse(overrides, **keywords).experiment())


def begin(experiment: Experiment, request: Request, watch: Sequence[Observer]) -> Run:
    """Makes a folder for a new experiment, and runs it."""
    name = "_".join(experiment.presets.values())
    new = Run(claim_folder(experiment.settings.out, name))
    with locked(new.path):
        refuse_results(new.path)  # another process may have got here first
        new.create(experiment)
        evolution = Evolution(experiment)
        try:
            _drive(new, evolution, Recorder(new, evolution), request, watch)
        except Exception:
            if evolution.progress.generation == 0:
                new.discard()
            raise
    return new


def proceed(stored: Run, request: Request, watch: Sequence[Observer]) -> Run:
    """Continues a stored run, unless it has finished and its budget still says so."""
    if not stored.exists:
        raise UsageError(f"There is no run in {stored.path}. Name the folder that a run wrote.")
    if "out" in request.values:
        raise UsageError("out: a run goes on in its own folder. Copy the folder to keep both.")
    with locked(stored.path):
        local = stored.local_config()
        evolution = Evolution(request.reopen(local, same_run=True))
        changed = {
            key: evolution.experiment.config[key]
            for key in (*BUDGETS, "stop_when_solved", "label")
            if evolution.experiment.config[key] != local.get(key)
        }
        if stored.finished and not changed:
            return stored
        recorder = Recorder(stored, evolution)
        if stored.finished and evolution.finished:
            return stored
        with files.writing(stored.path):
            for outdated in (stored.path / "summary.json", *stored.path.glob("evaluations/*.json")):
                outdated.unlink(missing_ok=True)
        if changed:
            stored.write_config(stored.config | changed)
        _drive(stored, evolution, recorder, request, watch)
    return stored


def named_code(experiment: Experiment, request: Request) -> dict[str, Any]:
    """The settings that name code, which `resume` must be given again."""
    found = {}
    for key, facts in documented(experiment.config, request.registry, request.given).items():
        role, _, name = key.rpartition(".")
        value = (experiment.config[role] if role else experiment.config).get(name)
        if facts.names_code and facts.names_code(value):
            found[key] = value
    return found


def as_arguments(values: dict[str, Any]) -> list[str]:
    """Settings as the user would type them."""
    return [
        f"{key}=[{','.join(map(str, value))}]" if isinstance(value, list) else f"{key}={value}"
        for key, value in values.items()
    ]


def _drive(
    run: Run, evolution: Evolution, recorder: Recorder, request: Request, watch: Sequence[Observer]
) -> None:
    settings, signals = evolution.experiment.settings, Signals()
    named = [request.registry.get("observer", name)() for name in settings.observers]
    observers: list[Observer] = [recorder, *named, *watch]
    with contextlib.ExitStack() as stack:
        stack.enter_context(handled(signals))
        workers = stack.enter_context(Workers(settings.workers, settings.cluster))
        for observer in observers:
            observer.run_started(evolution, run.path)
            stack.callback(observer.close)
        try:
            _loop(evolution, workers, observers, signals, recorder)
            recorder.save()
            signals.allow()
            champion, figures = crown(evolution, workers)
            signals.safe = False
        except (KeyboardInterrupt, SystemError):  # numba wraps an interrupt that it meets
            if not signals.received:
                raise
            again = as_arguments(named_code(evolution.experiment, request))
            raise Interrupted(signals.received, resume_command(run.path, *again)) from None
        summary = recorder.finish(champion, figures, request.registry.versions)
        for observer in observers:
            observer.run_finished(evolution, summary)


def _loop(
    evolution: Evolution,
    workers: Workers,
    observers: list[Observer],
    signals: Signals,
    recorder: Recorder,
) -> None:
    stopped = False
    while not (stopped or evolution.finished):
        networks = evolution.ask().networks
        try:
            signals.allow()
            outcome = evolution.evaluate(networks, workers)
            signals.safe = False
        except (KeyboardInterrupt, SystemError, EvocoreError):
            signals.safe = False
            recorder.save()  # evaluation changes no state, so this is a whole one
            raise
        row = evolution.tell(
            outcome.fitness, outcome.behaviour, solved=outcome.solved, steps=outcome.steps
        )
        for observer in observers:
            stopped |= bool(observer.generation_finished(evolution, row))
