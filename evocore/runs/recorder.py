"""Writes a run's metrics, checkpoints and results."""

import contextlib
import csv
import io
import logging
import math
import os
import time
from collections.abc import Iterable
from typing import Any

import msgspec

from evocore.config.request import NEW_CODE
from evocore.errors import EvocoreError, UsageError
from evocore.experiment import ROLES
from evocore.loop import Evolution
from evocore.networks.policy import Policy
from evocore.runs import checkpoint
from evocore.runs.folder import EARLIER_SUMMARY, Run
from evocore.runs.machine import Machine
from evocore.storage import files
from evocore.usercode.version import Version, differences

PAUSE_FACTOR = 50  # the pause between checkpoints is at least this many times the last one's cost
ROWS_AT_ONCE = 32  # of metrics. Formatting them one by one takes three times as long


class Recorder:
    """Keeps `run`'s folder such that it can be resumed after a kill at any moment.

    It changes nothing there until a generation has succeeded. `changes` then go to `config.yaml`.
    """

    def __init__(
        self,
        run: Run,
        evolution: Evolution,
        plugins: dict[str, str],
        changes: dict[str, Any] | None = None,
    ) -> None:
        parts = evolution.experiment
        self._run, self._evolution = run, evolution
        self._changes = {} if changes is None else changes
        self._notes = checkpoint.Notes(
            checkpoint.identity_of(evolution, run.config),
            code=parts.code,
            machines=[Machine.here(parts, plugins)],
        )
        self._metrics = run.path / "metrics.csv"
        self._columns: list[str] = []
        self._rows: list[Iterable[Any]] = []  # those not yet formatted
        self._text = bytearray()  # and those not yet written
        self._restored: checkpoint.Checkpoint | None = None
        self._replaced_code: dict[str, Version] | None = None
        self._has_progress = self._has_saved = False
        self._origin = time.perf_counter()
        self._due = self._origin + parts.settings.checkpoint_seconds

    def restore(self, *, accept_new_code: bool) -> None:
        """Puts the evolution into the state of the folder's checkpoint, if it has one."""
        saved = self._restored = checkpoint.load(self._run.path)
        if saved is None:
            return
        saved.restore(self._evolution, self._notes.identity)
        self._notes.metrics_bytes = saved.header.metrics_bytes
        self._origin -= saved.header.seconds
        if self._notes.metrics_bytes:
            self._read_columns()
        done = self._evolution.progress
        if done.failed is None:
            done.failed = int(sum(row["failed"] for row in self._run.metrics[: done.generation]))
        self._compare_code(saved.header.code, accept_new_code)
        self._compare_machine(saved.header.machines)

    def add(self, row: dict[str, float], *, urgent: bool = False) -> None:
        """Takes a generation's row of metrics, and saves if it is time to."""
        if not self._columns:
            self._columns = list(row)
            self._rows.append(self._columns)
        if list(row) != self._columns:
            odd = ", ".join(sorted(set(row) ^ set(self._columns))) or "their order"
            raise EvocoreError(f"A component's record() changed its columns during the run: {odd}.")
        self._rows.append(["" if value is math.nan else value for value in row.values()])
        if len(self._rows) >= ROWS_AT_ONCE:
            self._format_rows()
        self._has_progress = True
        if urgent or time.perf_counter() >= self._due or self.unsaved_arguments():
            self.save()

    def unsaved_arguments(self) -> dict[str, Any]:
        """What `resume` was told, and the folder does not know yet."""
        if self._has_saved:
            return {}
        return self._changes | ({} if self._replaced_code is None else {NEW_CODE: True})

    def save_progress(self) -> None:
        """Saves, unless no generation has ended since the run started or resumed."""
        if self._has_progress:
            self.save()

    def save(self) -> None:
        """Writes everything so far. The metrics go first, since a checkpoint refers to them."""
        started, evolution, folder = time.perf_counter(), self._evolution, self._run.path
        self._write_metrics()
        self._notes.seconds = started - self._origin
        checkpoint.save(folder, evolution, self._notes)
        # An extension keeps the champion that was tested, until it has tested another.
        is_extension = (folder / EARLIER_SUMMARY).exists()
        outdated = evolution.candidates is not None and evolution.progress.changed
        if len(evolution.records) and not (outdated or is_extension):
            evolution.champion().save(folder / "champion.json")
        self._write_tables()
        now = time.perf_counter()
        pause = evolution.experiment.settings.checkpoint_seconds
        self._due = now + max(pause, PAUSE_FACTOR * (now - started) if pause else 0.0)

    def finish(self, champion: Policy, figures: dict[str, Any]) -> dict[str, Any]:
        """Writes the champion and then the summary, which marks the run as finished."""
        done, folder = self._evolution.progress, self._run.path
        champion.save(folder / "champion.json")
        *earlier, machine = msgspec.to_builtins(self._notes.machines)
        summary = {
            "generations": done.generation,
            "evaluations": done.evaluations,
            "env_steps": done.env_steps,
            "failed": done.failed,
            "seconds": round(time.perf_counter() - self._origin, 3),
            "solved_at": done.solved_at,
            **figures,
            **machine,
        }
        if done.shortened:
            summary["shortened"] = True
        if earlier:
            summary["earlier_machines"] = earlier
        files.write_json(folder / "summary.json", summary)
        self._run.drop_outdated_scores()
        for name in (checkpoint.PREVIOUS, EARLIER_SUMMARY):
            (folder / name).unlink(missing_ok=True)
        return summary

    def close(self) -> None:
        """After a failure, the rows since the last checkpoint show what led to it."""
        if (self._rows or self._text) and not self.unsaved_arguments():
            with contextlib.suppress(EvocoreError):
                self._write_metrics()

    def _read_columns(self) -> None:
        if not self._metrics.is_file() or self._metrics.stat().st_size < self._notes.metrics_bytes:
            raise UsageError(
                f"{self._metrics} is shorter than the checkpoint expects. Restore it from a "
                "copy, or delete the checkpoint files: resume then repeats the run."
            )
        with self._metrics.open(newline="", encoding="utf-8", errors="replace") as file:
            self._columns = next(csv.reader(file))

    def _compare_code(self, saved: dict[str, Version] | None, accept: bool) -> None:
        if saved is None and not accept:  # format 1 does not know its code
            return
        old, new = saved or {}, self._notes.code or {}
        found = (differences(old.get(role, {}), new.get(role, {})) for role in ROLES)
        if changed := ", ".join(filter(None, found)):
            if not accept:
                raise UsageError(
                    f"The code of {self._run.path} has changed since it was saved: {changed}. "
                    f"Restore it, or add {NEW_CODE}=true to go on as after a change of task. "
                    "If your own call of the function changed a variable, restart Python."
                )
            self._replaced_code = old
            self._evolution.change_task()

    def _compare_machine(self, earlier: list[Machine]) -> None:
        summary, (here,) = self._run.summary, self._notes.machines
        if not earlier and "cpu" in summary:  # format 1 notes it only there
            earlier = [Machine(summary["cpu"], summary["versions"])]
        if earlier and (changed := here.differences(earlier[-1])):
            logging.getLogger("evocore").warning(
                "%s may not give the bytes of an unbroken run: %s.",
                self._run.path,
                "; ".join(changed),
            )
            self._notes.machines = [*earlier, here]
        else:
            self._notes.machines = [*earlier[:-1], here]

    def _take_over(self) -> None:
        """The changes that had to wait until there was something new to store."""
        run, restored = self._run, self._restored
        with files.writing(run.path):
            if run.finished:
                (run.path / "summary.json").replace(run.path / EARLIER_SUMMARY)
            if restored is not None and restored.path.name == checkpoint.PREVIOUS:
                (run.path / checkpoint.NAME).unlink(missing_ok=True)  # or it becomes the spare
        if self._changes:
            run.write_config(run.config | self._changes)
        if restored is None or self._replaced_code is not None:
            run.note_code(self._notes.code or {}, self._replaced_code)
        self._has_saved = True

    def _format_rows(self) -> None:
        self._text += _csv(self._rows)
        self._rows.clear()

    def _write_metrics(self) -> None:
        self._format_rows()
        if not self._has_saved:
            self._take_over()
        with files.writing(self._metrics), self._metrics.open("ab") as file:
            file.truncate(self._notes.metrics_bytes)  # rows past the last checkpoint, before a kill
            written = file.write(self._text)
            file.flush()
            os.fsync(file.fileno())
        self._notes.metrics_bytes, self._text = self._notes.metrics_bytes + written, bytearray()

    def _write_tables(self) -> None:
        taken = {"metrics.csv"}
        for role, component in self._evolution.experiment.components():
            for name, columns in component.tables().items():
                if f"{name}.csv" in self._run.manifest.users_files:
                    name += f".{role}"
                if f"{name}.csv" in taken:
                    raise EvocoreError(
                        f"The {role}'s table would overwrite {self._run.path / name}.csv. "
                        "Give it another name."
                    )
                taken.add(f"{name}.csv")
                rows = zip(*(column.tolist() for column in columns.values()), strict=True)
                files.write(self._run.path / f"{name}.csv", _csv([columns, *rows]), durable=False)


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
