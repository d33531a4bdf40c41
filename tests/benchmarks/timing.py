"""What the benchmarks share."""

import tempfile
import time

import evocore


def cpu_seconds(work, repeats=1):
    """The least CPU time that `work` takes, and its result."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def run_rate(counter, *overrides, seeds=3):
    """A counter of `summary.json` per CPU second, over whole warm runs of `evocore.run`."""
    with tempfile.TemporaryDirectory() as folder:
        evocore.run(*overrides, workers=1, generations=2, out=f"{folder}/warm")
        seconds, runs = cpu_seconds(
            lambda: [
                evocore.run(*overrides, workers=1, seed=s, out=f"{folder}/{s}")
                for s in range(seeds)
            ]
        )
        return sum(run.summary[counter] for run in runs) / seconds
