"""A run's folder."""

import contextlib
import csv
import io
import itertools
import math
import os
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import yaml

from evocore.config.champions import load_policy
from evocore.config.overrides import assign
from evocore.errors import UsageError
from evocore.experiment import FORMAT, Experiment, RunSettings
from evocore.networks.policy import Policy
from evocore.registry import Registry
from evocore.runs import checkpoint
from evocore.runs.elites import Survivors
from evocore.runs.signals import resume_command
from evocore.storage import files
from evocore.usercode.version import Version, file_digest, short_name

EARLIER_SUMMARY = "summary.previous.json"  # that of a finished run, while it is being extended
RESULTS = (
    *("config.yaml", "metrics.csv", "summary.json", "champion.json"),
    *(EARLIER_SUMMARY, checkpoint.NAME, checkpoint.PREVIOUS),
)
# Format 1 does not list its neutral settings. These are the ones that evocore itself then had.
NEUTRAL_IN_1 = ("workers", "cluster", "checkpoint_seconds", "plugins", "observers", "env.timeout")
SCORE_FILES = f"evaluations/{'[0-9a-f]' * 12}.json"


class Manifest(msgspec.Struct):
    """`run.json`, whose presence makes a folder a run.

    Attributes:
        fitness_bounds: The task's nominal worst and best fitness.
        inputs: setting → the name of its file's copy in `inputs/`.
        neutral: The settings that change no result.
        results: The names of the task's further results.
        code: role → the version of the user's code behind it.
        earlier_code: The same for each stretch of the run before that code was changed.
        users_files: The CSV files that the folder held before the run.
        target: The fitness that solves the task, if it states one.
        comparable: Whether fitness compares between runs. In self-play it does not.
    """

    format: int
    fitness_bounds: tuple[float, float] | None
    inputs: dict[str, str]
    neutral: tuple[str, ...] = NEUTRAL_IN_1
    results: list[str] = []
    code: dict[str, Version] = {}
    earlier_code: list[dict[str, Version]] = []
    users_files: list[str] = []
    target: float | None = None
    comparable: bool = True


class Run:
    """A run's folder, finished or not. Reading it needs no plugin and runs no code.

    Only `policy`, and a `champion` of a kind that a plugin adds, need theirs: installed, or named
    in `plugins`.
    """

    def __init__(
        self, path: str | os.PathLike[str], plugins: Sequence[str | ModuleType] = ()
    ) -> None:
        self.path, self._plugins = Path(path), plugins
        self._read_survivors: Survivors | None = None

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def exists(self) -> bool:
        """Whether the folder holds a run."""
        return (self.path / "run.json").is_file()

    @property
    def finished(self) -> bool:
        """Whether the run has ended."""
        return (self.path / "summary.json").is_file()

    @property
    def has_results(self) -> bool:
        """Whether any generation has been saved."""
        return any((self.path / name).exists() for name in RESULTS[2:])

    @cached_property
    def manifest(self) -> Manifest:
        """The content of `run.json`."""
        return files.read_versioned(self.path / "run.json", Manifest, FORMAT, "run")

    @property
    def config(self) -> dict[str, Any]:
        """The content of `config.yaml`."""
        _ = self.manifest  # a newer format may mean something else by it
        return files.read_yaml(self.path / "config.yaml", "configuration")

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`, or nothing if the run has not ended."""
        return files.read_json(self.path / "summary.json", "summary") if self.finished else {}

    @property
    def champion(self) -> Policy:
        """The champion. Until the run ends, it is the best seen at the latest checkpoint."""
        return load_policy(self.path, self._plugins)

    @property
    def metrics(self) -> list[dict[str, float]]:
        """The whole rows of `metrics.csv`. There are none before the first checkpoint."""
        if self.exists and not (self.path / "metrics.csv").exists():
            return []
        text = files.read(self.path / "metrics.csv", "metrics").decode().rpartition("\n")[0]
        rows = csv.DictReader(io.StringIO(text))
        return [{key: _number(value) for key, value in row.items()} for row in rows]

    @property
    def neutral(self) -> frozenset[str]:
        """The settings in which two runs may differ and still be runs of one method."""
        return frozenset(self.manifest.neutral)

    @property
    def code(self) -> dict[str, str]:
        """role → a short name for the user's code behind it, and for any that it ran before."""
        stretches = [*self.manifest.earlier_code, self.manifest.code]
        roles = sorted({role for stretch in stretches for role in stretch})
        return {role: short_name(stretch.get(role, {}) for stretch in stretches) for role in roles}

    @property
    def scores(self) -> list[dict[str, Any]]:
        """What `evaluate` has saved for the present champion."""
        found = (files.read_json(path, "score") for path in sorted(self.path.glob(SCORE_FILES)))
        return [score for score in found if self._is_current(score)]

    def elites(self) -> Any:
        """The survivors, grid or front at the latest checkpoint, fittest first, as a DataFrame.

        Its columns are `id`, `fitness`, the task's named results such as `objective_0`, and then
        `behaviour_0` and so on. Where those are means, `evaluations` says of how many.
        """
        return self._survivors().table(self.manifest.results)

    def policy(self, id: int) -> Policy:
        """The survivor with this id."""
        survivors = self._survivors()
        if not survivors.can_express:
            config, registry = self.local_config(), Registry(self._plugins)
            survivors.prepare(config, self.manifest.format, self.champion, registry)
        return survivors.policy(id)

    def with_plugins(self, plugins: Sequence[str | ModuleType]) -> "Run":
        """The same folder, with further plugins for `policy` and `champion`."""
        more = [plugin for plugin in plugins if plugin not in self._plugins]
        return Run(self.path, [*self._plugins, *more]) if more else self

    def _survivors(self) -> Survivors:
        """Read once for each checkpoint, since a caller may ask for thousands of policies."""
        if self._read_survivors is None or not self._read_survivors.is_current:
            self._read_survivors = Survivors(self.path)
        return self._read_survivors

    def has_passed(
        self, settings: RunSettings, generations: int | None = None, solved_at: int | None = None
    ) -> bool:
        """Whether these budgets would have ended it sooner than it did, or than `generations`."""
        if generations is None:
            generations, solved_at = self.summary["generations"], self.summary["solved_at"]
        before = self.metrics[: max(generations - 1, 0)]
        if not before:
            return False
        evaluations, steps = int(before[-1]["evaluations"]), int(before[-1]["env_steps"])
        solved = solved_at is not None and solved_at <= evaluations
        return settings.share_spent(len(before), evaluations, steps, solved) >= 1.0

    def input_copies(self) -> dict[str, str]:
        """setting → the run's own copy of the input file that it names."""
        names = self.manifest.inputs.items()
        return {key: str(self.path / "inputs" / Path(name).name) for key, name in names}

    def local_config(self) -> dict[str, Any]:
        """`config`, with each input file replaced by the run's own copy."""
        return assign(self.config, self.input_copies())

    def create(self, experiment: Experiment, config: dict[str, Any] | None = None) -> None:
        """Makes the folder. It counts as a run only once it is whole."""
        sources = experiment.input_files()
        inputs = {key: f"{key}{source.suffix}" for key, source in sources.items()}
        with files.writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            for key, source in sources.items():
                (self.path / "inputs").mkdir(exist_ok=True)
                copy = self.path / "inputs" / inputs[key]
                if not copy.exists():
                    files.write(copy, source.read_bytes(), durable=False)
                elif file_digest(copy) != file_digest(source):
                    raise UsageError(f"out: a run would overwrite {copy}. Choose another folder.")
        manifest = Manifest(
            experiment.format,
            experiment.task.fitness_bounds,
            inputs,
            neutral=tuple(experiment.neutral()),
            results=list(experiment.task.results),
            code=experiment.code if experiment.format > 1 else {},
            users_files=sorted(file.name for file in self.path.glob("*.csv")),
            target=None if experiment.task.target is None else float(experiment.task.target),
            comparable=experiment.task.comparable,
        )
        with files.replacing(self.path / "run.json", durable=False) as file:
            file.write(msgspec.json.encode(manifest) + b"\n")
            file.flush()
            self.write_config(config or experiment.config, durable=False)

    def note_code(self, code: dict[str, Version], replaced: dict[str, Version] | None) -> None:
        """Stores the code that the run now goes on with: from the start, or after `replaced`."""
        manifest = self.manifest
        if replaced is None:
            earlier = []
            if manifest.format == 1:
                code = {}  # its fellows of that format do not know theirs
        else:
            earlier = (
                manifest.earlier_code
                if manifest.code == code
                else [*manifest.earlier_code, replaced]
            )
        if (code, earlier) != (manifest.code, manifest.earlier_code):
            manifest.code, manifest.earlier_code = code, earlier
            files.write(self.path / "run.json", msgspec.json.encode(manifest) + b"\n")

    def drop_outdated_scores(self) -> None:
        """Removes the scores of earlier champions."""
        for path in self.path.glob(SCORE_FILES):
            with contextlib.suppress(UsageError):
                if not self._is_current(files.read_json(path, "score")):
                    path.unlink()

    def _is_current(self, score: dict[str, Any]) -> bool:
        if "champion" not in score:  # format 1 removed a score when its run went on
            return self.finished and "failed" not in self.summary
        champion = self.path / "champion.json"
        return champion.is_file() and score["champion"] == file_digest(champion)

    def write_config(self, config: dict[str, Any], *, durable: bool = True) -> None:
        """Replaces `config.yaml`."""
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        text = yaml.dump(config, Dumper=dumper, sort_keys=False, allow_unicode=True)
        files.write(self.path / "config.yaml", text.encode(), durable=durable)

    def discard(self) -> None:
        """Removes what `create` made, for a run that failed before it had any result."""
        for key in self.manifest.inputs.values() if self.exists else ():
            (self.path / "inputs" / key).unlink()
        for name in ("run.json", ".lock", *RESULTS):
            (self.path / name).unlink(missing_ok=True)
        for folder in (self.path / "inputs", self.path):
            with contextlib.suppress(OSError):
                folder.rmdir()


def _number(text: str) -> float:
    if not text:
        return math.nan
    return int(text) if text.removeprefix("-").isdecimal() else float(text)


def claim_folder(out: str | None, name: str) -> Path:
    """Makes `out`, or a new folder under runs/. One that holds results is refused."""
    if out is None:
        stem = f"runs/{time.strftime('%Y-%m-%d_%H-%M-%S')}_{name}"
        with files.writing(Path(stem)):
            Path("runs").mkdir(exist_ok=True)
            for attempt in itertools.count():
                with contextlib.suppress(FileExistsError):
                    (path := Path(f"{stem}_{attempt}" if attempt else stem)).mkdir()
                    return path
    path = Path(out or "").expanduser()
    refuse_results(path)
    with files.writing(path):
        path.mkdir(parents=True, exist_ok=True)
    return path


def refuse_results(path: Path) -> None:
    """Refuses a folder in which a run would overwrite something."""
    if any(os.path.exists(path / name) for name in ("run.json", "sweep.json")):
        raise UsageError(
            f"out: {path} already holds results. Choose another folder, or continue with: "
            + resume_command(path)
        )
    if os.path.exists(files.partial_of(path / "run.json")):
        return  # a run was killed as it wrote its config.yaml
    if os.path.isfile(path) or any(os.path.exists(path / name) for name in RESULTS):
        raise UsageError(f"out: a run would overwrite files at {path}. Choose another folder.")


def find_runs(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Run]:
    """The runs in or below a path, or each of several, each once."""
    found: dict[Path, Run] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        manifests = sorted(path.rglob("run.json"), key=lambda p: (len(str(p)), p))
        if not manifests:
            raise UsageError(
                f"There is no run in '{path}'. Name the folder that a run or sweep wrote."
            )
        found |= {file.parent.resolve(): Run(file.parent) for file in manifests}
    return list(found.values())
