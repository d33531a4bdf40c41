"""A run's survivors, from its checkpoint. The task is not loaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evocore.config.build import Idle, build
from evocore.config.overrides import assign
from evocore.errors import UsageError
from evocore.experiment import ROLES
from evocore.networks.policy import Policy
from evocore.population import REPEATS, RESERVE, Population, under
from evocore.registry import Registry
from evocore.roles import Component, Genome, TaskSpec
from evocore.runs import checkpoint


@attrs.define
class _Spaces(Idle):
    """Stands in for the task."""

    task: TaskSpec

    def spec(self) -> TaskSpec:
        return self.task


class Survivors:
    """Those of a folder's latest checkpoint that did not fail, fittest first."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._version = folder, _version(folder)
        saved = checkpoint.load(folder)
        if saved is None:
            raise UsageError(f"{folder} has no checkpoint, and so no survivors. Resume the run.")
        everyone = Population.from_arrays(under("population/", saved.arrays))
        order = np.argsort(-everyone.fitness, kind="stable")
        self._rows = everyone.take(order[everyone.fitness[order] > -np.inf])
        self._genome_state = under("genome/", saved.arrays)
        self._scheduled = saved.header.progress.scheduled
        self._expression: tuple[Genome, Policy] | None = None

    @property
    def is_current(self) -> bool:
        """Whether the folder has no later checkpoint."""
        return _version(self._folder) == self._version

    @property
    def can_express(self) -> bool:
        """Whether `prepare` has been called."""
        return self._expression is not None

    def table(self, results: Sequence[str]) -> Any:
        """A DataFrame of those that are no reserves."""
        import pandas as pd

        rows = self._elites()
        columns = {"id": rows.ids, "fitness": rows.fitness}
        names = [name for name in (*results, "objective") if name in rows.columns]
        named = {name: rows.columns[name] for name in names} | {"behaviour": rows.behaviour}
        for name, values in named.items():
            columns |= {f"{name}_{axis}": column for axis, column in enumerate(values.T)}
        if REPEATS in rows.columns:
            columns["evaluations"] = rows.columns[REPEATS] + 1
        return pd.DataFrame(columns)

    def prepare(
        self, config: dict[str, Any], format: int, champion: Policy, registry: Registry
    ) -> None:
        """Sets the run's genome up as it last was, in the champion's spaces."""
        config = assign(config, self._scheduled)
        spec = TaskSpec(champion.observation, champion.action, self._rows.behaviour.shape[1])
        given: dict[str, Component] = {role: Idle() for role in ROLES if role != "genome"}
        only_genome: dict[str, Any] = {role: {"name": config[role]["name"]} for role in given}
        only_genome |= {"genome": config["genome"], "population": 1}
        only_genome["start_from"] = config.get("start_from")  # it may bear on what genes mean
        only_genome["env"]["task"] = spec
        genome = build(only_genome, registry, given | {"env": _Spaces(spec)}, format).genome
        genome.set_state(self._genome_state)
        self._expression = genome, champion

    def policy(self, identity: int) -> Policy:
        """Expresses one of them."""
        assert self._expression is not None
        genome, champion = self._expression
        rows = np.flatnonzero(self._rows.ids == identity)[:1]
        if not len(rows):
            some = ", ".join(map(str, self._elites().ids[:5]))
            raise UsageError(
                f"{self._folder} has no survivor {identity}. The fittest are {some}, and "
                "run.elites() lists them all."
            )
        own = {"fitness": float(self._rows.fitness[rows[0]]), "scheduled": self._scheduled}
        info = champion.info | own | {"id": int(identity)}
        network = genome.express(self._rows.genomes[rows])
        return Policy(network, champion.observation, champion.action, info)

    def _elites(self) -> Population:
        reserve = self._rows.columns.get(RESERVE)
        return self._rows if reserve is None else self._rows.take(np.flatnonzero(~reserve))


def _version(folder: Path) -> tuple[int, ...] | None:
    try:
        found = (folder / checkpoint.NAME).stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size
