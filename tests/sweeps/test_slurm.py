"""submitit's local mode sends the signals that SLURM does."""

import os
import signal
from pathlib import Path

import pytest
from hydra.core.plugins import Plugins
from hydra.utils import get_class

import evocore
from evocore.config.request import Request
from evocore.sweeps import launch
from support_runs import SMALL, results, started, wait_until, write

TASK = (
    *("algo=de", "env=function", "env.function=task.py:fitness", "env.inputs=1", "env.outputs=1"),
    *("population=4", "generations=4"),
)
SOURCE = """
    import os, pathlib, time
    calls = iter(range(10**6))

    def fitness(policy, rng):
        if next(calls) == 9 and not os.path.exists("stalled"):
            pathlib.Path("pid").write_text(str(os.getpid()))
            os.rename("pid", "stalled")
            for _ in range(3000):  # Python misses a signal that comes just as a sleep begins
                time.sleep(0.1)
        with open("calls", "a") as file:
            file.write(".")
        return policy([rng.random()])[0]
"""


@pytest.mark.parametrize(
    "numbers",
    [[signal.SIGUSR2], [signal.SIGTERM, signal.SIGUSR2]],
    ids=["time limit", "preemption"],
)
def test_a_job_saves_is_requeued_and_ends_with_the_same_bytes(numbers):
    write("task.py", SOURCE)
    with started("-m", "hydra/launcher=submitit_local", "out=s", *TASK) as process:
        wait_until(Path("stalled").exists, process)
        for number in numbers:
            os.kill(int(Path("stalled").read_text()), number)
        assert process.wait() == 0, process.communicate()
    calls = len(Path("calls").read_text())
    Path("calls").unlink()
    assert results("s/0") == results(evocore.run(*TASK, workers=1).path)
    assert calls == len(Path("calls").read_text()) + 1  # only the third generation began twice


def test_slurm_is_asked_to_requeue_unless_the_user_says_otherwise():
    def requeues(*more):
        request = Request.parse(["hydra/launcher=submitit_slurm", *more])
        return request.composer.hydra_settings({})["launcher"]["max_num_timeout"]

    assert (requeues(), requeues("hydra.launcher.max_num_timeout=0")) == (20, 0)


def test_a_large_sweep_goes_in_several_arrays(cli, monkeypatch):
    Plugins.instance()  # it loads Hydra's plugins anew, so patch them after that
    launcher = get_class("hydra._internal.core_plugins.basic_launcher.BasicLauncher")
    sizes, real = [], launcher.launch

    def counting(self, overrides, initial_job_idx):
        sizes.append(len(overrides))
        return real(self, overrides, initial_job_idx)

    monkeypatch.setattr(launcher, "launch", counting)
    assert launch.ARRAY_SIZE < 1001
    monkeypatch.setattr(launch, "ARRAY_SIZE", 2)
    cli("-m hydra/launcher=basic 'seed=range(3)' generations=1 out=s", *SMALL)
    assert sizes == [2, 1]
    assert [run.config["seed"] for run in evocore.Sweep("s") if run.finished] == [0, 1, 2]


def test_ctrl_c_reaches_a_job_on_another_machine():
    write("task.py", SOURCE)
    with started("-m", "hydra/launcher=submitit_local", "out=s", *TASK) as process:
        wait_until(Path("stalled").exists, process)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        wait_until(lambda: len(evocore.Run("s/0").metrics) == 2)
