"""CPU seconds of each feature from Python, the command line and a sweep, small and ten times that.

Arguments pick the rows whose names contain them.
"""

import functools
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import evocore
import evocore_report

TASKS = """
import numpy as np

import evocore
from evocore.spaces import Box


def sphere(x):
    return -((x - 1) ** 2).sum(1)


def placed(x):
    return sphere(x), x[:, :2]


def two(x):
    return sphere(x), sphere(-x)


def game(policies, rng):
    place = rng.normal(size=(len(policies), 3))
    for _ in range(100):
        place[:, 0] += 0.1 * np.tanh(policies(place)[:, 0])
    return -np.abs(place[:, 0])


def reset(state, settings, rng):
    state.angle, state.spin = rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1)
    return np.cos(state.angle), np.sin(state.angle), state.spin


def step(state, action, settings, rng):
    state.spin = np.clip(state.spin + 0.75 * np.sin(state.angle) + 0.15 * action[0], -8, 8)
    state.angle += 0.05 * state.spin
    return (np.cos(state.angle), np.sin(state.angle), state.spin), np.cos(state.angle), False


task = evocore.Simulation(reset, step, action=Box.between(-2, 2), max_steps=200)
"""
VECTORS = "env=objective env.function={tasks}"
CELLS = f"{VECTORS}:placed env.size=20 env.behaviours=2 env.behaviour_bounds=[-2,2]"
CELLS += " archive.floor=-100"
GAME = "env=function env.function={tasks}:game env.inputs=3 env.outputs=1 env.together=true"
TUNING = "hydra/sweeper=optuna algo=de generations=5 variation.f=interval(0.1,1)"
# Each row: the setting that grows tenfold, its small value, and the other overrides.
RUNS = {
    "CMA-ES, `Objective`": ("generations", 300, f"algo=cma_es {VECTORS}:sphere env.size=30"),
    "sep-CMA-ES": ("env.size", 2000, f"algo=sep_cma_es {VECTORS}:sphere generations=100"),
    "PGPE": ("env.size", 500, f"algo=pgpe {VECTORS}:sphere generations=100 population=100"),
    "OpenAI-ES, normalised": ("population", 100, "algo=open_es env=cartpole generations=50"),
    "ARS, `acrobot`": ("generations", 100, "algo=ars env=acrobot env_steps=null"),
    "Controller, `pendulum`": ("env_steps", 2_000_000, "algo=controller env=pendulum"),
    "Dense networks": ("population", 16, "algo=de genome.hidden=[64,64] generations=20"),
    "Gymnasium": ("env_steps", 10_000, "algo=controller env=gym env.id=Pendulum-v1"),
    "`Simulation`": ("env_steps", 2_000_000, "algo=controller env=simulation env.file={tasks}"),
    "MAP-Elites": ("evaluations", 30_000, f"algo=map_elites {CELLS}"),
    "CMA-MAE": ("evaluations", 30_000, f"algo=cma_mae {CELLS}"),
    "CVT cells": ("archive.cells", 1000, f"algo=map_elites archive=cvt {CELLS} generations=50"),
    "NSGA-II": (
        "population",
        200,
        f"algo=nsga2 {VECTORS}:two env.size=20 env.objectives=2 generations=100",
    ),
    "HyperNEAT": ("population", 20, "algo=hyperneat env=boxes evaluations=null generations=10"),
    "CTRNN": ("evaluations", 3000, "algo=ctrnn env=cartpole"),
    "Plastic networks": ("evaluations", 2000, "algo=plastic env=t_maze"),
    "A game": ("population", 100, f"algo=neat {GAME} generations=30"),
}


def cpu_seconds(work):
    """That of this process and of those that it has waited for."""

    def used():
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = used()
    work()
    return used() - before


def command(*arguments):
    line = [sys.executable, "-m", "evocore", *map(str, arguments)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def run(overrides, key, size, folder):
    """The same job through each interface."""
    words = [*overrides.format(tasks=folder.parent / "tasks.py").split(), f"{key}={size}"]
    words.append("workers=1")
    return (
        lambda: evocore.run(*words, out=folder / "python"),
        lambda: command(*words, f"out={folder}/command"),
        lambda: command("-m", *words, "hydra.launcher.n_jobs=1", f"out={folder}/sweep"),
    )


def tune(trials, folder):
    words = [*TUNING.split(), f"hydra.sweeper.n_trials={trials}", "hydra.sweeper.n_jobs=1"]
    words.append("workers=1")
    return (
        lambda: evocore.sweep(*words, out=folder / "python"),
        lambda: command("-m", *words, f"out={folder}/command"),
    )


def report(runs, folder):
    job = "algo=neat,de", "generations=30", "population=20", "hydra.launcher.n_jobs=1"
    evocore.sweep(*job, seed=range(runs // 2), out=folder)
    return lambda: evocore_report.write_report(folder), lambda: command("report", folder)


ROWS = {
    name: (f"`{key}`", size, functools.partial(run, overrides, key))
    for name, (key, size, overrides) in RUNS.items()
} | {"Tuning": ("Trials", 5, tune), "A report": ("Runs", 6, report)}


def main(words):
    print("| Feature | What grows | From | Python | Command line | Sweep |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name, (what, size, interfaces) in ROWS.items():
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tasks.py").write_text(TASKS)
            for work in interfaces(size, Path(folder, "warm"))[:2]:  # imports and kernels
                work()
            small, large = (
                [cpu_seconds(work) for work in interfaces(n, Path(folder, str(n)))]
                for n in (size, 10 * size)
            )
            if name in RUNS:
                tables = Path(folder, str(size)).rglob("metrics.csv")
                assert len({table.read_bytes() for table in tables}) == 1  # it is the same job
        cells = [f"{a:.2f} → {b:.2f}" for a, b in zip(small, large, strict=True)] + [""]
        print(f"| {name} | {what} | {size:,} | {' | '.join(cells[:3])} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
