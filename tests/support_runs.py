"""Helpers for the tests of runs, sweeps, the command line and plugins."""

import contextlib
import importlib.util
import os
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from evocore.cli.main import main

ROOT = Path(__file__).parents[1]
LANDER_PHYSICS = "env.physics=" + ("box2d" if importlib.util.find_spec("Box2D") else "compiled")
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "docs" / "examples"
SMALL = ("population=12", "env.max_steps=30")  # on the default task
MOVING_GOAL = ("schedule=periodic", "schedule.period=3", "schedule.values=[-1,1]")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # loading a user's file extends it


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process. A first argument with spaces is split as by a shell."""

    def call(line, *more, status=0):
        capsys.readouterr()
        result = Result(main([*shlex.split(line), *more]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return call


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text))


def results(folder):
    """The bytes of all that must repeat exactly."""
    paths = [Path(folder, "champion.json"), *Path(folder).glob("*.csv")]
    return {path.name: path.read_bytes() for path in paths}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def rows_in(folder):
    path = Path(folder, "metrics.csv")
    return max(path.read_bytes().count(b"\n") - 1, 0) if path.exists() else 0


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300  # a cold start compiles
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def alive(processes):
    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE and process.is_running()
        return False

    return list(filter(is_alive, processes))


def workers_of(process):
    """The living worker processes below one that a test started."""
    found = []
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in alive(psutil.Process(process.pid).children(recursive=True)):
            found += [child] * ("popen_loky" in " ".join(child.cmdline()))
    return found


@contextlib.contextmanager
def started(*arguments, module="evocore", constants=None, **options):
    """A real process, in a group of its own. Nothing that it starts outlives the block.

    `constants` replaces some of evocore's there, such as {"parallel.workers.CRASHES": 1}.
    """
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", module, *arguments]
    if constants:
        changes = "".join(f"evocore.{name} = {value}; " for name, value in constants.items())
        command[1:3] = "-c", f"import evocore.cli.main; {changes}evocore.cli.main.entry()"
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
