"""A registered threshold is the target only where reaching it still means what it did."""

import gymnasium as gym
import pytest

import evocore
from evocore.config.request import Request

CAR = "env=gym", "env.id=MountainCar-v0"  # -1 a step for 200 steps, and solved at -110


def test_a_car_that_never_arrives_does_not_solve_a_short_episode(caplog):
    run = evocore.run(*CAR, "env.max_steps=13", population=4, generations=1, workers=1)
    assert (run.summary["champion_fitness"], run.summary["solved_at"]) == (-13, None)
    assert "-110 is for episodes of 200 steps, so with 13 it does not apply" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "target"),
    [
        ("MountainCar-v0 env.max_steps=200", -110),
        ("MountainCar-v0 env.max_steps=1000", -110),
        ("MountainCar-v0 env.max_steps=100 env.target=-90", -90),
        ("MountainCar-v0 env.wrappers=[{name:TimeLimit,max_episode_steps:100}]", None),
        ("MountainCar-v0 env.wrappers=[{name:ClipReward,min_reward:-0.1}]", None),
        ("MountainCar-v0 env.wrappers=[FlattenObservation]", -110),
        ("CartPole-v1 env.max_steps=480", 475),
        ("CartPole-v1 env.max_steps=1000", None),
    ],
)
def test_settings(arguments, target):
    evolution = evocore.start("env=gym", *f"env.id={arguments}".split())
    assert evolution.experiment.task.target == target


@pytest.mark.parametrize(
    ("make", "target"),
    [
        (lambda: gym.make("MountainCar-v0", max_episode_steps=1000), -110),
        (lambda: gym.make("MountainCar-v0", max_episode_steps=100), None),
        (lambda: gym.wrappers.TransformReward(gym.make("MountainCar-v0"), abs), None),
    ],
)
def test_an_object(make, target):
    assert evocore.start(env=make).experiment.task.target == target


def test_a_run_of_the_first_release_keeps_its_target():
    config = evocore.start(*CAR, "env.max_steps=100").experiment.config
    assert Request({}).reopen(config, 1, same_run=True).task.target == -110
