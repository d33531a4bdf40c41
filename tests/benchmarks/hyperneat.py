"""The manual's HyperNEAT figures: `python tests/benchmarks/hyperneat.py errors|speed|picture`."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import neat
import numpy as np
from against_neat_python import peer_population
from timing import cpu_seconds, run_rate

import evocore
from evocore_boxes import Boxes, placements

PAPER = "env=boxes", "population=100"
TESTS = {"all trials": ["env.trials=all"], "33": ["env.size=33"], "55": ["env.size=55"]}


def errors():
    """Mean errors in cells. A run that reaches 0 keeps that champion, so it may stop there."""
    for algo, seeds, tests in ("hyperneat", 10, TESTS), ("neat", 5, dict([*TESTS.items()][:1])):
        rows = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                options = {"seed": seed, "workers": 1, "stop_when_solved": True, "out": folder}
                run = evocore.run(f"algo={algo}", *PAPER, **options)
                scores = [
                    next(evocore.evaluate(run, *t, workers=1))["fitness"] for t in tests.values()
                ]
                summary = run.summary
                rows.append(
                    [summary["evaluations"], *np.abs([summary["champion_fitness"], *scores])]
                )
        for name, column in zip(["evaluations", "training", *tests], np.array(rows).T, strict=True):
            print(f"{algo}, {name}: {column.mean():.2f} ({column.min():.2f} to {column.max():.2f})")


def speed():
    """Evaluations a CPU second. The peer does one generation, so its CPPNs are the smallest."""
    task = Boxes()
    task.setup(None)
    fields, centres = task._fields.tolist(), placements("training")[1]
    cells = list(itertools.product(((2 * i + 1) / 11 - 1 for i in range(11)), repeat=2))
    population, seconds = peer_population(50, 6, 2), dict.fromkeys(("cppn", "plain", "numpy"), 0.0)

    def weight(value):
        return (value - max(-0.2, min(0.2, value))) * 3 / 0.8

    def ask(cppn):
        links = [
            [weight(cppn.activate((a, b, c, d, a - c, b - d))[0]) for a, b in cells]
            for c, d in cells
        ]
        return links, [weight(cppn.activate((0, 0, c, d, -c, -d))[1]) for c, d in cells]

    def plain(weights, biases):
        nodes = [
            (i, float, sum, bias, 1.0, [(-1 - j, w) for j, w in enumerate(row) if w])
            for i, (row, bias) in enumerate(zip(weights, biases, strict=True))
        ]
        network = neat.nn.FeedForwardNetwork([*range(-1, -122, -1)], [*range(121)], nodes)
        return [network.activate(field) for field in fields]

    def with_numpy(weights, biases):
        return task._fields @ np.array(weights).T + biases

    def timed(name, work, *arguments):
        started, result = time.process_time(), work(*arguments)
        seconds[name] += time.process_time() - started
        return result

    def evaluate(genomes, config):
        for _, genome in genomes:
            substrate = timed("cppn", ask, neat.nn.FeedForwardNetwork.create(genome, config))
            outputs = timed("plain", plain, *substrate)
            np.testing.assert_allclose(timed("numpy", with_numpy, *substrate), outputs, atol=1e-9)
            answers = np.column_stack(np.divmod(np.argmax(outputs, 1), 11))
            genome.fitness = -np.linalg.norm(answers - centres, axis=1).mean()

    cpu_seconds(lambda: population.run(evaluate, 1))
    ours = run_rate("evaluations", "algo=hyperneat", *PAPER, seeds=1)
    for name in "plain", "numpy":
        theirs = 50 / (seconds["cppn"] + seconds[name])
        print(f"{name}: {ours:,.0f} against {theirs:.1f}, {ours / theirs:.0f}×")


def picture():
    import matplotlib.pyplot as plt

    with tempfile.TemporaryDirectory() as folder:
        run = evocore.run("algo=hyperneat", *PAPER, stop_when_solved=True, workers=1, out=folder)
        champion = run.champion
    figure, rows = plt.subplots(2, 3, figsize=(7.5, 5.2), layout="constrained")
    for size, (seen, links, answer) in zip((11, 33), rows, strict=True):
        task, space = Boxes(size=size), evocore.spaces.Box((size, size))
        task.setup(None)
        network, field = champion.network.for_spaces(space, space), task._fields[22]
        weights = network.dense.arrays.weight[0, : size**4].reshape(size**2, size, size)
        outputs = network.outputs_for(field[None]).reshape(size, size)
        middle = weights[size**2 // 2]
        seen.imshow(field.reshape(size, size), cmap="Greys", vmax=1.3)
        links.imshow(middle, cmap="RdBu", vmin=-abs(middle).max(), vmax=abs(middle).max())
        answer.imshow(outputs, cmap="Greens")
        answer.plot(*np.divmod(outputs.argmax(), size)[::-1], "x", color="white", mew=2)
        seen.set_ylabel(f"{size} × {size}")
    titles = "The field", "Weights into the central output\n(blue is positive)", "The outputs"
    for axes, title in zip(rows[0], titles, strict=True):
        axes.set_title(title, size=10)
    for axes in rows.ravel():
        axes.set(xticks=[], yticks=[])
    figure.savefig(Path(__file__).parents[2] / "docs/images/boxes.png", dpi=90)


if __name__ == "__main__":
    {"errors": errors, "speed": speed, "picture": picture}[sys.argv[1]]()
