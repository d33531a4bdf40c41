"""The report's sections on grids of elites and on fronts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore_nsga2 import sections as front_sections
from evocore_nsga2.hypervolume import hypervolume
from evocore_qd import sections as grid_sections
from evocore_report import Section
from evocore_report.grouping import sort_into_tasks
from evocore_report.plots import Look
from evocore_report.records import read_records


@pytest.fixture
def section_of(monkeypatch):
    """Fills one section for a folder. Its figures are kept, since drawing them is slow."""

    def keep(section, name, figure, caption):
        figures[name] = figure

    def fill(function, folder):
        (task,) = sort_into_tasks(read_records([folder])[0])
        looks = {group.method: Look.numbered(n) for n, group in enumerate(task.groups)}
        function(section := Section(task.groups, looks))
        tables = {block.name: block.files.get("csv") for block in section.blocks}
        return figures, tables, " ".join(block.caption for block in section.blocks)

    figures = {}
    monkeypatch.setattr(Section, "figure", keep)
    return fill


def table_of(content):
    Path("table.csv").write_bytes(content)
    return pd.read_csv("table.csv")


def test_the_scores_and_the_heat_map_are_the_elites(cli, section_of):
    cli("-m algo=map_elites,cma_mae env=lander_impact seed=0,1 generations=2 workers=1 out=runs/qd")
    figures, tables, _ = section_of(grid_sections.quality_diversity, "runs/qd")
    assert {"heat_map", "qd_score", "qd_coverage"} <= figures.keys()
    runs = evocore.find_runs("runs/qd")
    scores = np.reshape([(run.elites()["fitness"] + 500).clip(0).sum() for run in runs], (2, 2))
    np.testing.assert_allclose(table_of(tables["quality_diversity"])["QD-score"], scores.mean(1))
    assert "QD-score" in table_of(tables["quality_diversity_tests"])["Quantity"].tolist()

    elites = runs[scores[0].argmax()].elites()
    picture = figures["heat_map"].axes[0].images[0].get_array()
    x, y = (elites["behaviour_0"] + 10) / 20, (elites["behaviour_1"] + 22.5) / 22.5
    places = (np.array([y, x]) * 32).clip(0, 31).astype(int)
    np.testing.assert_allclose(picture[tuple(places)], elites["fitness"])
    assert picture.count() == len(elites)


def test_the_hypervolumes_are_those_of_the_final_fronts(section_of):
    task = evocore.Objective(
        function=lambda x: -x[:, :2] * [0.9, 9], size=3, bounds=[0, 1], objectives=2
    )
    evocore.sweep("algo=nsga2,de", "seed=0,1", env=task, generations=2, out="runs/fronts")
    figures, tables, _ = section_of(front_sections.pareto_front, "runs/fronts")
    assert {"front", "hypervolume"} <= figures.keys()
    fronts = [
        run.elites().filter(like="objective").values for run in evocore.find_runs("runs/fronts")
    ]
    volumes = np.reshape([hypervolume(front, np.array([-1, -10])) for front in fronts], (2, 2))
    np.testing.assert_allclose(table_of(tables["fronts"])["Hypervolume"], volumes.mean(1))


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_runs_with_other_floors_and_references_compare_from_the_lowest(axes, section_of):
    task = evocore.Objective(
        function=lambda x: (x[:, :2], x[:, :axes]),
        size=3,
        bounds=[0, 1],
        objectives=2,
        behaviours=axes,
        behaviour_bounds=[0, 1],
    )
    for low in (-1, -3):
        words = f"archive=cvt archive.cells=9 archive.floor={low} selection.reference=[{low},-2]"
        evocore.run("algo=nsga2", *words.split(), env=task, generations=2, out=f"runs/{low}")
    _, tables, text = section_of(grid_sections.quality_diversity, "runs")
    assert table_of(tables["quality_diversity"])["QD-score"].nunique() == 1
    assert "above -3" in text
    figures, tables, text = section_of(front_sections.pareto_front, "runs")
    assert table_of(tables["fronts"])["Hypervolume"].nunique() == 1
    assert "hypervolume" not in figures
    assert "(-3, -2)" in text
    assert figures["heat_map"].axes[0].images[0].get_array().count() > 0
