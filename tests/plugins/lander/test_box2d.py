"""The lander on Gymnasium's physics."""

import gymnasium
import numpy as np
import pytest

import evocore

pytest.importorskip("Box2D")

from gymnasium.envs.box2d.lunar_lander import heuristic

from benchmarks.lander_fidelity import skyline
from evocore_gym.batches import seed_of
from evocore_lander import Lander
from evocore_lander.moved_pad import MovedPad


def trace(env, seed, steps=400):
    """A row for each step under Gymnasium's own controller: observation, reward, terminated."""
    observation, rows = env.reset(seed=seed)[0], []
    while len(rows) < steps and not (rows and rows[-1][-1]):
        observation, reward, terminated, *_ = env.step(heuristic(env, observation))
        rows.append((*observation, reward, terminated))
    return np.array(rows)


@pytest.mark.parametrize("actions", ["continuous", "discrete"])
def test_with_the_pad_in_the_middle_it_is_stock_step_for_step(actions):
    ours = Lander(actions=actions).simulator().make()
    stock = gymnasium.make("LunarLander-v3", continuous=actions == "continuous")
    for seed in range(3):
        np.testing.assert_array_equal(trace(ours, seed), trace(stock, seed))


@pytest.mark.parametrize("pad", [0.0, -5.0])
def test_a_reused_lander_depends_only_on_seed_and_actions(pad):
    used = MovedPad(pad)
    trace(used, 1)  # to the end, on the ground
    trace(used, 2, steps=30)  # abandoned in flight
    np.testing.assert_array_equal(trace(used, 3), trace(MovedPad(pad), 3))


@pytest.mark.parametrize("pad", [-5.0, 5.0, 2.7])
def test_moving_the_pad_changes_only_where_it_is(pad):
    moved, stock = MovedPad(pad), MovedPad()
    shift = moved.reset(seed=0)[0] - stock.reset(seed=0)[0]
    np.testing.assert_allclose(shift, [-pad / 10, 0, 0, 0, 0, 0, 0, 0], atol=1e-5)
    assert skyline(moved) == skyline(stock)
    assert skyline(moved)[4:7] == pytest.approx([3.3] * 3)  # 4 m, flat


@pytest.mark.parametrize("actions", ["continuous", "discrete"])
def test_fitness_is_the_stock_return_and_behaviour_the_final_position(actions):
    evolution = evocore.start("env=lander", f"env.actions={actions}", population=4)
    policies, keys = evolution.ask(), np.arange(4, dtype=np.uint64)[:, None]
    outcome = evolution.experiment.env.evaluate(policies.networks, keys, evocore.Workers(1))
    stock = gymnasium.make("LunarLander-v3", 400, continuous=actions == "continuous")
    for row, policy in enumerate(policies):
        observation, total, ended = stock.reset(seed=seed_of(row))[0], 0.0, False
        while not ended:
            observation, reward, terminated, truncated, _ = stock.step(policy(observation))
            total, ended = total + reward, terminated or truncated
        assert outcome.fitness[row] == pytest.approx(total)
        x, y = stock.unwrapped.lander.position
        assert outcome.behaviour[row] == pytest.approx((x - 10, y - 10 / 3 - 0.6), abs=1e-4)
