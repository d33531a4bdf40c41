import gc
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

import evocore
from evocore.runs import recorder
from support_runs import MOVING_GOAL, SMALL, contents, results, started, write


@pytest.mark.sweep_processes
def test_every_way_to_start_gives_the_same_bytes(cli):
    overrides = ("algo=neat_hd", "generations=7", "population=40", "env.max_steps=50", *MOVING_GOAL)
    cli("seed=3 workers=1 out=line", *overrides)
    cli("-m seed=2,3 out=sweep", *overrides)
    evocore.run(*overrides, seed=3, workers=4, out=Path("python"))
    assert results("line") == results("sweep/1") == results("python") != results("sweep/0")


def test_a_folder_holds_what_the_manual_says():
    run = evocore.run(*SMALL, generations=2)
    names = {"run.json", "config.yaml", "metrics.csv", "summary.json", "champion.json"}
    assert names | {"checkpoint.npz"} <= {path.name for path in run.path.iterdir()}
    assert [row["generation"] for row in run.metrics] == [0, 1]
    assert run.summary["evaluations"] == run.metrics[-1]["evaluations"]
    assert {"evocore", "evocore_neat", "numpy"} <= run.summary["versions"].keys()
    assert run.champion.info["fitness"] == run.summary["champion_fitness"]


def test_runs_in_one_second_get_their_own_folders(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now")
    assert len({evocore.run(*SMALL, generations=1).path for _ in range(3)}) == 3


def test_results_and_a_users_files_are_never_overwritten(cli):
    cli("generations=1 out=a", *SMALL)
    write("mine/config.yaml", "mine: true")
    before = contents(".")
    assert "python -m evocore resume a" in cli("out=a", status=2).err
    assert "already holds results" in cli("-m seed=0,1 out=a", status=2).err
    assert "would overwrite" in cli("out=mine", status=2).err
    assert "would overwrite" in cli("out=mine/config.yaml", status=2).err
    assert contents(".") == before


class Diary(evocore.Observer):
    def __init__(self, name, events, stop_at=None):
        self.name, self.events, self.stop_at = name, events, stop_at

    def run_started(self, evolution, folder):
        self.folder = folder
        self.events.append(f"{self.name} started at {evolution.progress.generation}")

    def generation_finished(self, evolution, row):
        self.events.append(f"{self.name} saw {row['generation']}")
        return row["generation"] == self.stop_at

    def run_finished(self, evolution, summary):
        assert json.loads((self.folder / "summary.json").read_text()) == summary
        self.events.append(f"{self.name} finished at {summary['generations']}")

    def close(self):
        self.events.append(f"{self.name} closed")


def test_the_order_of_observer_events():
    events = []
    evocore.run(*SMALL, generations=9, watch=[Diary("a", events, stop_at=1), Diary("b", events)])
    assert events == [
        *("a started at 0", "b started at 0"),
        *("a saw 0", "b saw 0", "a saw 1", "b saw 1"),
        *("a finished at 2", "b finished at 2"),
        *("b closed", "a closed"),
    ]


def test_an_observer_that_fails_loses_no_generation():
    class Fragile(Diary):
        def generation_finished(self, evolution, row):
            return 1 / (row["generation"] - 3) > 1

    events = []
    with pytest.raises(ZeroDivisionError):
        evocore.run(*SMALL, generations=6, out="a", watch=[Fragile("a", events)])
    evocore.resume("a", watch=[Diary("b", events)])
    assert events[:3] == ["a started at 0", "a closed", "b started at 4"]
    assert results("a") == results(evocore.run(*SMALL, generations=6).path)


def test_a_run_that_fails_between_checkpoints_keeps_its_metrics():
    calls = iter(range(10**6))
    task = evocore.Function(
        function=lambda policy: 1.0 if next(calls) < 24 else float("nan"), inputs=1, outputs=1
    )
    with pytest.raises(evocore.EvocoreError, match="generation 3"):
        evocore.run("algo=de", env=task, population=8, workers=1, out="a")
    assert len(evocore.Run("a").metrics) == 3


def test_a_run_that_fails_at_once_leaves_no_folder(cli):
    write("task.py", "def fitness(policy): return 1 / 0")
    line = "env=function env.function=task.py:fitness env.inputs=1 env.outputs=1 workers=1 out=a"
    assert "ZeroDivisionError" in cli(line, status=1).err
    assert not Path("a").exists()


def test_a_closed_pipe_ends_a_run_quietly_and_saved():
    with started(*SMALL, "generations=100000", "out=a", stdin=subprocess.DEVNULL) as process:
        process.stdout.close()
        assert process.wait() == 141
        assert "Traceback" not in process.stderr.read()
    assert Path("a/checkpoint.npz").exists()


@pytest.mark.parametrize("algo", [("algo=neat", "variation.add_node=0"), ("algo=de",)])
def test_memory_stays_flat_over_ten_times_the_generations(algo):
    """NEAT's genomes are kept from growing, since a method must remember those."""
    held = {}

    class Scales(evocore.Observer):
        def generation_finished(self, evolution, row):
            if row["generation"] in (50, 500):
                gc.collect()
                # It is bounded, but takes thousands of calls to fill.
                getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
                held[row["generation"]] = tracemalloc.get_traced_memory()[0]

    evocore.run(*algo, *SMALL, generations=2)
    tracemalloc.start()
    try:
        evocore.run(*algo, *SMALL, generations=501, watch=[Scales()])
    finally:
        tracemalloc.stop()
    assert held[500] - held[50] < 60_000  # most of it rows that await the next checkpoint


def test_checkpoints_take_under_three_percent_however_slow_the_disk(monkeypatch):
    """On a simulated clock, a generation takes 1 s and a checkpoint 2 s."""
    clock, saves, save = [0.0], [], recorder.checkpoint.save

    class Ticking(evocore.Observer):
        def generation_finished(self, evolution, row):
            clock[0] += 1.0

    def slow_save(*arguments):
        save(*arguments)
        saves.append(clock[0])
        clock[0] += 2.0

    monkeypatch.setattr(recorder, "time", type("Clock", (), {"perf_counter": lambda: clock[0]}))
    monkeypatch.setattr(recorder.checkpoint, "save", slow_save)
    evocore.run("algo=de", *SMALL, generations=500, watch=[Ticking()])
    assert len(saves) >= 5
    assert 2.0 * len(saves) / clock[0] < 0.03
