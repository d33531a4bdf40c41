"""The lander's speed. Each function measures (ours, peer) in one run, as steps a second."""

import functools
import time
from collections.abc import Callable

import numpy as np

import evocore
from evocore import Array, Networks, Workers
from evocore_gym.batches import seed_of
from evocore_lander import Lander

GENERATIONS = 50
ROUNDS = 5  # the sides take turns, so that both meet the same load on the machine

Side = Callable[[], int]  # does some work, and returns its steps


def compiled_against_envpool() -> tuple[float, float]:
    """Steps per CPU second, policies included, on one thread.

    Ours plays an evolved population. envpool plays as many episodes at once, each driven by its
    own linear policy, the cheapest that there is.
    """
    import envpool

    networks, keys = _population()
    task, workers = Lander(physics="compiled"), Workers(1)
    pool = envpool.make_gymnasium(
        "LunarLanderContinuous-v3", num_envs=keys.size, num_threads=1, max_episode_steps=400
    )
    weights = np.random.default_rng(0).uniform(-2, 2, (keys.size, 2, 8)).astype(np.float32)

    def ours() -> int:
        return sum(task.evaluate(networks, keys, workers).steps for _ in range(50))

    def peer() -> int:
        observations = pool.reset()[0]
        for _ in range(200):
            actions = np.einsum("nai,ni->na", weights, observations).clip(-1, 1)
            observations = pool.step(actions)[0]
        return 200 * keys.size

    return _rates(ours, peer, time.process_time)


def box2d_against_bare() -> tuple[float, float]:
    """Steps per CPU second: our evaluation, and the unwrapped LunarLander on the same episodes.

    The bare side replays recorded actions, so the networks count as our overhead.
    """
    from gymnasium.envs.box2d.lunar_lander import LunarLander

    networks, keys = _population()
    networks, keys = networks.take(range(0, len(keys), 4)), keys[::4]
    task, workers, env = Lander(), Workers(1), LunarLander(continuous=True)
    spec, recorded = task.spec(), []
    for (row, _), key in np.ndenumerate(keys):
        policy = evocore.Policy(networks.take([row]), spec.observation, spec.action)
        observation, ended = env.reset(seed=seed_of(int(key)))[0], False
        actions: list[Array] = []
        while not ended and len(actions) < task.max_steps:
            actions.append(policy(observation))
            observation, _, ended, *_ = env.step(actions[-1])  # type: ignore[no-untyped-call]
        recorded.append((seed_of(int(key)), actions))

    def bare() -> int:
        for seed, actions in recorded:
            env.reset(seed=seed)
            for action in actions:
                env.step(action)  # type: ignore[no-untyped-call]
        return sum(len(actions) for _, actions in recorded)

    return _rates(lambda: task.evaluate(networks, keys, workers).steps, bare, time.process_time)


def two_workers_against_one() -> tuple[float, float]:
    """Steps per second of wall time on Box2D, for one generation. It needs two idle cores."""
    networks, keys = _population()

    def side(workers: Workers) -> Side:
        task = Lander()
        task.evaluate(networks.take(range(8)), keys[:8], workers)  # starts the processes
        return lambda: task.evaluate(networks, keys, workers).steps

    with Workers(2) as two, Workers(1) as one:
        return _rates(side(two), side(one), time.perf_counter, rounds=2, warm_up=False)


@functools.cache
def _population() -> tuple[Networks, Array]:
    """NEAT-HD's population halfway through `env=lander`, and keys for its episodes."""
    evolution = evocore.start("algo=neat_hd", "env=lander", "env.physics=compiled")
    for _ in range(GENERATIONS):
        outcome = evolution.evaluate(evolution.ask().networks, Workers(1))
        evolution.tell(outcome.fitness, outcome.behaviour)
    networks = evolution.ask().networks
    return networks, np.random.default_rng(0).integers(2**63, size=(len(networks), 2), dtype="u8")


def _rates(
    ours: Side, peer: Side, clock: Callable[[], float], rounds: int = ROUNDS, warm_up: bool = True
) -> tuple[float, float]:
    steps, seconds = np.zeros(2), np.zeros(2)
    for turn in range(-warm_up, rounds):
        for index, side in enumerate((ours, peer)):
            started, done = clock(), side()
            if turn >= 0:
                steps[index] += done
                seconds[index] += clock() - started
    rates = steps / seconds
    return float(rates[0]), float(rates[1])
