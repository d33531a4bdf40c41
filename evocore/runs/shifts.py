"""What a sweep's worker processes do, and how they tell each other."""

import os
import signal
import threading
import traceback
from pathlib import Path
from typing import Any

import attrs

from evocore import files
from evocore.config.request import Request
from evocore.errors import EvocoreError
from evocore.runs.folder import Run
from evocore.runs.runner import proceed

Jobs = dict[int, tuple[Path, dict[str, Any]]]
"""number → a run's folder, and the values to resume it with."""


@attrs.frozen
class Board:
    """What the processes of one launch tell each other, as files: claims, results and `stop`."""

    path: Path

    @property
    def stop(self) -> Path:
        """A file whose presence asks every process to save and end."""
        return self.path / "stop"

    def claim(self, number: int) -> bool:
        """Takes a job, unless another process has."""
        with files.writing(self.path):
            try:
                (self.path / f"{number}.claimed").touch(exist_ok=False)
            except FileExistsError:
                return False
        return True

    def release(self, number: int) -> None:
        """Lets a job be claimed again."""
        (self.path / f"{number}.claimed").unlink()

    def report(self, number: int, error: str | None) -> None:
        """Notes that a job has ended."""
        name = f"{number}.done" if error is None else f"{number}.failed"
        files.write(self.path / name, (error or "").encode(errors="replace"), durable=False)

    def numbers(self, state: str) -> set[int]:
        """The jobs that are `claimed`, `done` or `failed`."""
        return {int(file.stem) for file in self.path.glob(f"[0-9]*.{state}")}

    def unreported(self) -> set[int]:
        """The jobs that are under way, or whose process has died."""
        return self.numbers("claimed") - self.numbers("done") - self.numbers("failed")

    def errors(self) -> dict[int, str]:
        """Why each failed job failed. One that SLURM requeued may have finished after all."""
        failed = self.numbers("failed") - self.numbers("done")
        return {n: (self.path / f"{n}.failed").read_text("utf-8") for n in failed}


@attrs.frozen
class Shift:
    """The task function of a Hydra job.

    Attributes:
        shared: Whether it takes every run that no other has claimed, or only its own share.
        folder: Where the user's relative paths start.
    """

    board: Board
    jobs: Jobs
    shared: bool
    folder: Path = attrs.Factory(Path.cwd)

    def __call__(self, config: Any) -> None:
        leaving = threading.Event()
        threading.Thread(target=self._watch, args=(leaving,), daemon=True).start()
        os.chdir(self.folder)
        try:
            for number in self.jobs if self.shared else [config.share]:
                if self.board.stop.exists():
                    break
                if self.board.claim(number) or not self.shared:  # SLURM may requeue a job
                    self.board.report(number, _attempt(*self.jobs[number]))
        except KeyboardInterrupt:
            pass  # the run is saved, and stays unreported
        finally:
            leaving.set()

    def _watch(self, leaving: threading.Event) -> None:
        while not leaving.wait(0.2):
            if self.board.stop.exists():
                os.kill(os.getpid(), signal.SIGINT)


def _attempt(folder: Path, values: dict[str, Any]) -> str | None:
    """Runs one job. Returns why it failed, if it did."""
    try:
        proceed(Run(folder), Request(values), ())
    except EvocoreError as error:
        return str(error)
    except (Exception, SystemExit):
        return traceback.format_exc().rstrip()
    return None
