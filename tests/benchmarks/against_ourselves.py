"""Two cores against one, start-up, and growth with the size of a job."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import cpu_seconds

import evocore

MAIN = "algo=neat_hd", "env=cartpole_dynamic"
# A small process in between, because a child's peak memory starts from its parent's.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(*arguments, repeats=1, **environment):
    """The least wall seconds of a command line, and its peak memory in MB."""
    results = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            line = [sys.executable, "-c", STOPWATCH, sys.executable, "-m", "evocore", *arguments]
            done = subprocess.run(
                line, cwd=folder, env=os.environ | environment, capture_output=True, check=True
            )
            results.append(tuple(map(float, done.stdout.split()[-2:])))
    return min(results)


def loop_on_two_cores(*overrides):
    """Runs per second, by the summary's own clock."""

    def seconds(workers):
        with tempfile.TemporaryDirectory() as folder:
            return evocore.run(*MAIN, *overrides, workers=workers, out=folder).summary["seconds"]

    return tuple(1 / np.array([(seconds(2), seconds(1)) for _ in range(4)]).min(0))


def sweep_on_two_cores(jobs):
    sweep = "-m", *MAIN, f"seed=range({jobs})"
    return tuple(jobs / command(*sweep, f"hydra.launcher.n_jobs={cores}")[0] for cores in (2, 1))


def commands():
    """Yields (what, measurement)."""
    with tempfile.TemporaryDirectory() as empty:
        yield (
            "Main job, first run, compiling",
            "{:.1f} s, {:.0f} MB".format(*command(*MAIN, NUMBA_CACHE_DIR=empty)),
        )
    yield "Main job, warm", "{:.2f} s, {:.0f} MB".format(*command(*MAIN, repeats=3))
    for word in ("--help", "list"):
        yield f"`{word}`", f"{command(word, repeats=3)[0]:.2f} s"
    few, many = (
        command("-m", "generations=1", f"seed=range({n})", "hydra.launcher.n_jobs=1")[0]
        for n in (2, 102)
    )
    yield "One more job in a sweep", f"{(many - few) / 100:.3f} s"


def growth():
    """Yields (what is ten times larger, the factor in CPU time)."""

    def factor(small, large, *common):
        def seconds(arguments):
            with tempfile.TemporaryDirectory() as folder:
                return evocore.run(*common, *arguments.split(), workers=1, out=f"{folder}/run")

        seconds(small)
        times = cpu_seconds(lambda: seconds(small)), cpu_seconds(lambda: seconds(large))
        return f"{times[1][0] / times[0][0]:.1f}×"

    yield "Population, 128 to 1,280", factor("population=128", "population=1280", *MAIN)
    yield (
        "Generations of NEAT-HD, 300 to 3,000",
        factor("generations=300", "generations=3000", *MAIN),
    )
    maze = "algo=de_ran", "env=maze"
    yield (
        "Evaluations of `de_ran`, 100,000 to a million",
        factor("evaluations=100000", "evaluations=1000000", *maze),
    )
    with tempfile.TemporaryDirectory() as folder:
        for count in (20, 200):
            walls = np.random.default_rng(0).uniform(40, 400, (count, 4))
            np.savetxt(
                Path(folder, str(count)), walls, header=f"{count}\n10 10\n0\n390 390", comments=""
            )
        yield (
            "Walls, 20 to 200",
            factor(f"env.map={folder}/20", f"env.map={folder}/200", *maze, "evaluations=50000"),
        )

    def breed(inputs):
        evolution, rng = (
            evocore.start("algo=neat_hd", f"env.inputs={inputs}", "env.outputs=2"),
            np.random.default_rng(0),
        )
        return cpu_seconds(
            lambda: [evolution.tell(rng.random(len(evolution.ask()))) for _ in range(50)]
        )[0]

    yield "Inputs of NEAT-HD, 100 to 1,000, breeding alone", f"{breed(1000) / breed(100):.1f}×"
