"""Stored champions on their task again, or on another."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from evocore import files
from evocore.compiled.randomness import episode_keys
from evocore.config.compose import Composer
from evocore.config.overrides import assign
from evocore.config.request import Request
from evocore.errors import UsageError
from evocore.experiment import Experiment
from evocore.loop import Stream
from evocore.population import Array
from evocore.runs.folder import Run
from evocore.runs.runner import as_arguments, named_code
from evocore.workers import Workers

EPISODES = 100
OPTIONS = ("env", "episodes", "seed", "workers", "cluster", "plugins")


def reopen(run: Run, *overrides: str, **keywords: Any) -> Experiment:
    """A run's experiment, with its task as the champion last met it, and then the overrides."""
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
            silent = ("workers", "cluster", *named_code(experiment, request))
            shown = {
                key: value for key, value in sorted(request.values.items()) if key not in silent
            }
            name = " ".join(as_arguments(shown)) or "fresh episodes"
            result = {
                "name": name,
                "episodes": len(keys),
                "fitness": float(outcome.fitness.mean()),
                "deviation": float(outcome.fitness.std()),
                "solved": float(outcome.solved.mean()),
            }
            path = (
                run.path / "evaluations" / f"{hashlib.sha256(name.encode()).hexdigest()[:12]}.json"
            )
            with files.writing(path):
                path.parent.mkdir(exist_ok=True)
            files.write_json(path, result, durable=False)
            yield result
    finally:
        if workers:
            workers.close()


def _stage(run: Run, request: Request, composer: Composer) -> Experiment:
    values = dict(request.values)
    for key in values:
        if key.split(".")[0] not in OPTIONS:
            raise UsageError(
                f"{key} does not apply to a champion. Use {', '.join(OPTIONS)} or env.*."
            )
    champion, stored = run.champion, run.local_config()
    scheduled = champion.info.get("scheduled", {})
    task = assign(
        stored, {key: value for key, value in scheduled.items() if key.startswith("env.")}
    )
    # Only the task matters here, so the default algorithm stands in for the run's own.
    config = composer({"env": values.pop("env", "external"), "schedule": None, "population": 1})
    config["episodes"] = EPISODES
    if "env" not in request.values:
        config["env"] = task["env"]
        if task["env"].get("name") not in request.registry.offers["env"]:
            config["plugins"] = stored.get("plugins", [])
    experiment = attrs.evolve(request, values=values).reopen(config, same_run=False)
    experiment.check_fits(champion, str(run.path))
    return experiment
