"""The compiled lander against Box2D. `benchmarks/lander_fidelity.py` does this at full size."""

import collections

import numpy as np
import pytest
from scipy.stats import ks_2samp, spearmanr

import evocore

pytest.importorskip("Box2D")

from gymnasium.envs.box2d.lunar_lander import heuristic

from benchmarks import lander_fidelity as fidelity
from evocore_lander import Lander, body
from evocore_lander.moved_pad import MovedPad

TASKS = [Lander(), Lander(actions="discrete"), Lander(pad=-5), Lander(pad=3.7, actions="discrete")]
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: f"{task.actions}{task.pad:+g}")


def test_the_masses_are_box2ds():
    env = MovedPad()
    env.reset(seed=0)
    hull, leg = env.lander, env.legs[0]
    ours = body.HULL_MASS, body.HULL_INERTIA, body.HULL_CENTRE, body.LEG_MASS, body.LEG_OWN_INERTIA
    theirs = hull.mass, hull.inertia, hull.localCenter.y, leg.mass, leg.inertia
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_terrain_start_and_engine_noise_have_gymnasiums_distribution():
    env, action, ours, theirs = MovedPad(continuous=True), np.ones(2), [], []
    model = Lander(physics="compiled").simulator()
    for seed in range(1500):
        first = env.reset(seed=seed)[0]
        theirs.append([*fidelity.skyline(env), *first[:6], *(env.step(action)[0] - first)[[2, 3]]])
        episode = evocore.Episode(model, seed)
        first = episode.observation
        episode.step(action)
        change = (episode.observation - first)[[2, 3]]
        ours.append([*episode.state_by_name.terrain, *first[:6], *change])
    ours, theirs = np.array(ours), np.array(theirs)
    np.testing.assert_allclose(ours[:, 4:7], theirs[:, 4:7], atol=1e-6)
    ours, theirs = np.delete(ours, [4, 5, 6], 1), np.delete(theirs, [4, 5, 6], 1)
    assert ks_2samp(ours, theirs).statistic.max() < 0.08
    np.testing.assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.15)


@each_task
def test_free_flight_stays_within_one_percent_of_the_width(task):
    assert fidelity.flight_errors(task, 15).max() < 0.01


@each_task
def test_observations_and_rewards_agree_in_flight(task):
    twins, rng = fidelity.Twins(task, 0), np.random.default_rng(0)
    for _ in range(50):
        action = rng.integers(4) if task.actions == "discrete" else rng.uniform(-1.5, 1.5, 2)
        twins.step_real(action)
        twins.model.step(action)
        np.testing.assert_allclose(twins.model.observation, twins.observation, atol=0.01)
        assert twins.model.fitness == pytest.approx(twins.fitness, abs=0.5)


def ending(terminated, reward, observation):
    if not terminated:
        return "flying"
    assert abs(reward) == pytest.approx(100, abs=1e-3)
    return "landed" if reward > 0 else "left" if abs(observation[0]) >= 1 else "crashed"


def play_both(task, seed, control):
    """For the model and then Box2D: the ending, the steps, the return and the last observation."""
    twins, steps, before = fidelity.Twins(task, seed), [0, 0], [0.0, 0.0]
    model = twins.model
    while not (model.terminated or model.truncated):
        steps[0], before[0] = steps[0] + 1, model.fitness
        model.step(control(twins.real, model.observation))
    while not twins.terminated and steps[1] < task.max_steps:
        steps[1], before[1] = steps[1] + 1, twins.fitness
        twins.step_real(control(twins.real, twins.observation))
    for side, count, last in zip((model, twins), steps, before, strict=True):
        kind = ending(side.terminated, side.fitness - last, side.observation)
        yield kind, count, side.fitness, side.observation


def fall(env, observation):
    return np.zeros(2) if env.continuous else 0


def fly_off(env, observation):
    """Holds its height while it steers for a point far to the left."""
    return heuristic(env, np.array([1.0, observation[1] - 0.9, 0.0, *observation[3:]]))


@each_task
@pytest.mark.parametrize(
    ("control", "usual"), [(heuristic, "landed"), (fall, "crashed"), (fly_off, "left")]
)
def test_episodes_end_alike(task, control, usual):
    pairs = [tuple(play_both(task, seed, control)) for seed in range(10)]
    kinds = collections.Counter((ours[0], theirs[0]) for ours, theirs in pairs)
    assert kinds[usual, usual] >= 5
    assert sum(count for (ours, theirs), count in kinds.items() if ours == theirs) >= 8
    gaps = [[np.abs(a - b).max() for a, b in zip(o[1:], t[1:], strict=True)] for o, t in pairs]
    steps, fitness, _ = np.median(gaps, 0)
    assert steps <= 20
    assert fitness < 10


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    sampler, out = fidelity.Sampler(4), str(tmp_path_factory.mktemp("lander") / "run")
    overrides = "algo=neat_hd", "env=lander", "env.physics=compiled"
    return evocore.run(*overrides, workers=1, out=out, watch=[sampler]), sampler.samples


def test_policies_of_all_stages_rank_alike(evolved):
    model, real = fidelity.paired_returns(evolved[1], 10)
    assert np.ptp(real) > 400
    assert spearmanr(model, real).statistic > 0.9  # 10 episodes a policy leave some noise


def test_its_champion_lands_on_box2d(evolved):
    run, _ = evolved
    stock = fidelity.stock_return(evocore.load_policy(run.path))
    assert stock >= 200
    assert run.summary["champion_box2d_fitness"] == pytest.approx(stock, rel=0.25)
    assert run.summary["champion_box2d_fitness"] != run.summary["champion_fitness"]


def test_an_episode_does_not_depend_on_the_others_in_its_block(evolved):
    task, network = Lander(physics="compiled"), evolved[0].champion.network
    keys = np.arange(70, dtype=np.uint64)[:, None]
    together = task.evaluate(network.take([0] * 70), keys, evocore.Workers(1)).fitness
    alone = [task.evaluate(network, key[None], evocore.Workers(1)).fitness[0] for key in keys]
    np.testing.assert_array_equal(together, alone)
