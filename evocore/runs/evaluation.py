"""Stored champions on their task again, or on another."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from evocore import files
from evocore.compiled.randomness import episode_keys
from evocore.config.compose import Composer
from evocore.config.overrides import as_arguments, assign, look_up
from evocore.config.request import Request
from evocore.errors import UsageError
from evocore.experiment import ROLES, Experiment
from evocore.loop import Stream
from evocore.population import Array
from evocore.roles import Component
from evocore.runs.folder import Run
from evocore.settings import about, settings_of
from evocore.workers import Workers

EPISODES = 100
OPTIONS = ("env", "episodes", "seed", "workers", "cluster", "plugins")


def reopen(run: Run, *overrides: str, **keywords: Any) -> Experiment:
    """An experiment that holds only a run's task: as the champion last met it, then overridden."""
    request = Request.parse(overrides, **keywords)
    return _stage(run, request, Composer(request.registry))


def fresh_keys(experiment: Experiment) -> Array:
    """Episode keys, [1, episodes], that no run has evolved on. They depend on `seed` alone."""
    episodes = experiment.settings.episodes if experiment.task.noisy else 1
    return episode_keys(experiment.settings.seed, int(Stream.EVALUATE), 0, 1, episodes)


def evaluate(runs: Sequence[Run], *overrides: str, **keywords: Any) -> Iterator[dict[str, Any]]:
    """Scores each run's champion on the same fresh episodes, and saves that in `evaluations/`."""
    request = Request.parse(overrides, **keywords)
    composer, workers = Composer(request.registry), None
    try:
        for run in runs:
            experiment = _stage(run, request, composer)
            workers = workers or Workers(experiment.settings.workers, experiment.settings.cluster)
            keys = fresh_keys(experiment).T  # a row an episode, to see their spread
            networks = run.champion.network.take(np.zeros(len(keys), np.int64))
            outcome = experiment.env.evaluate(networks, keys, workers)
            name = _name(run, experiment, request)
            result = {
                "name": name,
                "episodes": len(keys),
                "fitness": float(outcome.fitness.mean()),
                "deviation": float(outcome.fitness.std()),
                "solved": float(outcome.solved.mean()),
            }
            digest = hashlib.sha256(name.encode()).hexdigest()[:12]
            path = run.path / "evaluations" / f"{digest}.json"
            with files.writing(path):
                path.parent.mkdir(exist_ok=True)
            files.write_json(path, result, durable=False)
            yield result
    finally:
        if workers:
            workers.close()


def _name(run: Run, experiment: Experiment, request: Request) -> str:
    """The overrides that make this a test of its own, unlike the run's code named again."""
    silent = ["workers", "cluster", "plugins"]
    for name, field in settings_of(type(experiment.env)).items():
        key = f"env.{name}"
        if about(field).names_code and look_up(run.config, key) == request.values.get(key):
            silent.append(key)
    shown = {key: value for key, value in sorted(request.values.items()) if key not in silent}
    return " ".join(as_arguments(shown)) or "fresh episodes"


@attrs.define
class _Idle(Component):
    """Stands in for the algorithm, whose plugins a champion does not need."""


def _stage(run: Run, request: Request, composer: Composer) -> Experiment:
    values = dict(request.values)
    for key in values:
        if key.split(".")[0] not in OPTIONS:
            raise UsageError(
                f"{key} does not apply to a champion. Use {', '.join(OPTIONS)} or env.*."
            )
    champion, stored = run.champion, run.local_config()
    config: dict[str, Any] = {"population": 1, "episodes": EPISODES}
    if "env" in values:
        config["env"] = composer({"env": values.pop("env")})["env"]
    else:
        scheduled = champion.info.get("scheduled", {})
        last = {key: value for key, value in scheduled.items() if key.startswith("env.")}
        config["env"] = assign(stored, last).get("env")
        if str(look_up(config, "env.name")) not in request.registry.offers["env"]:
            config["plugins"] = stored.get("plugins", [])
    given = {role: _Idle() for role in ROLES if role != "env"} | request.given
    experiment = Request(values, given, request.registry).reopen(config, same_run=False)
    experiment.check_fits(champion, str(run.path))
    return experiment
