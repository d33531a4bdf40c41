import compileall
import concurrent.futures as futures
import gc
import os

import pytest
from hypothesis import HealthCheck, settings

import evocore
from support_runs import DATA, ROOT, cli, own_import_path

__all__ = ["cli", "own_import_path"]

gc.set_threshold(100_000)  # as the command line does: numba makes many objects and no garbage

# For the processes that tests start. Without the first, the idle threads of each would spin.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
os.environ.setdefault("PYTHONPATH", str(DATA / "quick"))

# Seeded, and with no deadline: the first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the source."""
    for folder in ("evocore", "plugins"):
        compileall.compile_dir(ROOT / folder, quiet=2)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def blank_figure_files(monkeypatch):
    """A report draws each figure once, and not again for its PNG and its PDF."""
    monkeypatch.setattr("evocore_report.plots._saved", lambda *_: b"")


class InPlace:
    """Stands in for a sweep's processes. It still sends each job's task through its pickle."""

    def __init__(self, count):
        self.task = None

    def submit(self, pickled, arguments, timeout):
        self.task, future = self.task or pickled.open(), futures.Future()
        future.set_result(self.task(*arguments))
        return future

    def close(self):
        pass


@pytest.fixture(autouse=True)
def _quick_sweeps(request, monkeypatch):
    """Starting processes and writing a study's report take seconds, so a test must ask for them."""
    if not request.node.get_closest_marker("sweep_processes"):
        monkeypatch.setattr("evocore.sweeps.launch.Processes", InPlace)
    if not request.node.get_closest_marker("study_report"):
        nothing = evocore.hookimpl(lambda folder: None)
        monkeypatch.setattr("evocore_report.evocore_study_finished", nothing)
