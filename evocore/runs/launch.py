"""Runs a sweep's jobs through a Hydra launcher: joblib by default, or submitit for SLURM.

With joblib, one Hydra job a core works through the sweep and claims runs one by one, so a run
costs no composition. With any other launcher, each run is a Hydra job.
"""

import logging
import os
import shutil
import signal
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import attrs
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf.errors import OmegaConfBaseException

from evocore import files
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.runs.folder import Run, locked
from evocore.runs.runner import proceed
from evocore.runs.signals import Interrupted, handled
from evocore.runs.sweep import Sweep
from evocore.workers import available_cores, follow_parent

CRASH = "Its process died: it crashed, was killed or ran out of memory."


@attrs.define
class Board:
    """What the processes of one launch tell each other, as files: claims, results and `stop`."""

    path: Path

    def claim(self, number: int) -> bool:
        """Takes a job, unless another process has."""
        try:
            (self.path / f"{number}.claimed").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def report(self, number: int, error: str | None) -> None:
        """Notes that a job has ended."""
        name = f"{number}.done" if error is None else f"{number}.failed"
        files.write(self.path / name, (error or "").encode(), durable=False)

    def numbers(self, state: str) -> set[int]:
        """The jobs that are `claimed`, `done` or `failed`."""
        return {int(file.stem) for file in self.path.glob(f"[0-9]*.{state}")}

    @property
    def stop(self) -> Path:
        """A file whose presence asks every process to save and end."""
        return self.path / "stop"


@attrs.frozen
class Shift:
    """The task function of a Hydra job."""

    board: Board
    jobs: dict[int, tuple[Path, dict[str, Any]]]
    parent: int | None  # the launching process, if the jobs are its children and share the work

    def __call__(self, config: Any) -> None:
        leaving = threading.Event()
        threading.Thread(target=self._watch, args=(leaving,), daemon=True).start()
        if self.parent not in (None, os.getpid()):
            follow_parent(os.getppid())
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # between runs; `stop` follows
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            for number in self.jobs if self.parent else [config.share]:
                if self.board.stop.exists():
                    break
                if self.board.claim(number) or not self.parent:  # SLURM may requeue a job
                    self.board.report(number, self._run(*self.jobs[number]))
        except Interrupted:
            pass
        finally:
            leaving.set()

    def _run(self, folder: Path, values: dict[str, Any]) -> str | None:
        try:
            proceed(Run(folder), Request(values), ())
        except EvocoreError as error:
            return str(error)
        except (Exception, SystemExit):
            return traceback.format_exc().rstrip()
        return None

    def _watch(self, leaving: threading.Event) -> None:
        while not leaving.wait(0.2):
            if self.board.stop.exists():
                os.kill(os.getpid(), signal.SIGINT)


class Launcher:
    """Hydra's launcher, as the user's `hydra/launcher=...` arguments choose it."""

    def __init__(self, arguments: list[str]) -> None:
        """Checks the arguments."""
        setup_globals()
        self.local = not any(
            a.startswith("hydra/launcher=") and a != "hydra/launcher=joblib" for a in arguments
        )
        self._arguments = [
            *["hydra/launcher=joblib"] * self.local,
            "hydra/job_logging=none",
            "hydra/hydra_logging=none",
            "hydra.output_subdir=null",
            "hydra.job.name=evocore",
            "hydra.job.chdir=false",
            *(a for a in arguments if a != "hydra/launcher=joblib"),
        ]
        self._loader = ConfigLoaderImpl(create_config_search_path(None))
        jobs = self._compose([]).hydra.launcher.get("n_jobs", -1)
        self.cores = jobs if jobs > 0 else available_cores()

    def launch(self, shift: Shift, shares: list[int]) -> None:
        """Runs one Hydra job for each share."""
        folder = QuotedString(str(shift.board.path.resolve()).replace("${", r"\${"), Quote.single)
        config = self._compose([f"hydra.sweep.dir={folder.with_quotes()}"])
        if self.local:
            config.hydra.launcher.n_jobs = max(len(shares), 2)  # 1 would mean this process
            config.hydra.launcher.batch_size = "1"
        context = HydraContext(self._loader, Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=context, task_function=shift, config=config
        )
        for result in launcher.launch([[f"+share={share}"] for share in shares], 0):
            _ = result.return_value  # raises what the job raised

    def _compose(self, more: list[str]) -> Any:
        try:
            return self._loader.load_configuration(None, self._arguments + more, RunMode.MULTIRUN)
        except (HydraException, OmegaConfBaseException) as error:
            hint = " Install evocore's 'slurm' extra." * (
                "Could not find 'hydra/launcher/submitit" in str(error)
            )
            raise UsageError(str(error).split("\n\nConfig search path")[0] + hint) from None


def launch(
    sweep: Sweep, launcher: Launcher, show: Callable[[int, int, int], None]
) -> dict[str, str]:
    """Runs the jobs that have work left. Returns folder → error for those that failed.

    `show` is called now and then with the numbers of jobs: ended, failed, and in all.
    """
    folders = [name for name in sweep.values if sweep.extend or not sweep.run(name).finished]
    if not folders:
        return {}
    each = max(sweep.values[name].get("workers") or 1 for name in folders)
    processes = min(max(launcher.cores // each, 1), len(folders))
    spare = launcher.cores // processes if launcher.local else None
    jobs = {
        number: (
            sweep.run(name).path.resolve(),
            values | {"workers": values.get("workers") or spare},
        )
        for number, (name, values) in enumerate((name, sweep.values[name]) for name in folders)
    }
    board, over, received = Board(sweep.path.resolve() / ".launch"), threading.Event(), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        board.stop.touch()

    def watch() -> None:
        while True:
            last, failed = over.wait(0.25), len(board.numbers("failed"))
            total = len(sweep.values)
            show(total - len(jobs) + len(board.numbers("done")) + failed, failed, total)
            if last:
                return

    with locked(sweep.path), handled(stop):
        shutil.rmtree(board.path, ignore_errors=True)
        with files.writing(board.path):
            board.path.mkdir()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            if launcher.local:
                _share(launcher, board, jobs, processes)
            else:
                _submit(launcher, board, jobs)
        finally:
            over.set()
            watcher.join()
        failed = {
            n: (board.path / f"{n}.failed").read_text("utf-8") for n in board.numbers("failed")
        }
        lost = dict.fromkeys(set(jobs) - board.numbers("done"), CRASH)
        if launcher.local:
            shutil.rmtree(board.path, ignore_errors=True)  # other launchers leave their logs there
    if received:
        raise Interrupted(received[0])
    return {folders[number]: error for number, error in sorted((lost | failed).items())}


def _share(launcher: Launcher, board: Board, jobs: dict[int, Any], processes: int) -> None:
    """A process that dies takes the pool with it. Its suspects then run alone, one by one."""
    claimed = board.numbers("claimed")
    try:
        launcher.launch(Shift(board, jobs, os.getpid()), list(range(processes)))
    except BrokenExecutor:
        suspects = (
            board.numbers("claimed") - claimed - board.numbers("done") - board.numbers("failed")
        )
        if len(jobs) == 1 or not suspects or board.stop.exists():
            return
        time.sleep(0.5)  # for the other processes to die and let go of their folders
        for number in sorted(suspects):
            (board.path / f"{number}.claimed").unlink()
            _share(launcher, board, {number: jobs[number]}, 1)
        _share(launcher, board, jobs, processes)


def _submit(launcher: Launcher, board: Board, jobs: dict[int, Any]) -> None:
    """A launcher may raise at its first lost job, so this waits for the others that still run."""
    try:
        launcher.launch(Shift(board, jobs, None), list(jobs))
    except Exception as error:
        if not board.numbers("claimed"):
            raise EvocoreError(f"The launcher failed: {error}") from None
        logging.getLogger("evocore").warning("The launcher lost a job: %s", error)
        while any(_busy(jobs[n][0]) for n in board.numbers("claimed") - board.numbers("done")):
            time.sleep(1.0)


def _busy(folder: Path) -> bool:
    try:
        with locked(folder):
            return False
    except EvocoreError:
        return True
