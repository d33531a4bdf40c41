"""Works out a sweep's jobs. All are checked before any file changes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import msgspec

from evocore.config.compose import with_values
from evocore.config.overrides import (
    Choices,
    Overrides,
    as_arguments,
    assign,
    combinations,
    look_up,
    typed,
)
from evocore.config.request import NEW_CODE, Request
from evocore.errors import UsageError
from evocore.experiment import ENDINGS, Experiment, RunSettings
from evocore.runs.folder import claim_folder, refuse_results
from evocore.runs.signals import resume_command
from evocore.settings import create, flatten
from evocore.storage.locks import locked
from evocore.sweeps.folder import FORMAT, Index, Job, Sweep, endings
from evocore.sweeps.study import Study
from evocore.sweeps.versions import own_inputs, refuse_other_versions


@attrs.define
class Work:
    """A sweep, and what this process must tell each job in order to run it.

    Attributes:
        values: folder → what to resume that job with.
        code: key → the code that jobs name, as typed.
    """

    sweep: Sweep
    request: Request
    values: dict[str, dict[str, Any]] = attrs.Factory(dict)
    code: dict[str, dict[str, None]] = attrs.Factory(dict)

    def note_code(self, code: dict[str, Any]) -> None:
        """Keeps what `resume` must be given again."""
        for key, value in code.items():
            self.code.setdefault(key, {})[typed(value)] = None

    def resume_command(self) -> str:
        """What to type to continue."""
        words = [f"{key}={','.join(values)}" for key, values in self.code.items()]
        if self.request.new_code:
            words.append(f"{NEW_CODE}=true")
        own = [word for word in self.request.source.hydra if "hydra.sweep." not in word]
        return resume_command(self.sweep.path, *words, *own)


@attrs.frozen
class _Planned:
    job: Job
    values: dict[str, Any]
    experiment: Experiment  # that of its arm, so perhaps with another seed
    request: Request


def plan(request: Request, overrides: Overrides) -> Work:
    """Checks a new sweep, or a study that may have run before, and makes its folders."""
    out, name = overrides.pop("out"), overrides.pop("study")
    index, choices = Index(FORMAT, {}), overrides.expanded(request.registry)
    if name is None:
        jobs = _grid(choices)
    else:
        study = Study.find(str(name), request.registry)
        index.study, index.baseline = Path(str(name)).stem, study.baseline
        jobs = study.jobs(choices)
    planned = dict(_checked(request, jobs))
    place, planned = _placed(request, out, planned, index.study)

    sweep = Sweep(Path(place or f"runs/{index.study}").expanduser())
    if index.study and sweep.exists and sweep.index.study:
        sweep.upgrade()
        planned = _matched(sweep, planned)
        if not request.new_code:
            refuse_other_versions(sweep, [(p.job.config, p.experiment) for p in planned.values()])
        index.jobs = sweep.index.jobs
    else:
        sweep = Sweep(claim_folder(str(sweep.path) if index.study else place, "sweep"))
    sweep.index, work = index, Work(sweep, request)
    for folder, one in planned.items():
        if folder not in index.jobs:
            refuse_results(sweep.path / folder)
        index.jobs[folder] = one.job
        work.note_code(code := one.request.code(one.job.config))
        free = {key: look_up(one.job.config, key) for key in one.experiment.neutral()}
        work.values[folder] = code | free | endings(one.job.config)
    with locked(sweep.path):
        sweep.save()
        for folder, one in planned.items():
            if not sweep.run(folder).exists:
                one.experiment.format = one.job.format
                sweep.run(folder).create(one.experiment, one.job.config)
    return work


def reopen(sweep: Sweep, request: Request, overrides: Overrides) -> Work:
    """A stored sweep, to finish or extend."""
    with locked(sweep.path):
        sweep.upgrade()
        jobs, work = sweep.index.jobs, Work(sweep, request)
        given = {key: overrides.pop(key) for key in ENDINGS if key in overrides.choices}
        work.values = _share_out(overrides.choices, jobs)
        arms: dict[str, tuple[dict[str, Any], Experiment]] = {}
        missing = {}
        for folder, job in jobs.items():
            run = sweep.run(folder)
            if given:
                settings = create(RunSettings, with_values(endings(job.config), given), "")
                if not (run.finished and run.has_passed(settings)):
                    job.config |= {key: getattr(settings, key) for key in ENDINGS}
            work.values[folder] |= endings(job.config)
            if sweep.is_done(folder):
                continue
            arm = str((job.config | {"seed": 0}, job.format))
            if arm not in arms:
                own = request.having(work.values[folder])
                config = assign(job.config, own_inputs(sweep, job.config))
                arms[arm] = job.config, own.reopen(config, job.format, same_run=True)
                work.note_code(own.code(assign(job.config, own.values)))
            if not run.exists:  # it was deleted, or the sweep was killed as it made its folders
                missing[folder] = arms[arm][1]
        if not request.new_code:
            refuse_other_versions(sweep, list(arms.values()), code_only=True)
        if given:
            sweep.save()
        for folder, experiment in missing.items():
            sweep.run(folder).create(experiment, jobs[folder].config)
    return work


def _grid(choices: Choices) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The folder, name and values of each job of a plain sweep."""
    for number, values in enumerate(combinations(choices)):
        own = {key: value for key, value in values.items() if len(choices[key]) > 1}
        yield str(number), " ".join(as_arguments(own)), values


def _checked(
    request: Request, jobs: Iterator[tuple[str, str, dict[str, Any]]]
) -> Iterator[tuple[str, _Planned]]:
    """Builds each distinct experiment once. Seeds do not make one distinct."""
    built: dict[str, tuple[Experiment, Request]] = {}
    for folder, name, values in jobs:
        has_own_seed = "seed" in values and "${" not in str(values)
        arm = str(values | {"seed": 0} if has_own_seed else values)
        try:
            if arm not in built:
                request = request.having(values)
                built[arm] = request.experiment(), request
            experiment, own = built[arm]
            seed = (RunSettings(seed=values["seed"]) if has_own_seed else experiment.settings).seed
        except UsageError as error:
            raise UsageError(f"{error}\nThat is in the job: {name}" if name else error) from None
        job = Job(name, experiment.config | {"seed": seed}, experiment.format)
        yield folder, _Planned(job, values, experiment, own)


def _placed(
    request: Request, out: Any, planned: dict[str, _Planned], study: str | None
) -> tuple[str | None, dict[str, _Planned]]:
    """The sweep's folder, and the jobs by their folders in it, as `out` and Hydra name them."""
    names = request.composer.hydra_settings({})["sweep"]
    if out is not None and any("hydra.sweep.dir=" in word for word in request.source.hydra):
        raise UsageError("out and hydra.sweep.dir both name the folder. Keep one.")
    place = str(out or names["dir"]) or None
    has_subdir = names["subdir"] != "${hydra.job.num}"
    if not (has_subdir or "${" in str(place)):
        return place, planned

    def each(text: str) -> list[str]:
        return [
            str(request.composer.resolve(text, one.job.config, one.values, number))
            for number, one in enumerate(planned.values())
        ]

    places, folders = each(place or ""), each(names["subdir"]) if has_subdir else list(planned)
    place = places[0] or None
    if len(set(places)) > 1:  # as with out=runs/${seed}: the sweep is what they have in common
        place = os.path.commonpath(places) or "."
        own = [os.path.relpath(path, place) for path in places]
        are_enough = len(set(own)) == len(own) and not has_subdir
        folders = own if are_enough else [f"{a}/{b}" for a, b in zip(own, folders, strict=True)]
    if study and folders != list(planned):
        raise UsageError("A study names its jobs' folders itself. Give it one plain out=.")
    outside = any(os.path.isabs(f) or ".." in Path(f).parts or not Path(f).parts for f in folders)
    if outside or len(set(folders)) < len(folders):
        raise UsageError("hydra.sweep.subdir must give each job its own folder in the sweep's.")
    return place, dict(zip(folders, planned.values(), strict=True))


def _matched(sweep: Sweep, planned: dict[str, _Planned]) -> dict[str, _Planned]:
    """A study's jobs, in the folders that they had before. One that has changed is refused."""
    stored = sweep.index.jobs
    free = {key for one in planned.values() for key in one.experiment.neutral()}

    def deciding_settings(config: dict[str, Any]) -> bytes:
        kept = {k: v for k, v in flatten(config) if k not in free and k not in ENDINGS}
        return msgspec.json.encode(
            {k: v for k, v in kept.items() if v is not None and v is not False}, order="sorted"
        )

    # A job keeps its folder when its arm gains or loses a sweep, and so changes its name.
    folders = {deciding_settings(job.config): folder for folder, job in stored.items()}
    tasks_in_1 = [job.config["env"] for job in stored.values() if job.format == 1]
    matched = {}
    for folder, one in planned.items():
        as_asked = assign(one.job.config, one.experiment.unsettled)
        if one.experiment.unsettled and as_asked["env"] in tasks_in_1:  # they mean what they did
            one.job.config, one.job.format = as_asked, 1
        folder = folders.get(deciding_settings(one.job.config), folder)
        if folder in stored:
            one.job.format = stored[folder].format
            if sweep.run(folder).exists:
                _refuse_changes(sweep.path / folder, stored[folder].config, one.job.config, free)
        matched[folder] = one
    return matched


def _refuse_changes(path: Path, old: dict[str, Any], new: dict[str, Any], free: set[str]) -> None:
    had = dict(flatten(old))
    for key, value in flatten(new):
        if key not in free and had.get(key, None if key in ENDINGS else value) != value:
            fix = "Choose another out=, or another label for that arm."
            if key in ENDINGS:
                fix = "Give the study that value, or first extend it with resume."
            raise UsageError(
                f"{path} was run with {key}={had.get(key)}, and is now given {value}. {fix}"
            )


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
