"""A run's folder."""

import contextlib
import csv
import io
import itertools
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import msgspec
import yaml

from evocore import files
from evocore.config.overrides import assign
from evocore.errors import EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.policy import Policy, load_policy
from evocore.runs.signals import resume_command

FORMAT = 1
LOCK_SECONDS = 1.5  # enough for the workers of a killed sweep to end
RESULTS = ("config.yaml", "metrics.csv", "summary.json", "champion.json", "checkpoint.npz")


class BusyError(EvocoreError):
    """Another process is writing to the folder."""


class Manifest(msgspec.Struct):
    """`run.json`, whose presence makes a folder a run.

    Attributes:
        fitness_bounds: The task's nominal worst and best fitness.
        inputs: setting → the name of its file's copy in `inputs/`.
    """

    format: int
    fitness_bounds: tuple[float, float] | None
    inputs: dict[str, str]


class Run:
    """A run's folder, finished or not. Reading it needs no plugin and runs no code."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def exists(self) -> bool:
        """Whether the folder holds a run."""
        return (self.path / "run.json").is_file()

    @property
    def finished(self) -> bool:
        """Whether the run has ended."""
        return (self.path / "summary.json").is_file()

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
        return load_policy(self.path)

    @property
    def metrics(self) -> list[dict[str, float]]:
        """The whole rows of `metrics.csv`. There are none before the first checkpoint."""
        if self.exists and not (self.path / "metrics.csv").exists():
            return []
        text = files.read(self.path / "metrics.csv", "metrics").decode().rpartition("\n")[0]
        rows = csv.DictReader(io.StringIO(text))
        return [{key: float(value) for key, value in row.items()} for row in rows]

    def local_config(self) -> dict[str, Any]:
        """`config`, with each input file replaced by the run's own copy."""
        copies = {
            k: str(self.path / "inputs" / Path(v).name) for k, v in self.manifest.inputs.items()
        }
        return assign(self.config, copies)

    def create(self, experiment: Experiment, config: dict[str, Any] | None = None) -> None:
        """Makes the folder. It counts as a run only once it is whole."""
        sources = {
            f"{role}.{name}": path
            for role, component in experiment.components()
            for name, path in component.files().items()
        }
        if experiment.settings.start_from is not None:
            start = Path(experiment.settings.start_from)
            sources["start_from"] = start / "champion.json" if start.is_dir() else start
        with files.writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            for key, source in sources.items():
                (self.path / "inputs").mkdir(exist_ok=True)
                shutil.copyfile(source, self.path / "inputs" / f"{key}{source.suffix}")
        inputs = {key: f"{key}{source.suffix}" for key, source in sources.items()}
        manifest = Manifest(FORMAT, experiment.task.fitness_bounds, inputs)
        with files.replacing(self.path / "run.json", durable=False) as file:
            file.write(msgspec.json.encode(manifest) + b"\n")
            file.flush()
            self.write_config(config or experiment.config, durable=False)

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


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a folder for this process. The lock ends with the process, however that ends."""
    lock = filelock.FileLock(folder / ".lock", timeout=LOCK_SECONDS)
    with files.writing(folder):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise BusyError(
                f"Another process is using {folder}. Wait for it, or stop it."
            ) from None
    try:
        yield
    finally:
        lock.release()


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


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """The runs in or below each path, each once."""
    found: dict[Path, Run] = {}
    for path in map(Path, paths):
        manifests = sorted(path.rglob("run.json"), key=lambda p: (len(str(p)), p))
        if not manifests:
            raise UsageError(
                f"There is no run in '{path}'. Name the folder that a run or sweep wrote."
            )
        found |= {file.parent.resolve(): Run(file.parent) for file in manifests}
    return list(found.values())
