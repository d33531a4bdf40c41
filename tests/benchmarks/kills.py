"""Kills runs at random moments, resumes them, and compares their bytes with unbroken runs'.

python tests/benchmarks/kills.py [KILLS]
"""

import functools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import evocore

GENERATIONS = 60
RUN = (
    *("env=cartpole", "env.max_steps=100", "population=24", "workers=1"),
    *("schedule=periodic", "schedule.period=7", "schedule.values=[-1,0,1]"),
    f"generations={GENERATIONS}",
)


def results(folder):
    return {
        path.name: path.read_bytes() for path in (folder / "champion.json", *folder.glob("*.csv"))
    }


def rows_in(folder):
    metrics = folder / "metrics.csv"
    return max(metrics.read_bytes().count(b"\n") - 1, 0) if metrics.exists() else 0


def kill(overrides, folder, rng):
    """Returns whether the kill came before the run's end."""
    pause = rng.choice([0, 0, 0, 0, 0.01])  # with a pause, a kill loses several generations
    rows = rng.randrange(2) if pause else rng.randrange(GENERATIONS + 1)
    command = [sys.executable, "-m", "evocore", *overrides, f"checkpoint_seconds={pause}"]
    with subprocess.Popen([*command, f"out={folder}"], stdout=subprocess.DEVNULL) as process:
        while not (evocore.Run(folder).exists and rows_in(folder) >= rows):
            if process.poll():
                sys.exit(f"{command} failed")
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
    return not evocore.Run(folder).finished


def main(root, wanted):
    @functools.cache
    def unbroken(overrides):
        return results(evocore.run(*overrides, out=tempfile.mkdtemp(dir=root)).path)

    rng, kills, same = random.Random(0), 0, 0
    algos = sorted(evocore.Registry().files["algo"])
    while kills < wanted:
        overrides = (f"algo={algos[kills % len(algos)]}", f"seed={rng.randrange(3)}", *RUN)
        expected, folder = unbroken(overrides), Path(tempfile.mkdtemp(dir=root))
        if kill(overrides, folder, rng):
            rows, writing = rows_in(folder), [p.name for p in folder.glob(".*.partial")]
            identical = results(evocore.resume(folder, checkpoint_seconds=5).path) == expected
            kills, same = kills + 1, same + identical
            print(
                *overrides[:2], f"after {rows} rows", *writing, "same" if identical else "DIFFERS"
            )
    print(f"{same} of {kills} resumed byte for byte, over {min(len(algos), kills)} presets.")
    return same == kills


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 50))
