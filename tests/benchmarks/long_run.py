"""The share of a run that checkpoints take, and its memory over ten times the usual generations.

python tests/benchmarks/long_run.py algo=neat_hd env=cartpole_dynamic generations=3000
"""

import sys
import tempfile
import time

import psutil

import evocore
from evocore.runs.recorder import Recorder

saves, save = [], Recorder.save


def timed_save(recorder):
    started = time.perf_counter()
    save(recorder)
    saves.append(time.perf_counter() - started)


class Scales(evocore.Observer):
    def generation_finished(self, evolution, row):
        done, budget = evolution.progress.generation, evolution.experiment.settings.generations
        if done in (budget // 10, budget // 2, budget):
            resident = psutil.Process().memory_info().rss / 1e6
            genomes = evolution.population.genomes.nbytes / 1e6
            print(f"generation {done}: {resident:.0f} MB resident, {genomes:.2f} MB of genomes")


if __name__ == "__main__":
    Recorder.save = timed_save
    with tempfile.TemporaryDirectory() as folder:
        seconds = evocore.run(*sys.argv[1:], out=folder, watch=[Scales()]).summary["seconds"]
    share = sum(saves) / seconds
    print(f"{len(saves)} checkpoints took {sum(saves):.3f} s of {seconds:.1f} s: {share:.2%}")
