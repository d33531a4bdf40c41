"""Every shipped algorithm on each kind of task, and with the archives."""

import functools

import attrs
import numpy as np
import pytest

import evocore
from support import step
from support_runs import DATA, LANDER_PHYSICS

REGISTRY = evocore.Registry()
ALGOS = sorted(REGISTRY.options("algo"))
TASKS = sorted(set(REGISTRY.options("env")) - {"external"})
NETWORKS_ONLY = "neat", "controller", "hyperneat", "ctrnn", "plastic"  # genomes


@functools.cache
def composed(*arguments):
    return evocore.start(*arguments).experiment


def combine(algo, task):
    """An algorithm's roles on a task. Composing each preset once keeps this fast."""
    parts = dict(algo.components())
    parts |= {"env": task.env, "schedule": task.schedule}
    settings = attrs.evolve(algo.settings, population=8)
    copies = {role: attrs.evolve(part) for role, part in parts.items()}
    names = algo.names | {"env": task.names["env"]}
    return evocore.Evolution(evocore.Experiment(settings, **copies, names=names))


def assert_runs(evolution):
    rows = [step(evolution) for _ in range(3)]
    values = [value for row in rows for name, value in row.items() if name != "test_fitness"]
    assert np.isfinite(values).all()
    assert rows[0]["evaluations"] < rows[1]["evaluations"] < rows[2]["evaluations"]
    bests = [row["best_fitness"] for row in rows]
    if getattr(evolution.experiment.genome, "normalise_inputs", False):  # which outdates records
        assert evolution.champion().info["fitness"] in bests
    else:
        assert evolution.champion().info["fitness"] == max(bests)


@functools.cache
def tiny_task(name):
    if name == "function":
        task = evocore.Function(function=lambda policy: policy([1.0])[0], inputs=1, outputs=1)
        return evocore.start(env=task).experiment
    if name == "objective":
        task = evocore.Objective(function=lambda x: (x[:, 0], x), size=2, behaviours=2)
        task.behaviour_bounds = [-1, 1]
        return evocore.start("algo=de", env=task).experiment
    if name == "simulation":
        return composed("env=simulation", f"env.file={DATA / 'drift.py'}")
    short = {
        "xor": [],
        "boxes": [],
        "t_maze": ["env.trials=4", "env.spread=1"],
    }.get(name, ["env.max_steps=20"])
    if name in ("lander", "lander_dynamic"):
        short.append(LANDER_PHYSICS)
    return composed(f"env={name}", *["env.id=Pendulum-v1"] * (name == "gym"), *short)


# Every method meets each kind of task. The other tasks differ only in their physics or settings.
KINDS = "cartpole", "acrobot", "gym", "function", "objective"
PAIRS = [
    (algo, task) for task in TASKS for algo in (ALGOS if task in KINDS else ("de_ran", "neat_hd"))
]
PAIRS.append(("cma_es", "boxes"))


@pytest.mark.parametrize(("algo", "task"), PAIRS)
def test_algorithm_on_task(algo, task):
    method = composed(f"algo={algo}", "env=maze")
    has_cells = method.names["archive"] == "grid"
    if task == "function" and (has_cells or not method.archive.score_is_fitness):
        with pytest.raises(evocore.UsageError, match=r"archive=\w+ cannot work with env=function"):
            combine(method, tiny_task(task))
    elif task == "objective" and method.names["genome"] in NETWORKS_ONLY:
        with pytest.raises(evocore.UsageError, match=r"genome=\w+ cannot work with env=objective"):
            combine(method, tiny_task(task))
    elif task == "boxes" and method.names["variation"] == "cma_es":
        with pytest.raises(evocore.UsageError, match="Use algo=sep_cma_es"):
            combine(method, tiny_task(task))
    else:
        assert_runs(combine(method, tiny_task(task)))


# Each method meets a sixth of the archives, and so each archive a sixth of the methods.
ARCHIVES = sorted(REGISTRY.options("archive"))


@pytest.mark.parametrize(
    ("algo", "archive"),
    [(algo, archive) for at, algo in enumerate(ALGOS) for archive in ARCHIVES[at % 6 :: 6]],
)
def test_algorithm_with_archive(algo, archive):
    arguments = f"algo={algo}", f"archive={archive}", "env=maze"
    if algo in ("map_elites", "cma_mae") and archive not in ("grid", "cvt"):
        with pytest.raises(evocore.UsageError, match="it needs cells"):
            composed(*arguments)
    else:
        assert_runs(combine(composed(*arguments), tiny_task("maze_hard")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algo=de genome=neat", "variation=de cannot work with genome=neat"),
        ("algo=neat genome=fixed", "variation=neat cannot work with genome=fixed"),
        ("algo=de selection=neat", "selection=neat cannot work with variation=de"),
        ("algo=cma_es selection=neat", "Use selection=generational"),
        ("algo=cma_es selection=de", "Use selection=generational"),
        ("algo=de population=3", "at least 4"),
        ("algo=explorer population=1", "at least 2"),
        ("algo=de genome.hidden=[2000,2000]", "limits"),
        ("algo=de genome.hidden=[500] population=100000", "GiB"),
    ],
)
def test_parts_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(evocore.UsageError, match=message):
        evocore.start("env=cartpole", *arguments.split())


@pytest.mark.parametrize(
    "arguments",
    ["algo=neat selection=de", "algo=neat selection=truncation", "algo=explorer selection=neat_hd"],
)
def test_unusual_pairs_run(arguments):
    assert_runs(combine(composed(*arguments.split(), "env=maze"), tiny_task("cartpole")))
