"""Tasks stepped in Python: in this process, on local workers and on a Dask cluster."""

import contextlib
import json
import os
import signal
import socket
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import evocore
from evocore.parallel import limits, workers
from support_runs import DATA, alive, results, started, wait_until, workers_of

SIZES = ("algo=de", "population=8", "generations=3", "episodes=2")
GYM = (*SIZES, "env=gym", "env.id=Pendulum-v1", "env.max_steps=20")


def task(name):
    function = f"env.function={DATA / 'tasks.py'}:{name}"
    return *SIZES, "env=function", function, "env.inputs=1", "env.outputs=1"


def alone(*overrides):
    return results(evocore.run(*overrides, workers=1).path)


@pytest.fixture(autouse=True)
def no_process_is_left():
    def children():
        found = alive(psutil.Process().children(recursive=True))
        return {p for p in found if "resource_tracker" not in " ".join(p.cmdline())}

    before = children()
    yield
    assert children() <= before


def test_two_workers_give_the_bytes_of_one_on_gymnasium():
    assert results(evocore.run(*GYM, workers=2).path) == alone(*GYM)


def test_a_killed_workers_episodes_are_redone_with_the_same_result(tmp_path):
    run = evocore.run(*task("dies_once"), f"env.kwargs.folder={tmp_path}", workers=2)
    assert Path("killed").exists()
    assert results(run.path) == alone(*task("noisy"))


def test_a_closure_from_a_notebook_runs_on_workers():
    cell = {"__name__": "__main__"}
    exec("import os\ndef make(a): return lambda p: (p([a])[0], float(os.getpid() == HERE))", cell)
    cell["HERE"] = os.getpid()

    def run(count):
        places = set()

        class Places(evocore.Observer):
            def generation_finished(self, evolution, row):
                places.update(evolution.population.behaviour[:, 0])

        env = evocore.Function(function=cell["make"](0.3), inputs=1, outputs=1, behaviours=1)
        return results(evocore.run(*SIZES, env=env, workers=count, watch=[Places()]).path), places

    (here, in_place), (there, elsewhere) = run(1), run(2)
    assert here == there
    assert (in_place, elsewhere) == ({1.0}, {0.0})


def test_a_task_that_cannot_be_sent_runs_in_place_unless_workers_were_asked_for():
    lock = threading.Lock()
    env = evocore.Function(function=lambda p: lock.locked() + p([1.0])[0], inputs=1, outputs=1)
    assert evocore.run(*SIZES, env=env).finished
    with pytest.raises(evocore.UsageError, match="Use workers=1"):
        evocore.run(*SIZES, env=env, workers=2)


@pytest.mark.parametrize(
    ("name", "more", "advice"),
    [
        ("crashes", [], "keeps killing its worker"),
        ("hangs", ["env.timeout=0.3"], "seems to hang"),
        ("hangs", ["env.timeout=0.1", "workers=1"], "seems to hang"),
        ("hangs_stubbornly", ["env.timeout=0.1", "workers=1"], "seems to hang"),
        ("raises", [], "return 1 / 0"),
    ],
)
def test_a_faulty_task_ends_in_a_clear_error_even_on_one_core(cli, monkeypatch, name, more, advice):
    monkeypatch.setattr(workers, "available_cores", lambda: 1)
    assert advice in cli("out=a", *task(name), *more, status=1).err
    assert not Path("a").exists()


def test_a_sweeps_process_ends_if_its_task_hangs_out_of_a_signals_reach(monkeypatch):
    monkeypatch.setattr(workers, "CRASHES", 1)

    def deaf():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        time.sleep(600)

    def job():
        limits.NATIVE_SECONDS = 0.1
        in_place = evocore.Workers(1)
        return in_place.map(in_place.pack(deaf), [()], timeout=0.1)

    with evocore.Workers(None) as pool, pytest.raises(evocore.EvocoreError, match="keeps killing"):
        pool.map(pool.pack(job), [()], timeout=60)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_their_run(number):
    with started(*task("hangs"), "workers=2", "out=a") as process:
        wait_until(Path("hanging").exists, process)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        process.wait()
        wait_until(lambda: not alive(children))
    assert len(children) >= 2
    assert process.returncode == (130 if number == signal.SIGINT else -number)


@pytest.fixture
def on_loopback(tmp_path):
    """The environment of a process that can use no address but 127.0.0.1."""
    pytest.importorskip("distributed")
    refused = tmp_path / "refused"
    yield os.environ | {
        "PYTHONPATH": str(DATA / "loopback"),
        "REFUSED_ADDRESSES": str(refused),
        "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
    }
    assert not refused.exists(), refused.read_text()


def test_an_unreachable_scheduler_fails(on_loopback):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # it is ours, and does not listen
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        options = {"env": on_loopback, "constants": {"parallel.cluster.CONNECT_SECONDS": 0.2}}
        with started(*task("noisy"), f"cluster={address}", "out=a", **options) as process:
            err = process.communicate()[1]
    assert process.returncode == 2
    assert f"no Dask scheduler answers at {address}" in err
    assert "Traceback" not in err
    assert not Path("a").exists()


def test_dask_gives_the_same_bytes_and_survives_a_killed_worker(on_loopback, tmp_path):
    local = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(open("dask.log", "w"))

        def dask(*arguments):
            options = {"module": "dask", "env": on_loopback, "stdout": log, "stderr": log}
            return stack.enter_context(started(*arguments, *local, **options))

        def on_cluster(*overrides, patience=5.0):
            constants = {"parallel.workers.PATIENCE_SECONDS": patience}
            arguments = (*overrides, f"cluster={address}")
            return stack.enter_context(started(*arguments, env=on_loopback, constants=constants))

        scheduler = dask("scheduler", "--port=0", "--scheduler-file=scheduler.json")
        file = Path("scheduler.json")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        other = on_cluster(*task("hangs"), "env.timeout=60", patience=0.2)
        assert "it has no workers yet" in next(line for line in other.stderr if "Waiting" in line)
        pair = [dask("worker", address, "--nthreads=1")]

        # That user's work then holds the only worker for longer than this run's time limit.
        wait_until(Path("hanging").exists, other)
        behind = on_cluster(*GYM, "env.timeout=2", "out=behind", patience=2.5)
        assert "busy with other work" in next(line for line in behind.stderr if "Waiting" in line)
        other.send_signal(signal.SIGINT)
        pair.append(dask("worker", address, "--nthreads=1", "--no-nanny"))
        assert behind.wait() == 0, behind.communicate()
        assert results("behind") == alone(*GYM)

        wait_until(lambda: Path("dask.log").read_text().count("Registered to") == 2, pair[1])
        folder = f"env.kwargs.folder={tmp_path}"
        killing = (*task("dies_once"), folder, "env.kwargs.on_dask=true")
        process = on_cluster(*killing, "out=killing")
        assert process.wait() == 0, process.communicate()
        assert results("killing") == alone(*task("noisy"))
        assert "Remove worker" in Path("dask.log").read_text()

        assert "seems to hang" in on_cluster(*task("hangs"), "env.timeout=0.5").communicate()[1]
        wait_until(lambda: not any(map(workers_of, pair)))

        Path("hanging").unlink(missing_ok=True)
        process = on_cluster(*task("hangs"), "env.timeout=60")
        wait_until(Path("hanging").exists, process)
        scheduler.kill()
        err = process.communicate()[1]
        assert process.returncode == 1
        assert f"the scheduler at {address} has gone" in err


def test_a_small_batch_does_not_cut_up_the_next_large_one(monkeypatch):
    sizes, clock = [], [0.0]
    monkeypatch.setattr("evocore.tasks.stepped.time.perf_counter", lambda: clock[0])

    class Crowd(evocore.Function):
        def play(self, networks, keys):
            sizes.append(len(keys))
            clock[0] += 0.02  # however many there are
            return np.zeros((len(keys), 3))

    task = Crowd(function=abs, inputs=1, outputs=1)
    networks = evocore.start("env.inputs=1", "env.outputs=1", population=200).ask().networks
    with evocore.Workers(1) as one:
        for count in [200] * 12 + [2, 200]:
            task.evaluate(networks.take(np.arange(count)), np.zeros((count, 1), np.uint64), one)
    assert sizes[-2:] == [2, 200]
