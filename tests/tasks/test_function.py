import random
from pathlib import Path

import numpy as np
import pytest

import evocore
from support import evolve, external

INPUTS = np.linspace(-1, 1, 9)[:, None]


def task(function, **settings):
    return evocore.Function(function=function, inputs=1, outputs=1, **settings)


def test_a_closure_is_learnt():
    wanted = np.abs(INPUTS)

    def fitness(policy):
        return -np.mean((policy(INPUTS) - wanted) ** 2)

    run = evocore.run("algo=neat", env=task(fitness, noisy=False), generations=60, workers=1)
    assert fitness(run.champion) == run.summary["champion_fitness"] > -0.02


def test_a_function_named_in_a_file_with_behaviour_and_a_schedule():
    Path("mine.py").write_text(
        "def fit(policy, goal):\n    y = policy([1.0])[0]\n    return -abs(y - goal), [y]\n"
    )
    evolution, _ = evolve(
        "algo=de_ran env=function env.function=mine.py:fit env.inputs=1 env.outputs=1 "
        "env.behaviours=1 env.kwargs.goal=0.3 generations=20 schedule=steps "
        "schedule.setting=env.kwargs.goal schedule.at=[10] schedule.values=[-0.3]"
    )
    assert evolution.champion()([1.0])[0] == pytest.approx(-0.3, abs=0.02)


def test_global_randomness_repeats_and_is_left_as_it_was():
    def noisy(policy):
        return random.random() + np.random.rand()  # noqa: NPY002

    before = random.getstate()
    first, second = (evolve("algo=de generations=2", env=task(noisy))[1] for _ in range(2))
    assert first == second
    assert first[0]["best_fitness"] > first[0]["mean_fitness"]
    assert random.getstate() == before


@pytest.mark.parametrize("result", [None, "3", [1.0, 2.0], (1.0, [1.0]), 1.0, (None, [1.0, 2.0])])
def test_a_wrong_result_names_the_function_and_the_individual(result):
    calls = []

    def careless(policy):
        calls.append(policy)
        return result if len(calls) == 6 else (0.0, [0.0, 0.0])

    with pytest.raises(
        evocore.EvocoreError, match=r"Individual 5 of generation 0: .*careless returned"
    ):
        evolve("algo=de", env=task(careless, behaviours=2))


def test_an_exception_comes_with_the_users_traceback():
    def faulty(policy):
        return 1 / 0

    with pytest.raises(
        evocore.EvocoreError, match=r"(?s)Individual 0.*return 1 / 0.*ZeroDivisionError"
    ):
        evolve("algo=de", env=task(faulty))


def test_ask_and_tell_learn():
    evolution = external("algo=de genome.bias=true env.noisy=false")
    for _ in range(60):
        evolution.tell([-np.abs(policy([1, 0, 0]) - 0.5).sum() for policy in evolution.ask()])
    np.testing.assert_allclose(evolution.champion()([1, 0, 0]), 0.5, atol=0.03)


@pytest.mark.parametrize("behaviours", [0, 1])
def test_a_function_may_give_several_objectives(behaviours):
    def torn(policy):
        (x,) = policy([1.0])
        objectives = -((x - 0.5) ** 2), -((x + 0.5) ** 2)
        return (objectives, x) if behaviours else objectives

    sizes = {"inputs": 1, "outputs": 1, "behaviours": behaviours, "noisy": False}
    task = evocore.Function(function=torn, objectives=2, **sizes)
    run = evocore.run("algo=nsga2", env=task, population=20, generations=10, workers=1)
    for elite in run.elites().itertuples():
        (x,) = run.policy(elite.id)([1.0])
        assert (elite.objective_0, elite.objective_1) == (-((x - 0.5) ** 2), -((x + 0.5) ** 2))
        assert abs(x) < 0.6
        assert not behaviours or elite.behaviour_0 == x
    with pytest.raises(evocore.EvocoreError, match=r"env.objectives=3, it must return"):
        evolve("algo=nsga2", env=evocore.Function(function=torn, objectives=3, **sizes))


def test_objectives_may_be_told():
    sizes = "env.inputs=1", "env.outputs=1", "env.objectives=2"
    evolution = evocore.start("algo=nsga2", *sizes, population=3)
    evolution.ask()
    with pytest.raises(evocore.UsageError, match=r"objectives must have shape \(3, 2\)"):
        evolution.tell([1, 2, 3])
    row = evolution.tell([[1, 4], [2, 2], [1, 1]])
    assert (row["best_fitness"], row["front_size"], row["hypervolume"]) == (2.5, 2, 6)


@pytest.mark.parametrize("stack", [np.column_stack, tuple])
def test_rivals_may_have_several_objectives(stack):
    def game(policies):
        x = np.array([policy([1.0])[0] for policy in policies])
        return stack((x, -x)), x

    sizes = {"inputs": 1, "outputs": 1, "behaviours": 1, "objectives": 2}
    task = evocore.Function(function=game, together=True, **sizes)
    run = evocore.run("algo=nsga2", env=task, population=8, generations=3, workers=1)
    elite = next(run.elites().itertuples())
    (result,) = evocore.evaluate(run, env=task, elite=elite.id, episodes=2, workers=1)
    assert result["objective"] == pytest.approx([elite.behaviour_0, -elite.behaviour_0])
