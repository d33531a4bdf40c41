"""The observer that writes a run's metrics, checkpoints and results."""

import contextlib
import csv
import io
import os
import platform
import time
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from evocore import files
from evocore.errors import EvocoreError, UsageError
from evocore.loop import Evolution
from evocore.policy import Policy
from evocore.roles import Observer
from evocore.runs import checkpoint
from evocore.runs.folder import Run

PAUSE_FACTOR = 50  # the pause between checkpoints is at least this many times the last one's cost


class Recorder(Observer):
    """Keeps `run`'s folder such that it can be resumed after a kill at any moment."""

    def __init__(self, run: Run, evolution: Evolution) -> None:
        """Restores `evolution` from the folder's checkpoint, if it has one. It writes nothing."""
        self._folder, self._evolution = run.path, evolution
        self._identity = checkpoint.identity_of(evolution, run.config)
        self._metrics = run.path / "metrics.csv"
        self._length, earlier = 0, 0.0
        self._columns: list[str] = []
        self._rows = bytearray()  # those not yet written
        if saved := checkpoint.load(run.path):
            saved.restore(evolution, self._identity)
            self._length, earlier = saved.header.metrics_bytes, saved.header.seconds
        if self._length:
            if not self._metrics.is_file() or self._metrics.stat().st_size < self._length:
                raise UsageError(
                    f"{self._metrics} is shorter than the checkpoint expects. Restore it from a "
                    "copy, or delete the checkpoint files: resume then repeats the run."
                )
            with self._metrics.open(newline="", encoding="utf-8", errors="replace") as file:
                self._columns = next(csv.reader(file))
        self._origin = time.perf_counter() - earlier
        self._due = time.perf_counter() + evolution.experiment.settings.checkpoint_seconds

    def generation_finished(self, evolution: Evolution, row: dict[str, float]) -> None:
        if not self._columns:
            self._columns = list(row)
            self._rows += _csv([self._columns])
        if list(row) != self._columns:
            odd = ", ".join(sorted(set(row) ^ set(self._columns))) or "their order"
            raise EvocoreError(f"A component's record() changed its columns during the run: {odd}.")
        self._rows += _csv([row.values()])
        if time.perf_counter() >= self._due:
            self.save()

    def save(self) -> None:
        """Writes everything so far. The metrics go first, since a checkpoint refers to them."""
        started, evolution = time.perf_counter(), self._evolution
        self._write_metrics()
        checkpoint.save(
            self._folder, evolution, self._identity, self._length, started - self._origin
        )
        outdated = evolution.candidates is not None and evolution.progress.changed
        if len(evolution.records) and not outdated:
            evolution.champion().save(self._folder / "champion.json")
        self._write_tables()
        now = time.perf_counter()
        pause = evolution.experiment.settings.checkpoint_seconds
        self._due = now + max(pause, PAUSE_FACTOR * (now - started) if pause else 0.0)

    def finish(
        self, champion: Policy, figures: dict[str, Any], plugins: dict[str, str]
    ) -> dict[str, Any]:
        """Writes the champion and then the summary, which marks the run as finished."""
        done = self._evolution.progress
        champion.save(self._folder / "champion.json")
        libraries = {name: metadata.version(name) for name in ("numpy", "numba")}
        summary = {
            "generations": done.generation,
            "evaluations": done.evaluations,
            "env_steps": done.env_steps,
            "seconds": round(time.perf_counter() - self._origin, 3),
            "solved_at": done.solved_at,
            **figures,
            "cpu": cpu_type(),
            "versions": {"python": platform.python_version()} | libraries | plugins,
        }
        files.write_json(self._folder / "summary.json", summary)
        (self._folder / checkpoint.PREVIOUS).unlink(missing_ok=True)
        return summary

    def close(self) -> None:
        """After a failure, the rows since the last checkpoint show what led to it."""
        if self._rows:
            with contextlib.suppress(EvocoreError):
                self._write_metrics()

    def _write_metrics(self) -> None:
        with files.writing(self._metrics), self._metrics.open("ab") as file:
            file.truncate(self._length)  # rows past the last checkpoint, from before a kill
            written = file.write(self._rows)
            file.flush()
            os.fsync(file.fileno())
        self._length, self._rows = self._length + written, bytearray()

    def _write_tables(self) -> None:
        for _, component in self._evolution.experiment.components():
            for name, columns in component.tables().items():
                rows = zip(*(column.tolist() for column in columns.values()), strict=True)
                files.write(self._folder / f"{name}.csv", _csv([columns, *rows]), durable=False)


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def cpu_type() -> str:
    """The processor as the compiler knows it, such as `x86_64 znver3`."""
    from llvmlite import binding

    untyped: Any = binding
    return f"{platform.machine()} {untyped.get_host_cpu_name()}"
