"""What the first release stored opens, resumes and reports."""

import json
import shutil
from pathlib import Path

import pytest

import evocore
from evocore_report import runs_table, write_report
from support_runs import DATA, contents, rows_in, write


@pytest.mark.parametrize("name", ["neat", "de_novelty"])
def test_a_stored_run_of_format_1_goes_on(cli, name):
    run = evocore.Run(shutil.copytree(DATA / "format_1" / name, "a"))
    stored = Path("a/metrics.csv").read_bytes()
    assert run.champion([0.0] * 5).shape == (1,)
    assert "generation 3" not in cli("resume a generations=8").out
    assert [row["generation"] for row in run.metrics] == list(range(8))
    assert Path("a/metrics.csv").read_bytes().startswith(stored)


def test_a_stored_sweep_of_format_1_goes_on(cli):
    shutil.copytree(DATA / "format_1" / "sweep", "a")
    cli("resume a generations=3")
    assert [rows_in(run.path) for run in evocore.find_runs(["a"])] == [3, 3]


@pytest.fixture
def stored():
    shutil.copytree(DATA / "format_1", ".", dirs_exist_ok=True)


@pytest.mark.usefixtures("blank_figure_files")
def test_everything_opens_and_reports_without_being_changed(stored):
    before = contents(".")
    for run in evocore.find_runs(["."]):
        elites = run.elites()
        assert run.policy(elites["id"][0]).info["fitness"] == elites["fitness"].max()
        assert run.champion.to_json() == (run.path / "champion.json").read_bytes()
    assert "failed:" not in write_report("study", "neat", "function", out="pages").read_text()
    assert runs_table("study")["fitness on episodes=3"].notna().all()
    assert before.items() <= contents(".").items()


def test_an_extended_study_keeps_its_budget_regains_a_job_and_grows_as_one(cli, stored):
    shutil.rmtree(evocore.Sweep("study")[3].path)
    cli("resume study")
    assert "6 of 6" in cli("-m study=study.yaml generations=3 seeds=3 out=study").out
    table = runs_table("study")
    assert table["task"].nunique() == 1
    assert table.groupby("method")["generations_used"].agg(list).tolist() == [[3, 3, 3]] * 2


def test_an_extension_that_a_sweep_had_begun_is_finished(cli, stored):
    index = json.loads(Path("sweep/sweep.json").read_text())
    Path("sweep/sweep.json").write_text(json.dumps(index | {"extension": {"evaluations": 32}}))
    cli("resume sweep")
    assert [run.summary["evaluations"] for run in evocore.Sweep("sweep")] == [32, 32]


def test_a_run_that_does_not_know_its_code_resumes_and_knows_it_from_then_on(cli, stored):
    line = "resume function env.function=task.py:fitness workers=1"
    cli(f"{line} generations=3")
    write("task.py", "def fitness(policy): return 1")
    assert "fitness in task.py" in cli(f"{line} generations=4", status=2).err
    cli(f"{line} generations=4 new_code=true")
    assert evocore.Run("function").summary["champion_fitness"] == 1
