import os
import time

import numpy as np
import pytest

import evocore
from evocore_report import write_report
from support import evolve
from support_runs import results, write


def sphere(x, centre=2.0):
    return -np.square(x - centre).sum(-1)


def objective(function=sphere, **settings):
    return evocore.Objective(function=function, **{"size": 3} | settings)


@pytest.mark.parametrize("batched", [True, False])
def test_de_finds_the_optimum_in_float64_and_the_champion_is_the_vector(batched):
    env = objective(batched=batched, target=-1e-6)
    run = evocore.run("algo=de", env=env, generations=200, workers=1)
    champion = evocore.load_policy(run.path)
    np.testing.assert_allclose(champion, 2.0, atol=1e-9)
    assert (champion.shape, champion.dtype, len(champion)) == ((3,), np.float64, 3)
    assert sphere(champion) == sphere(champion[None])[0] == run.summary["champion_fitness"]
    assert run.summary["solved_at"] < run.summary["evaluations"] == run.summary["env_steps"]
    best = run.elites().iloc[0]
    assert sphere(run.policy(int(best["id"]))) == best["fitness"]


@pytest.mark.parametrize("algo", ["de", "explorer archive=none"])
def test_the_function_never_sees_a_vector_outside_its_bounds(algo):
    bounds = np.array([[-1, 1], [0, 5], [3, 4]])

    def checked(x):
        assert ((bounds[:, 0] <= x) & (x <= bounds[:, 1])).all()
        fitness = sphere(x)
        x[:] = 99  # nor does a change to its argument reach the population
        return fitness

    evolution, _ = evolve(f"algo={algo} generations=80", env=objective(checked, bounds=bounds))
    np.testing.assert_allclose(evolution.champion(), [1, 2, 3], atol=0.01)


def test_results_do_not_depend_on_where_batches_run_and_slow_ones_go_to_workers():
    def slow(x, rng, parent):
        time.sleep(0.004)
        noise = rng.random(len(x)) + np.random.rand() + len(x)  # noqa: NPY002
        return sphere(x) + noise, np.full(len(x), os.getpid() != parent)

    env = objective(slow, noisy=True, behaviours=1, kwargs={"parent": os.getpid()})
    one, two = (evocore.run("algo=de", env=env, generations=4, workers=n) for n in (1, 2))
    assert results(one.path) == results(two.path)
    assert (one.elites()["behaviour_0"].max(), two.elites()["behaviour_0"].max()) == (0, 1)


@pytest.mark.usefixtures("blank_figure_files")
def test_from_the_command_line_it_has_schedules_sweeps_resume_and_reports(cli):
    write("f.py", "def f(x, goal): return -abs(x - goal).sum(1), x[:, :2]")
    code = "env.function=f.py:f"
    task = f"env=objective {code} env.size=2 env.bounds=[-5,5] env.kwargs.goal=1 env.behaviours=2"
    moving = "schedule=steps schedule.setting=env.kwargs.goal schedule.at=[3] schedule.values=[-3]"
    cli(f"-m algo=de,tracker {task} {moving} generations=30 out=s")
    cli(f"resume s {code} generations=70")
    cli(f"algo=de {task} {moving} generations=70 out=whole")
    assert results("s/0") == results("whole")
    for run in evocore.Sweep("s"):
        np.testing.assert_allclose(run.champion, -3, atol=0.05)
    assert "(1 episode)" in cli(f"evaluate s {code}").out
    assert "failed:" not in write_report("s").read_text()
    first = evocore.start("algo=de", *task.split(), start_from="whole").ask()[0]
    assert (first == evocore.load_policy("whole")).all()


@pytest.mark.parametrize("stack", [np.column_stack, tuple])
def test_several_objectives_become_columns_and_fitness_is_their_mean(stack):
    env = objective(lambda x: stack([sphere(x), sphere(x, 0.0)]), objectives=2)
    elites = evocore.run("algo=de", env=env, generations=60, workers=1).elites()
    np.testing.assert_allclose(elites[["fitness", "objective_0", "objective_1"]], -3, atol=0.05)


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        (objective(size=None), r"env\.size"),
        (objective(bounds=[1, 0]), "each low must lie below"),
        (objective(bounds=[[0, 1], [0, 1]]), "a list of 3 such pairs"),
        (objective(behaviour_bounds=[0, 1]), "needs env.behaviours"),
        (objective(lambda x: sphere(x).sum()), r"shape \(7,\).*env\.batched=false"),
        (objective(lambda x: -sum(x**2), size=7), r"env\.batched=false"),
        (objective(lambda x: (sphere(x), x)), "env.behaviours or env.objectives"),
        (objective(lambda x: x[:, :2]), "env.behaviours or env.objectives"),
        (objective(behaviours=2), r"return \(fitness, behaviour\)"),
        (objective(lambda x, rng: sphere(x)), "env.noisy: .* takes rng"),
        (objective(lambda x: np.random.rand(len(x))), "env.noisy: .* random"),  # noqa: NPY002
        (objective(lambda x: 1 / 0), "(?s)raised.*ZeroDivisionError"),
    ],
)
def test_a_mistake_names_its_fix(env, advice):
    with pytest.raises(evocore.EvocoreError, match=advice):
        evolve("algo=de generations=2", env=env)


def test_a_method_for_networks_is_refused():
    with pytest.raises(evocore.UsageError, match="such as algo=de"):
        evocore.run("algo=neat", env=objective())
