"""CTRNNs and plastic networks."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import evocore
from evocore import Policy, Runner
from evocore.spaces import Box
from evocore_ctrnn import Ctrnns
from support import Reference, external

INPUTS = np.random.default_rng(0).normal(size=(30, 3))


def random_networks(arguments, count=3):
    genome = external(arguments).experiment.genome
    genomes = genome.create(count, np.random.default_rng(1))
    return genomes, genome.express(genomes)


def outputs_of(networks, inputs=INPUTS):
    """[steps, n, outputs]"""
    runner = Runner(networks, np.arange(len(networks)), Box((networks.outputs,)).scaling())
    return np.array([runner(np.tile(x, (len(networks), 1))) for x in inputs])


def test_a_ctrnn_follows_its_equation_and_so_do_its_links():
    genomes, networks = random_networks("algo=ctrnn genome.hidden=3 genome.tau=2")
    found = outputs_of(networks)
    for row, genes in enumerate(genomes.reshape(3, 5, 10)):
        y, decay = np.zeros(5), np.exp(-1 / (2 * np.exp(genes[:, -1])))
        as_links = Reference(networks.as_networks(), row)
        for x, outputs in zip(INPUTS, found[:, row], strict=True):
            y = decay * y + (1 - decay) * np.tanh(genes[:, :-1] @ [*x, 1, *y])
            np.testing.assert_allclose([outputs, as_links(x)], [y[:2], y[:2]], atol=1e-5)


def test_a_ctrnn_agrees_with_neat_pythons():
    """Version 2.0 takes Euler steps in two buffers by turns, each from its own last value."""
    theirs = pytest.importorskip("neat.ctrnn")
    network = random_networks("algo=ctrnn genome.hidden=3", 1)[1]
    weights, tau = network.arrays.weights[0].tolist(), network.arrays.tau[0]

    def peer(time_constants):
        nodes = {}
        for node, (row, constant) in enumerate(zip(weights, time_constants.tolist(), strict=True)):
            links = list(zip([-1, -2, -3, *range(5)], row[:3] + row[4:], strict=True))
            nodes[node] = theirs.CTRNNNodeEval(constant, math.tanh, sum, row[3], 1.0, links)
        return theirs.CTRNN([-1, -2, -3], [0, 1], nodes)

    # Step for step, if its two buffers are kept equal and its Euler step has our rate.
    stepped = peer(-1 / np.expm1(-1 / tau))
    for x, ours in zip(INPUTS, outputs_of(network)[:, 0], strict=True):
        stepped.advance(x, 1.0, 1.0)
        for node, value in list(stepped.values[stepped.active].items()):
            stepped.set_node_value(node, value)
        np.testing.assert_allclose(ours, [stepped.values[0][node] for node in (0, 1)], atol=1e-5)

    # Untouched, in steps of 1/256. A buffer moves only in every other one, so its τ is halved.
    untouched, fine = peer(tau / 2), Ctrnns.single(3, 2, weights, 256 * tau)
    ours = outputs_of(fine, INPUTS[:8].repeat(256, 0))[255::256, 0]
    found = [untouched.advance(x, 1.0, 1 / 256) for x in INPUTS[:8]]
    assert np.ptp(ours) > 0.5
    np.testing.assert_allclose(ours, found, atol=0.01)


@pytest.mark.parametrize("modulated", [True, False])
def test_a_plastic_network_follows_its_rule(modulated):
    settings = f"genome.hidden=[4] genome.learning_rate=0.3 genome.modulated={modulated}"
    genomes, networks = random_networks(f"algo=plastic {settings}")
    found = outputs_of(networks)
    for row, genes in enumerate(genomes.reshape(3, 26, -1)):
        layers = genes[:16].reshape(4, 4, -1), genes[16:].reshape(2, 5, -1)
        learnt = np.zeros((4, 4)), np.zeros((2, 5))
        for values, outputs in zip(INPUTS, found[:, row], strict=True):
            for layer, h in zip(layers, learnt, strict=True):
                w, alpha, a, b, c, d, *v = np.moveaxis(layer, 2, 0)
                pre = np.append(values, 1.0)
                values = np.tanh((w + alpha * h) @ pre)
                post = values[:, None]
                gate = np.tanh(v[0] @ pre / 2)[:, None] if modulated else 1.0
                h[:] = np.clip(h + 0.3 * gate * (a * pre * post + b * pre + c * post + d), -1, 1)
            np.testing.assert_allclose(outputs, values, atol=1e-4)
        assert np.abs(learnt[0]).max() == 1.0


def test_plastic_networks_learn_the_t_maze(cli):
    for seed in range(1003, 1023):  # about one in four gets there in a tenth of the usual budget
        run = evocore.run("algo=plastic", "env=t_maze", seed=seed, evaluations=10000, workers=1)
        if run.summary["champion_fitness"] > 97:
            break
    assert next(evocore.evaluate(run, workers=1))["fitness"] > 95
    cli(f"replay {run.path} env.trials=4 env.spread=0")


def test_a_ctrnn_learns_to_swing_the_pole_up():
    run = evocore.run("algo=ctrnn", "env=cartpole", evaluations=6000, workers=1)
    assert run.summary["champion_fitness"] > 500


SETTINGS = {
    "ctrnn": "genome.hidden=2",
    "plastic": "genome.hidden=[2,3] genome.learning_rate=0.5 genome.modulated=false",
}


def save(algo):
    network = random_networks(f"algo={algo} {SETTINGS[algo]}", 1)[1]
    Policy(network, Box((3,)), Box((2,))).save("champion.json")
    return network


@pytest.mark.parametrize("algo", SETTINGS)
def test_a_champion_loads_forgets_on_reset_and_can_be_started_from(algo):
    expected, policy = outputs_of(save(algo))[:, 0], evocore.load_policy("champion.json")
    for _ in range(2):
        assert np.array_equal([policy(x) for x in INPUTS], expected)
        policy.reset()
    with pytest.raises(evocore.UsageError, match=re.escape(f"needs {SETTINGS[algo]}")):
        external(f"algo={algo} start_from=champion.json")
    evolution = external(f"algo={algo} {SETTINGS[algo]} start_from=champion.json")
    evolution.ask()
    parts = evolution.experiment
    first = parts.genome.express(parts.variation.incumbents()[:1])
    np.testing.assert_allclose(outputs_of(first)[:, 0], expected, atol=1e-6)
    (other,) = SETTINGS.keys() - {algo}
    with pytest.raises(evocore.UsageError, match="this champion is no"):
        external(f"algo={other} start_from=champion.json")


@pytest.mark.parametrize("algo", SETTINGS)
def test_a_network_that_overflows_fails_alone(algo):
    genomes, networks = random_networks(f"algo={algo}")
    genomes[1] = 3e38
    mixed = outputs_of(external(f"algo={algo}").experiment.genome.express(genomes), abs(INPUTS))
    assert np.isnan(mixed[:, 1]).all()
    assert np.array_equal(mixed[:, ::2], outputs_of(networks, abs(INPUTS))[:, ::2])


@pytest.mark.parametrize(
    ("algo", "damage"),
    [
        ("ctrnn", {"tau": [1.0]}),
        ("ctrnn", {"tau": [1.0, 1.0, 0.0, 1.0]}),
        ("ctrnn", {"weights": [[0.0] * 5], "tau": [1.0]}),
        ("plastic", {"hidden": [2, 4]}),
        ("plastic", {"hidden": [-1]}),
        ("plastic", {"links": [[1e300] * 6] * 25}),
        ("plastic", {"links": [[0.0] * 9] * 25}),
    ],
)
def test_a_damaged_champion_is_refused(algo, damage):
    save(algo)
    path = Path("champion.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(evocore.UsageError, match="not a valid champion"):
        evocore.load_policy(path)


@pytest.mark.parametrize(
    "arguments", ["ctrnn genome.hidden=999", "plastic genome.hidden=[400,400]"]
)
def test_a_network_past_the_limits_is_refused(arguments):
    with pytest.raises(evocore.UsageError, match=r"genome\.hidden: .* limits are"):
        external(f"algo={arguments}")
