"""evocore beside neat-python. Each function returns (our rate, theirs)."""

import functools
import random
import tempfile
import timeit
from math import cos, pi, sin
from pathlib import Path

import gymnasium
import neat
import numpy as np
from timing import cpu_seconds, run_rate

import evocore

PEER_GENERATIONS = 20  # its networks are then still small, which is in its favour
NUMBER = """
{0}_init_mean = {1}
{0}_init_stdev = {2}
{0}_init_type = gaussian
{0}_max_value = 2
{0}_min_value = -2
{0}_mutate_power = 0.2
{0}_mutate_rate = {3}
{0}_replace_rate = 0
"""
CONFIG = """
[NEAT]
pop_size = {size}
fitness_criterion = max
fitness_threshold = 1e9
no_fitness_termination = True
reset_on_extinction = True
[DefaultSpeciesSet]
compatibility_threshold = 2.0
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 64
species_elitism = 1
[DefaultReproduction]
elitism = 1
survival_threshold = 0.9
min_species_size = 1
[DefaultGenome]
num_inputs = {inputs}
num_outputs = {outputs}
num_hidden = 0
feed_forward = True
initial_connection = full_direct
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
conn_add_prob = 0.15
conn_delete_prob = 0
node_add_prob = 0.1
node_delete_prob = 0
single_structural_mutation = False
structural_mutation_surer = default
activation_default = tanh
activation_options = tanh
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
enabled_default = True
enabled_mutate_rate = 0.01
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
"""


def peer_population(size, inputs, outputs):
    """neat-python with the NEAT-HD paper's settings, as far as it has them.

    Its distance differs. At the paper's threshold it would form ten times our species, and be slow
    for that reason. At this one it forms fewer than we do.
    """
    text = CONFIG.format(size=size, inputs=inputs, outputs=outputs)
    for name, mean, deviation, rate in (
        ("weight", 0, 1, 0.8),
        ("bias", 0, 1, 0.8),
        ("response", 1, 0, 0),
    ):
        text += NUMBER.format(name, mean, deviation, rate)
    kinds = (
        neat.DefaultGenome,
        neat.DefaultReproduction,
        neat.DefaultSpeciesSet,
        neat.DefaultStagnation,
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(text)
        random.seed(0)
        return neat.Population(neat.Config(*kinds, f"{folder}/config"))


def peer_steps_per_second(episode, inputs, outputs, episodes, generations):
    steps = 0

    def evaluate(genomes, config):
        nonlocal steps
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            rewards, lengths = zip(*(episode(network) for _ in range(episodes)), strict=True)
            genome.fitness, steps = sum(rewards) / episodes, steps + sum(lengths)

    population = peer_population(128, inputs, outputs)
    seconds, _ = cpu_seconds(lambda: population.run(evaluate, generations))
    return steps / seconds


def swing_up(network):
    x, dx, theta, dtheta = (random.gauss(mean, 0.2) for mean in (0, 0, pi, 0))
    s, c, total, steps = sin(theta), cos(theta), 0.0, 0
    while steps < 1000 and abs(x) <= 2.4:
        push = 10 * max(-1.0, min(1.0, network.activate((x, dx, c, s, dtheta))[0])) - 0.1 * dx
        swing, mass = 0.3 * dtheta * dtheta * s, 4 - 1.5 * c * c
        x, theta = x + 0.01 * dx, theta + 0.01 * dtheta
        dx += 0.01 * (-2 * swing + 14.73 * s * c + 4 * push) / mass
        dtheta += 0.01 * (-3 * swing * c + 58.92 * s + 6 * push * c) / (0.6 * mass)
        s, c, steps = sin(theta), cos(theta), steps + 1
        total += (c + 1) / 2 * cos(x / 2.4 * pi / 2)
    return total, steps


@functools.cache
def peer_swing_up():
    return peer_steps_per_second(swing_up, 5, 1, 2, PEER_GENERATIONS)


def main_job(*overrides):
    return run_rate(
        "env_steps", "algo=neat_hd", "env=cartpole_dynamic", *overrides
    ), peer_swing_up()


def gymnasium_cartpole():
    env = gymnasium.make("CartPole-v1")

    def episode(network):
        observation, steps, ended = env.reset(seed=random.randrange(2**31))[0], 0, False
        while not ended:
            left, right = network.activate(observation.tolist())
            observation, _, terminated, truncated, _ = env.step(int(right > left))
            steps, ended = steps + 1, terminated or truncated
        return steps, steps

    ours = run_rate("env_steps", "algo=neat", "env=gym", "env.id=CartPole-v1", seeds=1)
    return ours, peer_steps_per_second(episode, 4, 2, 3, 8)


def breeding(size, generations=15):
    """Individuals per second under random fitness. Ours includes building the networks."""

    def ours():
        evolution = evocore.start("algo=neat", "env.inputs=5", "env.outputs=1", population=size)
        rng = np.random.default_rng(0)
        return cpu_seconds(
            lambda: [evolution.tell(rng.random(len(evolution.ask()))) for _ in range(generations)]
        )[0]

    def guess(genomes, _):
        for _, genome in genomes:
            genome.fitness = random.random()

    population = peer_population(size, 5, 1)
    theirs, _ = cpu_seconds(lambda: population.run(guess, generations))
    return size * generations / min(ours(), ours()), size * generations / theirs


def policy_call():
    """Calls per second of the main job's champion, on a list of floats."""
    with tempfile.TemporaryDirectory() as folder:
        policy = evocore.run("algo=neat_hd", "env=cartpole_dynamic", out=folder).champion
    links, names = policy.network.links(), policy.network.activations()
    functions = {
        "tanh": neat.activations.tanh_activation,
        "identity": neat.activations.identity_activation,
    }
    nodes = [
        (
            node,
            functions[names[node - 6]],
            neat.aggregations.sum_aggregation,
            sum(link.weight for link in links if link[:2] == (5, node)),
            0.4 if names[node - 6] == "tanh" else 1.0,  # its tanh has slope 2.5
            [
                (link.source, link.weight)
                for link in links
                if link.target == node and link.source != 5
            ],
        )
        for node in [*range(7, 6 + len(names)), 6]
    ]
    nodes = [(n, f, a, bias * gain, gain, inputs) for n, f, a, bias, gain, inputs in nodes]
    theirs, observation = (
        neat.nn.FeedForwardNetwork(list(range(5)), [6], nodes),
        [0.1, -0.2, 0.8, 0.6, -0.9],
    )
    assert abs(np.clip(theirs.activate(observation)[0], -1, 1) - policy(observation)[0]) < 1e-4
    return tuple(
        50_000 / min(timeit.repeat(functools.partial(call, observation), number=50_000, repeat=5))
        for call in (policy, theirs.activate)
    )
