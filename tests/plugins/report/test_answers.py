"""What a page says."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import evocore
from evocore.cli.main import main
from evocore_report import runs_table, write_report

NAN = np.nan
pytestmark = pytest.mark.usefixtures("figures")


@pytest.fixture
def make_runs(make_run):
    """Runs in `runs/` with these champions, by label."""

    def make(champions, summary=(), **settings):
        for label, values in champions.items():
            for seed, value in enumerate(values):
                folder = Path("runs", str(len(list(Path().glob("runs/*")))))
                end = {"champion_fitness": value} | dict(summary)
                make_run(folder, label=label, seed=seed, summary=end, **settings)

    return make


def report(**options):
    page = write_report("runs", **options).read_text()
    assert 'class="problem"' not in page
    return page


def claims(page):
    return re.findall('class="answer"><strong>(.*?)</strong>', page)


def table(name):
    return pd.read_csv(f"runs/report/{name}.csv")


def test_the_luckiest_method_does_not_lead(make_runs, figures):
    for label, luck, tests in (("Lucky", 399, [NAN, 90, NAN]), ("Good", 220, [NAN, 150, 190])):
        champions = {label: np.nanmax(tests).item() + np.array([0.0, 1, 2, 3, 40])}
        champions = {label: champions[label].tolist()}
        make_runs(champions, best=[luck] * 3, columns={"test_fitness": tests})
    page = report()
    assert claims(page) == ["By champion fitness, Good is clearly best on toy."]
    assert page.index("clearly best") < page.index("<nav>")
    (row,) = table("answer").to_dict("records")
    assert [row[key] for key in ("IQM", "Lead", "Wins", "Runner-up")] == [192, 100, 1, "Lucky"]
    assert row["p"] == pytest.approx(2 / 252)
    assert table("toy-champions")["Champion fitness (IQM)"].tolist() == [92, 192]
    assert "<small>IQM 192 [" in page
    lucky, good = figures["test_fitness"].axes[0].lines
    assert (set(lucky.get_ydata()), set(good.get_ydata())) == ({90}, {150, 190})
    dots = [line for line in figures["champions"].axes[0].lines if line.get_marker() == "o"]
    assert dots[0].get_ydata().tolist() == [90, 91, 92, 93, 130]


@pytest.mark.parametrize(
    ("champions", "claim"),
    [
        ({"A": [1, 3, 5], "B": [2, 4, 6]}, "B leads on toy, but that may be chance"),
        ({"A": [1], "B": [2]}, "B leads on toy, but that may be chance"),
        ({"A": [5, 5], "B": [5, 5]}, "no method is clearly best on toy"),
        ({"A": [None] * 2, "B": [None] * 2}, "no method is clearly best on toy"),
        ({"A": [1, 2, 3], "B": [9, None, 9]}, "A leads on toy, but that may be chance"),
        # A is clear of B, the runner-up, but not of C.
        (
            {"A": [10, 11, 12, 13, 14], "B": [5, 6, 7, 8, 9], "C": [0, 1, 2, 15, 16]},
            "A leads on toy, but that may be chance",
        ),
    ],
)
def test_no_more_is_claimed_than_the_runs_show(make_runs, champions, claim):
    make_runs(champions)
    assert claims(report()) == [f"By champion fitness, {claim}."]


def test_the_mean_decides_between_equal_iqms(make_runs):
    make_runs({"A": [0, 0, 0, 0, 0], "B": [0, 0, 0, 0, 7], "C": [5, 6, 7, 8, 9]})
    report()
    assert table("answer")[["Leader", "Runner-up"]].values.tolist() == [["C", "B"]]


def test_a_column_that_never_varies_is_in_the_table_but_has_no_curve(make_runs, figures):
    make_runs({"A": [1, 2]}, columns={"horizon": 100, "sigma": [2, 1]})
    report()
    assert {"horizon", "sigma"} & figures.keys() == {"sigma"}
    assert table("toy-final")["Horizon"].tolist() == [100]


def test_scores_of_self_play_rank_no_method(make_runs):
    make_runs({"A": [1, 2], "B": [3, 4]}, manifest={"comparable": False})
    assert claims(report()) == []


def test_curves_run_along_the_budget_or_the_chosen_axis(make_runs, figures):
    columns = {"test_fitness": [1, -np.inf], "env_steps": [500, 900]}
    make_runs({"A": [1]}, columns=columns, env_steps=900)
    for axis, ends in ((None, [500, 900]), ("evaluations", [10, 20]), ("generations", [0, 1])):
        report(axis=axis)
        x, y = figures["test_fitness"].axes[0].lines[0].get_data()
        np.testing.assert_equal([x[[0, -1]], y[[0, -1]]], [ends, [1, NAN]])  # the last test failed
    with pytest.raises(evocore.UsageError, match="Did you mean 'env_steps'"):
        report(axis="envsteps")


@pytest.mark.parametrize(
    ("episodes", "champion", "shown"), [(0, 5, True), (4, 5, False), (0, 4, False)]
)
def test_without_tests_a_learning_curve_needs_exact_scores(
    make_runs, figures, episodes, champion, shown
):
    make_runs({"A": [champion]}, {"champion_episodes": episodes}, best=[1, 5, 2])
    report()
    assert ("learning" in figures, "best_fitness" in figures) == (shown, True)
    if shown:
        assert figures["learning"].axes[0].lines[0].get_ydata()[[0, -1]].tolist() == [1, 5]


@pytest.mark.parametrize("shortened", [False, True])
def test_the_fitness_of_shortened_episodes_is_not_compared(make_runs, shortened):
    make_runs({"A": [1, 2], "B": [3, 4]}, {"shortened": shortened}, best=[1, 5, 2])
    report()
    tables = "".join(path.read_text() for path in Path("runs/report").glob("*final*.csv"))
    assert ("Best fitness" in tables) != shortened


@pytest.mark.parametrize("target", [None, 9.0])
def test_only_a_task_that_can_be_solved_has_failures(make_runs, save_score, target):
    make_runs({"A": [1, 2]}, manifest={"target": target})
    save_score(Path("runs/0"), "wind", 1.0)
    page = report()
    words = ">Failures<", ">Solved<", ">Share of episodes solved<"
    assert [word in page for word in words] == [target is not None] * 3


def test_steps_to_solve_end_with_the_solving_generation_or_the_budget(make_runs):
    for solved_at in (10, 11, None):
        summary, columns = {"solved_at": solved_at, "env_steps": 950}, {"env_steps": [1, 500, 950]}
        make_runs({str(solved_at): [1]}, summary, best=[1] * 3, columns=columns, env_steps=900)
    assert runs_table("runs")["env_steps_to_solve"].tolist() == [1, 500, 900]
    assert "By steps to solve, 10 leads" in report()


def test_across_tasks(make_runs):
    make_runs({"A": [0, 2], "B": [6, 10], "C": [99]}, env={"name": "toy", "wind": 1})
    make_runs({"A": [-300, -100], "B": [-200, -100]}, env={"name": "toy", "wind": 2})
    page = report()
    assert claims(page)[0].endswith("B leads, but there are too few runs to be sure.")
    assert "they lack a task: C." in page
    found = table("across_tasks-aggregates").set_index("Method")
    for method, scores in (("A", [0, 0.2, 0, 1]), ("B", [0.6, 1, 0.5, 1])):
        expected = [stats.trim_mean(scores, 0.25), np.mean(scores)]
        assert found.loc[method, ["IQM", "Mean"]].tolist() == pytest.approx(expected)
    assert table("across_tasks-improvement")["Probability of improvement"].item() == 13 / 16


def test_a_number_of_the_task_makes_a_line_for_each_method(make_runs, figures):
    for wind in (3, 1, 2):
        make_runs({"A": [wind], "B": [-wind]}, env={"name": "toy", "wind": wind})
    report()
    a, b = (line.get_xydata().tolist() for line in figures["against_env.wind"].axes[0].lines)
    assert (a, b) == ([[1, 1], [2, 2], [3, 3]], [[1, -1], [2, -2], [3, -3]])


def test_a_plugins_measure_replaces_champion_fitness(make_runs):
    make_runs({"A": [1, 2, 3, 4, 5], "B": [6, 7, 8, 9, 10]})
    Path("thrift.py").write_text(
        "import evocore\n@evocore.hookimpl\ndef evocore_report_sections():\n"
        "    return {'Cost': lambda section: section.judge('Cost', 'champion_fitness', 'lower')}"
    )
    assert claims(report(plugins=["thrift.py"])) == ["By cost, A is clearly best on toy."]
    assert table("answer")[["IQM", "Lead"]].values.tolist() == [[3, 5]]


def test_cells_and_fronts_are_judged_by_their_own_measures():
    def function(x):
        return x[:, :2], x[:, 2:]

    sizes = {"size": 3, "bounds": [0, 1], "behaviours": 1, "behaviour_bounds": [0, 1]}
    task = evocore.Objective(function=function, objectives=2, **sizes)
    words = "algo=nsga2", "archive=grid", "selection.reference=[0,0]"
    (last,) = evocore.run(*words, env=task, generations=1, workers=1, out="runs").metrics
    report()
    found = table("answer").set_index("By")["Result"].to_dict()
    assert found == pytest.approx(
        {"QD-score": last["qd_score"], "Hypervolume": last["hypervolume"]}
    )


def test_arms_that_differ_in_one_number_make_a_line(make_runs, figures):
    for delta in (0.9, 0.2, 0.5):
        make_runs({f"δ = {delta}": [10 * delta]}, archive={"name": "decay", "delta": delta})
    make_runs({"Plain": [7]}, archive={"name": "none"})
    report(baseline="Plain")
    line, level = figures["against_archive.delta"].axes[0].lines
    assert line.get_xydata().tolist() == [[0.2, 2], [0.5, 5], [0.9, 9]]
    assert set(level.get_ydata()) == {7}


def test_tasks_go_by_their_own_names(make_run):
    cases = {
        "Hopper-v5": ("gym", {"name": "gym", "id": "Hopper-v5"}),
        "Maze-v0": ("gym", {"name": "gym", "id": "mine:Maze-v0"}),
        "MyEnv": (None, {"name": "gym", "id": "<MyEnv>"}),
        "rocket": ("simulation", {"name": "simulation", "file": r"C:\work\rocket.py"}),
        "sphere": (None, {"name": "objective", "function": "<main.<locals>.sphere>"}),
        "function": (None, {"name": "function", "function": "<<lambda>>"}),
        "f env.function=a.py:f": ("function", {"name": "function", "function": "a.py:f"}),
        "f env.function=b.py:f": ("function", {"name": "function", "function": "b.py:f"}),
        "my_preset": ("my_preset", {"name": "gym", "id": "Ant-v5"}),
    }
    for number, (preset, env) in enumerate(cases.values()):
        make_run(Path("runs", str(number)), presets={"algo": "de", "env": preset}, env=env)
    assert runs_table("runs")["task"].tolist() == list(cases)


def test_a_tuning_run_gets_its_best_trials(figures):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    sweeper = [f"hydra.sweeper.{s}" for s in ("n_trials=5", "n_jobs=1", "direction=minimize")]
    search = ["hydra/sweeper=optuna", "hydra.launcher.n_jobs=1", "variation.f=interval(0.1,1)"]
    task = evocore.Objective(function=lambda x: -((x - 1) ** 2).sum(1), size=3, target=1)
    runs = evocore.sweep("algo=de", *search, *sweeper, env=task, generations=3, out="runs").runs
    ranked = sorted(runs, key=lambda run: run.summary["champion_fitness"])
    assert claims(report()) == [f"objective: trial {ranked[0].path.name} is the best of 5."]
    expected = [run.config["variation"]["f"] for run in ranked]
    assert table("objective-best_trials")["variation.f"].tolist() == pytest.approx(expected)
    assert len(figures["best_fitness"].axes[0].lines) == 4
    assert runs[0].manifest.target == 1
    sweep = evocore.Sweep("runs")
    sweep.index.minimised = False
    sweep.save()
    assert f"trial {ranked[-1].path.name} is the best" in report()


def test_a_replay_is_on_the_page_on_request():
    evocore.run("algo=de", "env=cartpole", generations=1, population=8, workers=1, out="runs")
    assert "image/gif" not in report()
    assert main(["report", "runs", "--replay", "env.max_steps=8"]) == 0
    assert "data:image/gif;base64,R0lG" in Path("runs/report.html").read_text()
    with Image.open("runs/report/cartpole-replay.gif") as picture:
        assert 1 < picture.n_frames <= 9
    page = write_report("runs", replay=["env.max_stps=8"]).read_text()
    assert re.search("There is no replay of runs: .*max_steps", page)
