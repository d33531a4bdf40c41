"""A sweep's folder: `sweep.json`, and a run for each job. Every job is checked before any starts."""

import os
from pathlib import Path
from typing import Any

import msgspec

from evocore import files
from evocore.config.build import build, documented
from evocore.config.compose import BUDGETS, Composer, registry_for
from evocore.config.overrides import Overrides, combinations
from evocore.config.request import Request
from evocore.errors import UsageError
from evocore.experiment import Experiment, RunSettings
from evocore.runs.folder import Run, claim_folder, locked
from evocore.runs.runner import as_arguments, named_code
from evocore.runs.study import Study
from evocore.settings import create, flatten

FORMAT = 1


class Job(msgspec.Struct):
    """One run of a sweep: its whole configuration, and the overrides that tell it apart."""

    name: str
    config: dict[str, Any]


class Index(msgspec.Struct):
    """`sweep.json`."""

    format: int
    jobs: dict[str, Job]  # by folder
    study: str | None = None
    baseline: str | None = None


class Sweep:
    """The jobs in one folder, with what this process must tell each in order to run it."""

    def __init__(self, path: Path, index: Index) -> None:
        self.path, self.index = path, index
        self.values: dict[str, dict[str, Any]] = {}  # by folder: the jobs to run
        self.code: dict[str, Any] = {}  # what `resume` must be given again
        self.extend = False  # whether finished jobs may have more to do

    @staticmethod
    def read_index(path: Path) -> Index | None:
        """The index of the sweep in `path`, if there is one."""
        file = path / "sweep.json"
        if not os.path.isfile(file):
            return None
        index = files.read_versioned(file, Index, FORMAT, "sweep")
        if any(Path(folder).is_absolute() or ".." in Path(folder).parts for folder in index.jobs):
            raise UsageError(f"{file} is not a valid sweep: a job lies outside its folder.")
        return index

    @classmethod
    def plan(cls, overrides: Overrides) -> "Sweep":
        """Checks a new sweep, or a study that may have run before, and makes its folders."""
        out, name = overrides.pop("out"), overrides.pop("study")
        index, checker = Index(FORMAT, {}), _Checker()
        if name is None:
            jobs = {str(i): values for i, values in enumerate(combinations(overrides.choices))}
        else:
            plugins = {"plugins": overrides.choices.get("plugins", [[]])[0]}
            study = Study.find(str(name), registry_for(plugins))
            index.study, index.baseline = Path(str(name)).stem, study.baseline
            jobs, out = study.jobs(overrides), out or f"runs/{index.study}"
        common = dict(next(iter(jobs.values())))
        for values in jobs.values():
            common = {k: v for k, v in common.items() if k != "seed" and values.get(k) == v}
        checked = {}
        for folder, values in jobs.items():
            own = " ".join(as_arguments({k: v for k, v in values.items() if k not in common}))
            try:
                checked[folder] = checker(values)
            except UsageError as error:
                raise UsageError(
                    f"{error}\nThat is in the job: {own}" if own else str(error)
                ) from None
            index.jobs[folder] = Job(
                own, checked[folder][0].config | {"seed": values.get("seed", 0)}
            )
            create(RunSettings, {"seed": index.jobs[folder].config["seed"]}, "")

        before = cls.read_index(Path(out).expanduser()) if name is not None else None
        path = Path(out).expanduser() if before and before.study else claim_folder(out, "sweep")
        sweep = cls(path, index)
        for folder, (experiment, request) in checked.items():
            sweep._refuse_other(folder, request)
            passed = (
                "workers",
                "cluster",
                "observers",
                "checkpoint_seconds",
                "stop_when_solved",
                *BUDGETS,
            )
            code = named_code(experiment, request)
            sweep.code |= code
            sweep.values[folder] = code | {key: experiment.config[key] for key in passed}
        index.jobs = (before.jobs if before else {}) | index.jobs
        with locked(path):
            files.write_json(path / "sweep.json", index)
            for folder, (experiment, _) in checked.items():
                if not sweep.run(folder).exists:
                    sweep.run(folder).create(experiment, index.jobs[folder].config)
        return sweep

    @classmethod
    def reopen(cls, path: Path, index: Index, request: Request) -> "Sweep":
        """A stored sweep, to finish or extend."""
        sweep = cls(path, index)
        sweep.extend = any(key in request.values for key in (*BUDGETS, "stop_when_solved"))
        checked = set()
        with locked(path):
            for folder, job in index.jobs.items():
                run, arm = sweep.run(folder), str(job.config | {"seed": 0})
                if not run.exists:  # the sweep was killed while it made its folders
                    run.create(request.reopen(job.config, same_run=True), job.config)
                elif arm not in checked and (sweep.extend or not run.finished):
                    sweep.code |= named_code(
                        request.reopen(run.local_config(), same_run=True), request
                    )
                    checked.add(arm)
                sweep.values[folder] = request.values
        return sweep

    def run(self, folder: str) -> Run:
        """One job's run."""
        return Run(self.path / folder)

    def _refuse_other(self, folder: str, request: Request) -> None:
        """Refuses to mix a study's stored job with other settings."""
        run, config = self.run(folder), self.index.jobs[folder].config
        if run.exists:
            facts = documented(config, request.registry, {})
            stored = dict(flatten(run.config))
            for key, value in flatten(config):
                free = (
                    key in facts
                    and facts[key].neutral
                    and key not in (*BUDGETS, "stop_when_solved")
                )
                if not free and stored.get(key, value) != value:
                    raise UsageError(
                        f"{run.path} was run with {key}={stored[key]}, and is now given {value}. "
                        "Choose another out=, or another label for that arm."
                    )


class _Checker:
    """Builds each distinct experiment of a sweep once. Seeds do not make one distinct."""

    def __init__(self) -> None:
        self._composers: dict[str, Composer] = {}
        self._built: dict[str, tuple[Experiment, Request]] = {}

    def __call__(self, values: dict[str, Any]) -> tuple[Experiment, Request]:
        arm, plugins = (
            str(values if "${" in str(values) else values | {"seed": 0}),
            str(values.get("plugins")),
        )
        if plugins not in self._composers:
            self._composers[plugins] = Composer(registry_for(values))
        if arm not in self._built:
            composer = self._composers[plugins]
            experiment = build(composer(values), composer.registry)
            self._built[arm] = experiment, Request(values, {}, composer.registry)
        return self._built[arm]
