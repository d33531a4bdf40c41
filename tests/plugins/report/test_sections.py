"""Reports on real runs, with the sections of the NEAT, maze and decay plugins."""

import statistics

import pandas as pd
import pytest

import evocore
from evocore import Link, Networks
from evocore.cli.main import main
from evocore.networks.drawing import layers
from evocore_report import write_report

STUDY = """
seeds: 2
baseline: HD
overrides: >
  env=cartpole_dynamic env.max_steps=50 schedule.at=[2,4]
  generations=6 population=24 selection.threshold=0.5
arms: {NEAT: algo=neat, HD: algo=neat_hd}
"""
MAP = "4\n20 20\n0\n80 40\n0 0 100 0\n100 0 100 60\n100 60 0 60\n0 60 0 0\n"


@pytest.mark.study_report
@pytest.mark.usefixtures("blank_figure_files")
def test_a_neat_study_ends_with_its_report(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    out = tmp_path / "out"
    assert (
        main(["-m", f"study={tmp_path / 'study.yaml'}", f"out={out}", "hydra.launcher.n_jobs=1"])
        == 0
    )
    assert 'class="problem"' not in (out / "report.html").read_text()
    for name in ("hybrids", "species", "species_turnover", "new_topologies", "accuracy", "network"):
        assert (out / "report" / f"cartpole_dynamic-{name}.pdf").exists()

    def cell(name, column):
        return pd.read_csv(out / "report" / f"cartpole_dynamic-{name}.csv", index_col=0).loc[
            "HD", column
        ]

    runs = [run for run in evocore.find_runs([out]) if run.config["label"] == "HD"]
    hybrids = [sum(row["hybrids"] for row in run.metrics) for run in runs]
    lifetimes = [pd.read_csv(run.path / "species.csv")["lifetime"].mean() for run in runs]
    accuracy = [run.metrics[4]["best_fitness"] / run.manifest.fitness_bounds[1] for run in runs]
    for found, values in (
        (cell("species_totals", "Hybrids"), hybrids),
        (cell("species_totals", "Mean lifetime in generations"), lifetimes),
        (cell("accuracy", "Accuracy at generation 4"), accuracy),
    ):
        assert found == pytest.approx(statistics.mean(values))
        assert found > 0
    tests = pd.read_csv(out / "report" / "cartpole_dynamic-accuracy_tests.csv")
    assert set(tests["Against"]) == {"HD"}


def test_a_maze_on_a_map_that_is_gone_with_saved_scores(tmp_path):
    (file := tmp_path / "box.txt").write_text(MAP)
    overrides = "algo=de_decay", "archive.delta=0.5", "env=maze", f"env.map={file}"
    run = evocore.run(*overrides, generations=5, workers=1, out=tmp_path / "run")
    file.unlink()
    (score,) = evocore.evaluate([run], "env.goal=[50,30]", workers=1)
    text, folder = write_report(run.path).read_text(), run.path / "report"
    assert 'class="problem"' not in text
    assert "Species" not in text
    assert all(
        (folder / f"maze-{name}.png").exists() for name in ("map", "convergence", "coverage")
    )
    table = pd.read_csv(folder / "maze-maze.csv")
    assert table["Distance to the goal"].item() == pytest.approx(-run.summary["champion_fitness"])
    assert table["Failures"].item() == (run.summary["solved_at"] is None)
    assert pd.read_csv(folder / "maze-half_life.csv")["Half-life in generations"].item() == 1
    (scores,) = folder.glob("maze-evaluate_env_goal*.csv")
    assert pd.read_csv(scores)["Fitness"].item() == pytest.approx(score["fitness"])


def test_layers_follow_the_links_that_are_not_delayed():
    links = [Link(4, 5, 1), Link(3, 4, 1), Link(0, 3, 1), Link(5, 2, 1), Link(5, 6, 1, True)]
    assert layers(Networks.single(1, 1, ["tanh"] * 5, links)) == [[0, 1], [3, 6], [4], [5], [2]]


@pytest.mark.usefixtures("blank_figure_files")
def test_a_kind_of_network_without_links_is_not_drawn(tmp_path, monkeypatch):
    run = evocore.run("algo=de", "env=xor", generations=1, workers=1, out=tmp_path / "run")
    monkeypatch.setattr(Networks, "as_networks", lambda _: None)
    assert 'class="problem"' not in write_report(run.path).read_text()
    assert (run.path / "report" / "xor-champions.csv").exists()
    assert not (run.path / "report" / "xor-network.png").exists()
