"""A sweep's folder: `sweep.json`, and a run for each job. All are checked before any starts."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from evocore import files
from evocore.config.build import build, documented
from evocore.config.compose import Composer, registry_for
from evocore.config.overrides import Overrides, as_arguments, assign, combinations, look_up, typed
from evocore.config.request import Request
from evocore.errors import UsageError
from evocore.experiment import Experiment, RunSettings
from evocore.runs.folder import Run, claim_folder, locked
from evocore.runs.runner import ENDINGS
from evocore.runs.signals import resume_command
from evocore.runs.study import Choices, Study
from evocore.settings import flatten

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
    extension: dict[str, Any] = {}  # new budgets that some job may not have been given yet


class Sweep:
    """The jobs in one folder, with what this process must tell each in order to run it."""

    def __init__(self, path: Path, index: Index) -> None:
        self.path, self.index = path, index
        self.values: dict[str, dict[str, Any]] = {}  # by folder: the jobs to run
        self._code: dict[str, dict[str, None]] = {}  # key → the code that jobs name, as typed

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
        index, choices, before = Index(FORMAT, {}), overrides.choices, None
        if name is None:
            jobs = list(_grid(choices))
        else:
            registry = registry_for({"plugins": choices.get("plugins", [[]])[0]})
            study = Study.find(str(name), registry)
            index.study, index.baseline = Path(str(name)).stem, study.baseline
            jobs, out = list(study.jobs(choices)), out or f"runs/{index.study}"
            before = cls.read_index(Path(out).expanduser())
        # A job keeps its folder when its arm gains or loses a sweep, and so changes its name.
        known = {_essence(job.config): f for f, job in before.jobs.items()} if before else {}
        check, checked = _Checker(), {}
        for folder, title, values in jobs:
            experiment, request, config = check(values, title)
            folder = known.get(_essence(config), folder)
            index.jobs[folder], checked[folder] = Job(title, config), (experiment, request)

        path = Path(out).expanduser() if before and before.study else claim_folder(out, "sweep")
        sweep = cls(path, index)
        for folder, (_, request) in checked.items():
            sweep._admit(folder, request)
        index.jobs = (before.jobs if before else {}) | index.jobs
        with locked(path):
            files.write_json(path / "sweep.json", index)
            for folder, (experiment, _) in checked.items():
                if not sweep.run(folder).exists:
                    sweep.run(folder).create(experiment, index.jobs[folder].config)
        return sweep

    @classmethod
    def reopen(cls, path: Path, index: Index, overrides: Overrides) -> "Sweep":
        """A stored sweep, to finish or extend."""
        sweep, checked = cls(path, index), set()
        endings = {key: overrides.pop(key) for key in ENDINGS if key in overrides.choices}
        index.extension = endings or index.extension
        shares = _share_out(overrides.choices, index.jobs)
        sweep.values = {folder: values | index.extension for folder, values in shares.items()}
        with locked(path):
            for folder, job in index.jobs.items():
                run, arm = sweep.run(folder), str(job.config | {"seed": 0})
                if run.exists and (arm in checked or (run.finished and not index.extension)):
                    continue
                request = Request(sweep.values[folder])
                if not run.exists:  # the sweep was killed while it made its folders
                    run.create(request.reopen(job.config, same_run=True), job.config)
                else:
                    try:
                        config = run.local_config()
                    except UsageError:
                        continue  # a damaged job fails alone, when its turn comes
                    request.reopen(config, same_run=True)
                sweep._note_code(request.code(assign(job.config, request.values)))
                checked.add(arm)
            if endings:
                files.write_json(path / "sweep.json", index)
        return sweep

    def run(self, folder: str) -> Run:
        """One job's run."""
        return Run(self.path / folder)

    def pending(self) -> list[str]:
        """The folders of the jobs that may have work left."""
        return [f for f in self.values if self.index.extension or not self.run(f).finished]

    def complete(self) -> None:
        """Notes that every job has met its budget."""
        if self.index.extension:
            self.index.extension = {}
            files.write_json(self.path / "sweep.json", self.index)

    def resume_command(self, *more: str) -> str:
        """What to type to continue."""
        code = (f"{key}={','.join(values)}" for key, values in self._code.items())
        return resume_command(self.path, *code, *more)

    def _note_code(self, code: dict[str, Any]) -> None:
        for key, value in code.items():
            self._code.setdefault(key, {})[typed(value)] = None

    def _admit(self, folder: str, request: Request) -> None:
        """Takes on a job, unless its folder holds a run with other settings."""
        run, config = self.run(folder), self.index.jobs[folder].config
        facts = documented(config, request.registry, {})
        free = [key for key in facts if facts[key].neutral and key not in (*ENDINGS, "out")]
        stored = dict(flatten(run.config)) if run.exists else {}
        for key, value in flatten(config):
            if key not in free and stored.get(key, value) != value:
                raise UsageError(
                    f"{run.path} was run with {key}={stored[key]}, and is now given {value}. "
                    "Choose another out=, or another label for that arm."
                )
        self._note_code(code := request.code(config))
        self.values[folder] = code | {key: look_up(config, key) for key in free}


def _grid(choices: Choices) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The folder, name and values of each job of a plain sweep."""
    for number, values in enumerate(combinations(choices)):
        own = {key: value for key, value in values.items() if len(choices[key]) > 1}
        yield str(number), " ".join(as_arguments(own)), values


def _essence(config: dict[str, Any]) -> bytes:
    """A configuration without the settings that say where and how its run is carried out."""
    passing = ("workers", "cluster", "observers", "checkpoint_seconds", *ENDINGS)
    return msgspec.json.encode(config | dict.fromkeys(passing), order="sorted")


def _share_out(choices: Choices, jobs: dict[str, Job]) -> dict[str, dict[str, Any]]:
    """Each job's part of the values given to `resume`.

    Where jobs differ in a key, as when each names another function, each takes the value that it
    had, and never another job's.
    """
    shares: dict[str, dict[str, Any]] = {folder: {} for folder in jobs}
    for key, given in choices.items():
        had = {folder: look_up(job.config, key, ...) for folder, job in jobs.items()}
        had = {folder: value for folder, value in had.items() if value is not ...}
        alike = len(set(map(str, had.values()))) <= 1
        if len(given) == 1 and (alike or key in ("workers", "cluster")):
            for folder in had or jobs:
                shares[folder][key] = given[0]
            continue
        for value in given:
            if value not in had.values():
                raise UsageError(f"No job of this sweep has {key}={typed(value)}. Start a new one.")
        for folder, value in had.items():
            if value in given:
                shares[folder][key] = value
    return shares


class _Checker:
    """Builds each distinct experiment of a sweep once. Seeds do not make one distinct."""

    def __init__(self) -> None:
        self._composers: dict[str, Composer] = {}
        self._built: dict[str, tuple[Experiment, Request]] = {}

    def __call__(
        self, values: dict[str, Any], title: str
    ) -> tuple[Experiment, Request, dict[str, Any]]:
        """A job's arm, and its own configuration."""
        arm = str(values if "${" in str(values) else values | {"seed": 0})
        try:
            if arm not in self._built:
                self._built[arm] = self._build(values)
            experiment, request = self._built[arm]
            own = "seed" in values and "${" not in arm
            seed = (RunSettings(seed=values["seed"]) if own else experiment.settings).seed
        except UsageError as error:
            raise UsageError(f"{error}\nThat is in the job: {title}" if title else error) from None
        return experiment, request, experiment.config | {"seed": seed}

    def _build(self, values: dict[str, Any]) -> tuple[Experiment, Request]:
        plugins = str(values.get("plugins"))
        if plugins not in self._composers:
            self._composers[plugins] = Composer(registry_for(values))
        composer = self._composers[plugins]
        experiment = build(composer(values), composer.registry, {})
        return experiment, Request(values, {}, composer.registry)
