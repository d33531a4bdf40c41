"""The manual's memory figures: `python tests/benchmarks/memory.py maze|physics|speed|picture`."""

import math
import random
import sys
import tempfile
import timeit
from pathlib import Path
from types import SimpleNamespace

import attrs
import numpy as np
from against_neat_python import swing_up
from neat.ctrnn import CTRNN, CTRNNNodeEval
from scipy.stats import mannwhitneyu
from timing import cpu_seconds, run_rate

import evocore
import evocore_cartpole
from evocore_t_maze import TMaze

SEEDS = range(10)
LENGTHS = 0.3, 0.6, 0.9, 1.2, 1.5
CHANGING_POLE = (
    "env=cartpole schedule=random schedule.setting=env.pole_length schedule.period=1 "
    "schedule.low=0.3 schedule.high=1.5"
)


def scores(arguments, tests=("seed=0",), seeds=SEEDS, **keywords):
    """Each seed's champion on 100 fresh episodes of each test, averaged."""
    found = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            run = evocore.run(*arguments.split(), seed=seed, workers=1, out=folder, **keywords)
            task = {"env": keywords["env"]} if "env" in keywords else {}
            results = [next(evocore.evaluate(run, test, workers=1, **task)) for test in tests]
            found.append(np.mean([result["fitness"] for result in results]))
    print(f"{arguments}: {np.mean(found):.1f} {np.round(found).astype(int).tolist()}", flush=True)
    return found


def maze():
    scores("algo=plastic env=t_maze", seeds=range(20))
    scores("algo=plastic env=t_maze genome.modulated=false")
    scores("algo=plastic env=t_maze genome.learning_rate=0")
    scores("algo=ctrnn env=t_maze")


def reset(state, settings, rng):
    state.polarity = np.where(rng.uniform() < 0.5, -1.0, 1.0)
    return evocore_cartpole.reset(state, settings, rng)


def step(state, action, settings, rng):
    return evocore_cartpole.step(state, (state.polarity * action[0],), settings, rng)


@attrs.define(slots=False)
class CrossedWires(evocore_cartpole.CartPole):
    """The swing-up, whose motor pushes the other way in half of the episodes."""

    def physics(self):
        plain = super().physics()
        return attrs.evolve(plain, reset=reset, step=step, state=(*plain.state, "polarity"))


def physics():
    methods = (
        "plastic genome.hidden=[4]",
        "plastic genome.hidden=[4] genome.learning_rate=0",
        "ctrnn",
    )
    tasks = {
        "env=cartpole": {},
        CHANGING_POLE: {"tests": [f"env.pole_length={length}" for length in LENGTHS]},
        "": {"env": CrossedWires()},
    }
    for task, options in tasks.items():
        found = [
            scores(f"algo={method} {task} evaluations=30000 episodes=4", **options)
            for method in methods
        ]
        print(f"plastic against frozen: p = {mannwhitneyu(found[0], found[1]).pvalue:.4f}")


def peer_of(network):
    """neat-python's CTRNN with the same nodes and links."""
    weights, tau = network.arrays.weights[0].tolist(), network.arrays.tau[0].tolist()
    inputs = list(range(-network.inputs, 0))
    nodes = {}
    for node, row in enumerate(weights):
        bias = row.pop(network.inputs)
        links = list(zip([*inputs, *range(len(tau))], row, strict=True))
        nodes[node] = CTRNNNodeEval(max(tau[node], 1.0), math.tanh, sum, bias, 1.0, links)
    return CTRNN(inputs, list(range(network.outputs)), nodes)


def speed():
    """Steps a CPU second on the swing-up. Ours are of whole runs, and the peer does not breed."""
    random.seed(0)
    for hidden in 4, 31:
        overrides = "algo=ctrnn", "env=cartpole", f"genome.hidden={hidden}", "evaluations=10000"
        ours = run_rate("env_steps", *overrides, seeds=2)
        policies, steps, seconds = evocore.start(*overrides).ask(), 0, 0.0
        for policy in policies:
            peer = peer_of(policy.network)
            network = SimpleNamespace(activate=lambda x, peer=peer: peer.advance(x, 1.0, 1.0))
            took, (_, length) = cpu_seconds(lambda network=network: swing_up(network))
            steps, seconds = steps + length, seconds + took
        theirs = steps / seconds
        print(f"{hidden + 1} nodes: {ours:,.0f} against {theirs:,.0f}, {ours / theirs:.0f}×")
        x = [0.1] * 5
        calls = lambda p=policy, x=x: p(x), lambda n=network, x=x: n.activate(x)
        one, other = (min(timeit.repeat(call, number=1000, repeat=5)) * 1000 for call in calls)
        print(f"  one call from Python: {one:.1f} µs against {other:.1f} µs")


def picture():
    import matplotlib.pyplot as plt

    with tempfile.TemporaryDirectory() as folder:
        champion = evocore.run("algo=plastic", "env=t_maze", seed=1, workers=1, out=folder).champion
    episode, trips = evocore.Episode(TMaze(), 1), []
    for _ in episode.follow(champion):
        if episode.observation[2]:
            state = episode.state_by_name
            trips.append((state.trial + 1, state.arm, state.good_arm))
    trial, arm, good_arm = np.array(trips).T
    figure, axes = plt.subplots(figsize=(7.5, 2.0), layout="constrained")
    axes.step(trial, good_arm, where="mid", color="#b7dfc9", lw=9, label="the larger reward")
    axes.plot(trial, arm, ".", color="black", ms=4, label="the arm taken")
    axes.set(xlabel="Trial", yticks=[-1, 1], yticklabels=["left", "right"], ylim=(-1.5, 1.5))
    axes.legend(loc="center left", frameon=False)
    figure.savefig(Path(__file__).parents[2] / "docs/images/t_maze.png", dpi=100)


if __name__ == "__main__":
    {"maze": maze, "physics": physics, "speed": speed, "picture": picture}[sys.argv[1]]()
