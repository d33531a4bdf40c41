"""Reads runs as plain data. Nothing that a run names is imported."""

import functools
import hashlib
import io
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from evocore import Indices, Policy, Run, UsageError, find_runs, flatten
from evocore_report.dynamic import Response, responses

LOG = logging.getLogger("evocore")
Paths = Iterable[str | os.PathLike[str]]
AXES = ("generation", "evaluations", "env_steps", "changed")  # columns that measure no result
REQUIRED = ("generation", "evaluations", "best_fitness", "mean_fitness")
CHANGES_APART = 4  # the changes that get columns of their own; means cover them all


class _Summary(msgspec.Struct):
    generations: int
    evaluations: int
    env_steps: int
    seconds: float
    solved_at: int | None


class _Budget(msgspec.Struct):
    generations: int | None = None
    evaluations: int | None = None


class _Score(msgspec.Struct):
    name: str
    fitness: float | None
    solved: float


class _Sweep(msgspec.Struct):
    jobs: dict[str, msgspec.Raw] = {}
    baseline: str | None = None


class Record:
    """One run, finished or not.

    Attributes:
        run: Its folder.
        settings: Its configuration, under dotted keys such as `selection.threshold`.
        summary: The content of `summary.json`, or nothing if it has not ended.
        baseline: The baseline of its study, if any.
        problems: What could not be read, so far. Each is also logged.
    """

    def __init__(self, run: Run, baseline: str | None = None) -> None:
        self.run, self.baseline = run, baseline
        self.settings: dict[str, Any] = {
            key: value if isinstance(value, int | float | None) else str(value)
            for key, value in flatten(run.config)
        }
        self.summary = run.summary
        self.problems: list[str] = []
        self._end = msgspec.convert(self.summary, _Summary) if self.summary else None
        self._budget = msgspec.convert(self.settings, _Budget)
        for key, name in run.manifest.inputs.items():  # two maps may have had the same path
            content = (run.path / "inputs" / Path(name).name).read_bytes()
            self.settings[f"{key}.sha256"] = hashlib.sha256(content).hexdigest()[:8]

    @property
    def finished(self) -> bool:
        """Whether it had ended when it was read."""
        return self._end is not None

    @functools.cached_property
    def metrics(self) -> pd.DataFrame:
        """`metrics.csv`: a row for each generation so far."""
        if self.finished and not (self.run.path / "metrics.csv").exists():
            self._note(f"{self.run.path} has lost its metrics.csv, so curves leave it out.")
        return self.table("metrics", REQUIRED)

    @functools.cached_property
    def champion(self) -> Policy | None:
        """Its champion, unless it has none yet or the file is damaged."""
        try:
            return self.run.champion if (self.run.path / "champion.json").exists() else None
        except ValueError as error:
            self._note(str(error))
            return None

    @functools.cached_property
    def changes(self) -> Indices:
        """The generations at which a schedule made a discrete change."""
        return np.flatnonzero(np.asarray(self.metrics.get("changed", [0]))[1:]) + 1

    @functools.cached_property
    def quantities(self) -> dict[str, float]:
        """Its numbers in the tidy table. Until it ends, it has only those of `evaluate`."""
        found = dict(self._scores())
        if self._end is not None:
            found = dict(self._outcome(self._end)) | found | dict(self._course())
        return {key: np.nan if value is None else float(value) for key, value in found.items()}

    def table(self, name: str, columns: Iterable[str] = ()) -> pd.DataFrame:
        """The whole rows of `<name>.csv`. It is empty if absent, damaged or lacking `columns`."""
        path, columns = self.run.path / f"{name}.csv", list(columns)
        try:
            content = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
            if content:
                table = pd.read_csv(io.BytesIO(content), dtype=float)
                if missing := set(columns) - set(table.columns):
                    raise ValueError(f"it has no column {min(missing)}")
                return table
        except (OSError, ValueError) as error:
            self._note(f"Cannot read {path}: {error}")
        return pd.DataFrame(columns=columns, dtype=float)

    def release(self) -> None:
        """Frees the metrics. They are read again if needed."""
        vars(self).pop("metrics", None)

    def _note(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            LOG.warning("%s", problem)

    def _outcome(self, end: _Summary) -> Iterator[tuple[str, float | None]]:
        budget = self._budget.evaluations
        if budget is None or end.generations >= (self._budget.generations or np.inf):
            budget = min(end.evaluations, budget or end.evaluations)
        yield "solved", end.solved_at is not None
        yield "evaluations_to_solve", budget if end.solved_at is None else end.solved_at
        yield "generations_used", end.generations
        yield "evaluations_used", end.evaluations
        yield "env_steps", end.env_steps
        yield "seconds", end.seconds
        for key, value in self.summary.items():
            is_figure = key.startswith("champion_") and key != "champion_episodes"
            if is_figure and isinstance(value, int | float | None):
                yield key, value

    def _scores(self) -> Iterator[tuple[str, float | None]]:
        for path in sorted(self.run.path.glob("evaluations/*.json")):
            try:
                score = msgspec.json.decode(path.read_bytes(), type=_Score)
            except (OSError, ValueError, msgspec.MsgspecError) as error:
                self._note(f"Cannot read {path}: {error}")
            else:
                yield f"fitness on {score.name}", score.fitness
                yield f"solved on {score.name}", score.solved

    def _course(self) -> Iterator[tuple[str, float | None]]:
        if self.metrics.empty:
            return
        for column, value in self.metrics.iloc[-1].items():
            if column not in AXES:
                yield f"final_{column}", value
        best, bounds = self.metrics["best_fitness"].to_numpy(), self.run.manifest.fitness_bounds
        if met := list(responses(best, self.changes.tolist(), bounds)):
            yield from zip(Response._fields, np.mean(met, 0), strict=True)
        for number, response in enumerate(met[:CHANGES_APART], 1):
            yield from ((f"{key}_{number}", value) for key, value in response._asdict().items())


def read_records(paths: Paths) -> tuple[list[Record], list[str]]:
    """The runs under `paths`, in the order that their sweeps list them, and why any is left out."""
    runs, sweep_in = find_runs(paths), functools.cache(_read_sweep)
    places, records, problems = {}, [], []
    first_seen: dict[Path, int] = {}
    for run in runs:
        path = run.path.resolve()
        home, job, baseline = path, 0, None
        for folder in path.parents[:2]:  # a study has a folder for each arm
            jobs, named = sweep_in(folder)
            if path in jobs:
                home, job, baseline = folder, jobs[path], named
        places[run] = first_seen.setdefault(home, len(first_seen)), job
        try:
            records.append(Record(run, baseline))
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            problems.append(f"{run.path} is left out: {error}")
    if not records:
        raise UsageError("\n".join(["No run can be read. Restore one from a copy.", *problems[:5]]))
    for problem in problems:
        LOG.warning("%s", problem)
    return sorted(records, key=lambda record: places[record.run]), problems


def _read_sweep(folder: Path) -> tuple[dict[Path, int], str | None]:
    """Each job's number, and the baseline. Runs can be reported without either."""
    try:
        sweep = msgspec.json.decode((folder / "sweep.json").read_bytes(), type=_Sweep)
    except (OSError, ValueError, msgspec.MsgspecError):
        sweep = _Sweep()
    return {folder / job: number for number, job in enumerate(sweep.jobs)}, sweep.baseline
