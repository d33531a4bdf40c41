"""Starts, resumes and drives one run. The command line, sweeps and Python all come through here."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evocore import files
from evocore.champion import crown
from evocore.config.compose import BUDGETS
from evocore.config.overrides import as_arguments
from evocore.config.request import Request
from evocore.errors import UsageError
from evocore.experiment import Experiment
from evocore.loop import Evolution
from evocore.roles import Observer
from evocore.runs.folder import Run, claim_folder, locked, refuse_results
from evocore.runs.recorder import Recorder
from evocore.runs.signals import Interrupted, Signals, handled, resume_command
from evocore.workers import Workers

ENDINGS = (*BUDGETS, "stop_when_solved")  # the settings that say when a run ends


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
    """Continues a run, or extends a finished one to a larger budget. Arguments are as in `run`."""
    return proceed(Run(folder), Request.parse(overrides, **keywords), watch)


def start(*overrides: str, **keywords: Any) -> Evolution:
    """An `Evolution` for your own ask/tell loop. It writes no files. Arguments are as in `run`."""
    if "env" not in keywords and not any(text.startswith("env=") for text in overrides):
        keywords["env"] = "external"
    return Evolution(Request.parse(overrides, **keywords).experiment())


def begin(experiment: Experiment, request: Request, watch: Sequence[Observer]) -> Run:
    """Makes a folder for a new experiment, and runs it."""
    name = re.sub(r"[^\w.-]+", "_", "_".join(map(str, experiment.presets.values())))
    new, evolution = Run(claim_folder(experiment.settings.out, name)), Evolution(experiment)
    with locked(new.path):
        refuse_results(new.path)  # another process may have got here first
        try:
            new.create(experiment)
            _drive(new, evolution, Recorder(new, evolution), request, watch)
        except Exception:
            if evolution.progress.generation == 0:
                new.discard()
            raise
    return new


def proceed(stored: Run, request: Request, watch: Sequence[Observer]) -> Run:
    """Continues a stored run, unless it has finished and its budget still says so."""
    if not stored.exists:
        raise UsageError(f"There is no run in '{stored.path}'. Name the folder that a run wrote.")
    if "out" in request.values:
        raise UsageError("out: a run goes on in its own folder. Copy the folder to keep both.")
    with locked(stored.path):
        local = stored.local_config()
        evolution = Evolution(request.reopen(local, same_run=True))
        changed = {
            key: evolution.experiment.config[key]
            for key in (*ENDINGS, "label")
            if key in local and evolution.experiment.config[key] != local[key]
        }
        if stored.finished and not changed.keys() & ENDINGS:
            if changed:
                stored.write_config(stored.config | changed)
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


def _drive(
    run: Run, evolution: Evolution, recorder: Recorder, request: Request, watch: Sequence[Observer]
) -> None:
    settings, signals = evolution.experiment.settings, Signals()
    observers = [*(request.registry.get("observer", name)() for name in settings.observers), *watch]
    with contextlib.ExitStack() as stack:
        stack.enter_context(handled(signals))
        stack.callback(recorder.close)
        workers = stack.enter_context(Workers(settings.workers, settings.cluster))
        try:
            for observer in observers:
                observer.run_started(evolution, run.path)
                stack.callback(observer.close)
            _loop(evolution, workers, observers, signals, recorder)
            recorder.save()
            with signals:
                champion, figures = crown(evolution, workers)
        except (KeyboardInterrupt, SystemError):  # numba wraps an interrupt that it meets
            if not signals.received:
                raise
            again = as_arguments(request.code(evolution.experiment.config))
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
    @contextlib.contextmanager
    def saving_on_failure() -> Iterator[None]:
        """For the stretches that change no state, which is therefore whole."""
        try:
            yield
        except BaseException:
            if evolution.progress.generation:
                recorder.save()
            raise

    stopped = False
    while not (stopped or evolution.finished):
        networks = evolution.ask().networks
        with saving_on_failure(), signals:
            outcome = evolution.evaluate(networks, workers)
        row = evolution.tell(
            outcome.fitness, outcome.behaviour, solved=outcome.solved, steps=outcome.steps
        )
        recorder.generation_finished(evolution, row)
        with saving_on_failure():
            for observer in observers:
                stopped |= bool(observer.generation_finished(evolution, row))
