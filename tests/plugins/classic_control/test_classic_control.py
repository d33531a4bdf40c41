"""The four tasks beside Gymnasium's own."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import evocore
from evocore_gym import as_gymnasium, compare

TASKS = {
    "pendulum": ("Pendulum-v1", "angle spin"),
    "acrobot": ("Acrobot-v1", "angle_1 angle_2 spin_1 spin_2"),
    "mountain_car": ("MountainCar-v0", "position speed"),
    "mountain_car_continuous": ("MountainCarContinuous-v0", "position speed"),
}


@pytest.mark.parametrize("task", TASKS)
def test_it_agrees_with_gymnasium_and_its_champion_meets_the_stock_threshold(task):
    name, state = TASKS[task]
    run = evocore.run("algo=controller", env=task, env_steps=3_000_000, workers=1)
    for policy in (None, run.champion):  # only a champion reaches the goal
        read = lambda env: dict(zip(state.split(), env.state, strict=True))  # noqa: E731
        assert compare(task, name, read, steps=1000, policy=policy) <= 1e-4

    stock, total = gymnasium.make(name), 0.0
    for seed in range(30):
        observation, ended = stock.reset(seed=seed)[0], False
        while not ended:
            observation, reward, *endings, _ = stock.step(run.champion(observation))
            total, ended = total + reward, any(endings)
    assert run.manifest.target == (stock.spec.reward_threshold or -200)
    assert total / 30 >= run.manifest.target


@pytest.mark.filterwarnings("ignore:.*(symmetric|not having a spec)")
@pytest.mark.parametrize("task", TASKS)
def test_it_has_the_same_spaces_and_draws_itself(task):
    ours, stock = as_gymnasium(task, "rgb_array"), gymnasium.make(TASKS[task][0])
    check_env(ours)
    assert (ours.observation_space, ours.action_space) == (
        stock.observation_space,
        stock.action_space,
    )
    ours.reset(seed=0)
    first = ours.render()
    for _ in range(10):
        ours.step(np.array([1.0]) if ours.action_space.shape else 2)
    assert (first != ours.render()).any()


def test_a_setting_changes_the_physics_as_gymnasiums_does():
    read = lambda env: {"angle": env.state[0], "spin": env.state[1]}  # noqa: E731
    moon = gymnasium.make("Pendulum-v1", g=1.6)
    assert compare("pendulum", moon, read, steps=50, gravity=1.6) <= 1e-4
    with pytest.raises(
        evocore.EvocoreError, match=r"step 1 of episode 1, from angle=.*state.angle is"
    ):
        compare("pendulum", moon, read)


@pytest.mark.parametrize(
    ("arguments", "target"),
    [
        ("env=mountain_car env.max_steps=100", None),  # standing still would score -100
        ("env=mountain_car env.max_steps=100 env.target=-110", -110),
        ("env=mountain_car env.max_steps=1000", -110),
        ("env=mountain_car_continuous env.max_steps=500", 90),
        ("env=mountain_car_continuous env.max_steps=2000", None),
    ],
)
def test_another_length_never_makes_the_target_easier(arguments, target):
    assert evocore.start(*arguments.split()).experiment.task.target == target
