"""A compiled task from two plain functions."""

import os
import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from scipy import stats

import evocore
from evocore.compiled import FITNESS, kernel, lookup
from evocore.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from evocore_gym import as_gymnasium, compare
from support_manual import files, programs
from support_runs import ROOT, results, write

PAGE = "compiled-tasks.md"
PENDULUM, ICE, TWIN = files(PAGE)["my_pendulum.py"], files(PAGE)["ice.py"], programs(PAGE)[-1]
FILE = "env=simulation env.file=my_pendulum.py population=8 episodes=2"


def cell(source):
    """As a notebook runs it: there is no file, and no module to import."""
    namespace = {"__name__": "__main__"}
    exec(compile(source, "<cell>", "exec"), namespace)
    return namespace


def test_the_manuals_pendulum_is_short_is_gymnasiums_learns_and_resumes_from_a_cell():
    assert len(PENDULUM.splitlines()) <= 25
    task = cell(PENDULUM)["task"]
    read = lambda env: {"angle": env.state[0], "spin": env.state[1]}  # noqa: E731
    assert compare(task, "Pendulum-v1", read, steps=400) < 1e-4
    whole = evocore.run("algo=controller", env=task, env_steps=2_000_000, workers=2, out="whole")
    assert whole.summary["champion_fitness"] > -400  # untrained, it scores about -1,200
    evocore.run("algo=controller", env=task, env_steps=100_000, workers=1, out="parts")
    with pytest.raises(evocore.UsageError, match="pass it again in Python"):
        evocore.resume("parts", env_steps=2_000_000)
    with pytest.raises(evocore.UsageError, match="step in <cell>"):
        evocore.resume(
            "parts", env=cell(PENDULUM.replace("0.001", "0.01"))["task"], env_steps=200_000
        )
    evocore.resume("parts", env=cell(PENDULUM)["task"], env_steps=2_000_000)
    assert results("parts") == results("whole")


def test_a_constant_or_a_function_that_a_later_cell_changes_is_compiled_anew():
    notebook = cell(
        "import evocore\nPAY = 1.0\ndef pay(): return PAY\n"
        "def reset(state, settings, rng): return (0.0,)\n"
        "def step(state, action, settings, rng): return (0.0,), pay(), True\n"
        "task = evocore.Simulation(reset, step, action=evocore.spaces.Box((1,)), max_steps=1)"
    )
    for change, fitness in (("", 1), ("PAY = 2.0", 2), ("def pay(): return -PAY", -2)):
        exec(change, notebook)
        run = evocore.run(env=notebook["task"], generations=1, population=4)
        assert run.summary["champion_fitness"] == fitness


def test_from_the_command_line_its_settings_have_ranges_sweeps_and_schedules(cli):
    write("my_pendulum.py", PENDULUM + "\nopen('imported', 'w').close()\n")
    cli(f"-m {FILE} generations=4 env.gravity=5,15 out=sweep")
    cli(f"{FILE} generations=2 env.gravity=5 out=one")
    assert (
        "env.gravity: 31.0 is out of range. Use 0 to 30"
        in cli(f"{FILE} env.gravity=31", status=2).err
    )
    assert "Did you mean 'env.gravity'" in cli(f"{FILE} env.gravty=3", status=2).err

    os.remove("imported")
    write("my_pendulum.py", PENDULUM + "\nopen('imported', 'w').close()  # read anew\n")
    for command in ("resume one generations=4", "evaluate one", "resume sweep generations=5"):
        assert "add env.file=my_pendulum.py" in cli(command, status=2).err
    assert not os.path.exists("imported")
    cli("resume one generations=4 env.file=my_pendulum.py")
    assert results("one") == results("sweep/0") != results("sweep/1")

    cli(f"{FILE} generations=4 schedule=steps schedule.at=[2] schedule.values=[5] out=moving")
    assert [row["env.gravity"] for row in evocore.Run("moving").metrics] == [10, 10, 5, 5]


@pytest.mark.sweep_processes
def test_a_sweeps_processes_get_a_task_from_a_cell():
    task, small = cell(PENDULUM)["task"], {"population": 8, "generations": 2}
    evocore.sweep("env.gravity=5,15", env=task, out="sweep", **small)
    evocore.run("env.gravity=15", env=task, out="one", **small)
    assert results("one") == results("sweep/1")


def test_each_kind_of_slip_in_the_manuals_twin_is_named():
    write("ice.py", ICE)
    sys.path.append(os.getcwd())
    definitions = TWIN[: TWIN.index("print(")]
    made = cell(definitions)
    for right, wrong, message in [
        ("0.95", "0.9", r"In step \d+ of episode \d+, from speed=.*state.speed is"),
        ("np.exp(-abs", "2 * np.exp(-abs", "step 1 of episode 1, .* the reward is"),
        ("(state.x, state.speed),", "(state.x, -state.speed),", r"observation\[1\] is"),
        ("> 3", "> 2.9", "terminated is True in the compiled task, and False"),
        ("uniform(-2, 2)", "uniform(0, 2)", r"After reset, observation\[0\] is 0.0"),
        ("Discrete(3)", "Discrete(4)", "The action space"),
    ]:
        with pytest.raises(evocore.EvocoreError, match=message):
            compare(cell(definitions.replace(right, wrong))["twin"], made["Ice"], numpy=True)
    limited = gymnasium.wrappers.TimeLimit(made["Ice"](), 5)
    with pytest.raises(evocore.EvocoreError, match=r"step 5 .* truncated is False"):
        compare(made["twin"], limited, numpy=True)


@pytest.mark.parametrize(
    ("right", "wrong", "line", "advice"),
    [
        (
            "    state.angle +=",
            "    if tilt > 1:\n        cost = 0\n    state.angle +=",
            17,
            "np.where",
        ),
        (
            "np.clip(state.spin + 0.05 * acceleration, -8, 8)",
            "min(state.spin, 8)",
            16,
            "np.minimum",
        ),
        ("np.sin(state.angle) +", "np.sinh(state.angle) +", 15, "np.sinh cannot be compiled"),
        (
            "state.angle += 0.05 * state.spin",
            "state.angel = state.spin",
            17,
            "Did you mean 'angle'",
        ),
        ("settings.gravity", "settings.gravty", 15, "Did you mean 'gravity'"),
        ("3 * action[0]", "3 * action[1]", 15, "out of range"),
        ("3 * action[0]", "np.random.normal()", 15, "rng.uniform"),
        ("3 * action[0]", "np.arange(3.0)[tilt]", 15, "lookup(table, index)"),
        (", -cost, False", ", -cost", 12, "(observation, reward, terminated)"),
        ("    state.angle +=", "    print(state.spin)\n    state.angle +=", 17, "env.numpy=true"),
        ("rng.uniform(-1, 1)", "rng.unifrom(-1, 1)", 8, "Did you mean 'uniform'"),
        ("    return np.cos(state.angle), np.sin(state.angle),", "    return", 7, "as a tuple"),
        ("action, settings, rng", "action", 12, "must take (state, action, settings, rng)"),
    ],
)
def test_a_mistake_gets_its_place_and_its_fix(cli, right, wrong, line, advice):
    write("my_pendulum.py", PENDULUM.replace(right, wrong))
    error = cli(f"{FILE} generations=1 out=run", status=2).err
    assert re.search(rf"my_pendulum.py, line {line}:", error) and advice in error, error
    assert len(error) < 700 and not os.path.exists("run")


def walk_reset(state, settings, rng):
    state.place = rng.integers(4)
    return (state.place,)


def walk_step(state, action, settings, rng):
    reward = lookup(settings.pay, state.place)
    state.place += 1
    return (state.place,), reward, state.place >= settings.end


@pytest.mark.parametrize("numpy", [False, True])
def test_only_a_running_episode_can_read_outside_a_table(numpy):
    settings = {"pay": [1, 10, 100, 1000, 10000], "end": 5}
    walk = evocore.Simulation(
        walk_reset, walk_step, action=Discrete(2), max_steps=9, settings=settings
    )
    evolution = evocore.start(env=walk, population=40, episodes=1, **{"env.numpy": numpy})
    task, keys = evolution.experiment.env, np.arange(40, dtype=np.uint64)[:, None]
    networks = evolution.experiment.genome.express(
        evolution.experiment.genome.create(40, np.random.default_rng(0))
    )
    starts = [int(evocore.Episode(task, key).observation[0]) for key in range(40)]
    outcome = task.evaluate(networks, keys, evocore.Workers(2))
    assert outcome.fitness.tolist() == [sum(settings["pay"][start:]) for start in starts]
    task.end = 6
    message = r"simulation.py, line \d+:\n +reward = lookup.*\n.*index 5 is outside a table"
    with pytest.raises(evocore.UsageError, match=message):
        task.evaluate(networks, keys, evocore.Workers(2))
    with pytest.raises(evocore.UsageError, match=message):
        episode = evocore.Episode(task, 0)
        for _ in range(9):
            episode.step(0)


@kernel
def rows_reset(state, observation, episode, settings):
    pass


@kernel
def rows_step(state, action, observation, episode, settings):
    state[int(settings[0])] = action[int(settings[1])] + settings[int(settings[2])]
    observation[int(settings[3])] = 1.0
    episode[FITNESS + int(settings[4])] = state[0, int(settings[5])]


@pytest.mark.parametrize("wrong", [-100, 100, 10**9])
@pytest.mark.parametrize("which", range(6))
def test_no_row_by_number_is_outside_its_block(which, wrong):
    class Task(evocore.CompiledTask):
        def spec(self):
            return evocore.TaskSpec(Box((1,)), Box((1,)))

        def physics(self):
            return evocore.Physics(rows_reset, rows_step, 2, 5, wrong * np.eye(6)[which])

    with pytest.raises(evocore.UsageError, match=r"test_simulation.py, line \d+:\n.*\nIndexError"):
        evocore.Episode(Task(), 0).step([0.0])


def draws(state, settings, rng):
    state.seen = 0.0
    return rng.integers(6), rng.integers(-3, 2), rng.normal(5, 2), rng.uniform(1, 3), rng.random()


def idle(state, action, settings, rng):
    return draws(state, settings, rng), 0.0, False


def test_random_numbers_have_numpys_distributions_both_ways():
    task = evocore.Simulation(draws, idle, action=Discrete(2), max_steps=10**4)
    samples = []
    for numpy, count in ((False, 3000), (True, 20)):
        env = as_gymnasium(task, numpy=numpy)
        env.reset(seed=0)
        samples.append(np.array([env.step(0)[0] for _ in range(count)], float))
    np.testing.assert_allclose(samples[0][:20], samples[1], atol=1e-5)
    dice, whole, normal, uniform, unit = samples[0].T
    for values, choices in ((dice, range(6)), (whole, range(-3, 2))):
        found, counts = np.unique(values, return_counts=True)
        assert found.tolist() == list(choices) and stats.chisquare(counts).pvalue > 0.01
    for values, law in (
        (normal, stats.norm(5, 2)),
        (uniform, stats.uniform(1, 2)),
        (unit, stats.uniform),
    ):
        assert stats.kstest(values, law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "space",
    [
        Box.between([-2, 0], [4, np.inf]),
        MultiBinary((2,)),
        MultiDiscrete((2,), (Discrete(3, -1), Discrete(2, 5))),
    ],
)
def test_an_action_arrives_in_the_tasks_own_units(space):
    def reset(state, settings, rng):
        return 0.0, 0.0

    def echo(state, action, settings, rng):
        return action, 0.0, False

    env = as_gymnasium(evocore.Simulation(reset, echo, action=space, max_steps=99), numpy=True)
    env.reset(seed=0)
    env.action_space.seed(0)
    for action in (env.action_space.sample() for _ in range(10)):
        np.testing.assert_allclose(env.step(action)[0], action, rtol=1e-6, atol=1e-6)


def test_functions_of_other_files_closures_groups_and_lists_are_compiled_too():
    write("tools.py", "def twice(x):\n    return 2 * x\n")
    sys.path.append(os.getcwd())
    import tools

    def make(gain):
        def scaled(x):
            return gain * tools.twice(x)

        def reset(state, settings, rng):
            state.leg.x = 3.0
            return (state.leg.x,)

        def step(state, action, settings, rng):
            for row in range(len(state.trail)):
                state.trail[row] += row
            kept = state.leg.x
            kept += 1  # a value, and not a view of the state
            parts = [scaled(value) for value in (state.leg.x, state.trail[2])]
            state.first, state.second = parts[0], parts[1]
            return (state.leg.x,), 1.0, False

        names = [{"leg": ["x"], "trail": 3}, "first", "second"]
        outputs = {
            "behaviour": {"first": (0, 1)},
            "objectives": ["first", "second"],
            "fitness": "second",
        }
        return evocore.Simulation(
            reset, step, action=Box.unit(1), max_steps=2, state=names, **outputs
        )

    for numpy in (False, True):
        run = evocore.run(env=make(5.0), generations=1, population=4, **{"env.numpy": numpy})
        elite = run.elites().iloc[0]
        assert elite[["behaviour_0", "objective_0", "objective_1", "fitness"]].tolist() == [
            30,
            30,
            40,
            40,
        ]


def test_on_numpy_it_prints_and_agrees_with_the_compiled_run(cli):
    write("my_pendulum.py", PENDULUM.replace("    tilt =", "    print(state)\n    tilt ="))
    short = f"{FILE} generations=1 env.max_steps=10"
    assert "angle = [" in cli(f"{short} env.numpy=true out=plain").out
    write("my_pendulum.py", PENDULUM)
    cli(f"{short} out=compiled")
    first, second = (evocore.Run(name).metrics[0]["mean_fitness"] for name in ("plain", "compiled"))
    assert first == pytest.approx(second, rel=1e-5)


TWO_GENERATIONS = """
import evocore, support

fitness = []
for job in (
    "algo=neat_hd env=cartpole",
    "algo=de_ran env=maze_hard",
    "algo=controller env=acrobot",
    "algo=de env=lander env.physics=compiled genome.hidden=[32,32]",
):
    evolution = evocore.start(*job.split(), "env.max_steps=2", population=4, episodes=1)
    fitness += [support.step(evolution)["mean_fitness"] for _ in range(2)]
    policy = evolution.champion()
    policy([0.5] * policy.observation.size)
print(*fitness)
"""


def test_with_numba_disabled_all_kernels_run_as_python_and_agree():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", TWO_GENERATIONS]
    plain = subprocess.check_output(command, env=environment).split()
    assert list(map(float, plain)) == pytest.approx(cell(TWO_GENERATIONS)["fitness"], rel=1e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"settings": {"target": 1}}, "uses the name 'target' itself"),
        ({"settings": {"my gain": 1}}, "is no name"),
        ({"settings": {"mode": "fast"}}, "takes a number"),
        ({"settings": {"pay": [[1, 2], [3]]}}, "takes a number"),
        ({"action": gymnasium.spaces.Discrete(2)}, "come from evocore.spaces"),
        ({"behaviour": ["sen"]}, "Did you mean 'seen'"),
        ({"behaviour": "seen"}, "lists of names"),
        ({"state": ["seen", "seen"]}, "listed twice"),
        ({"state": ["seen", {"rows": 10**9}]}, "100,000 rows"),
        ({"max_steps": 0}, "out of range"),
        ({"target": "high"}, "a finite number"),
        ({"observation": Box((2,))}, "a tuple of 2 values"),
    ],
)
def test_a_wrong_description_is_refused(keywords, message):
    with pytest.raises(evocore.UsageError, match=message):
        given = {"action": Discrete(2), "max_steps": 5} | keywords
        evocore.start(env=evocore.Simulation(draws, idle, **given))
