from pathlib import Path

import pytest

import evocore
from evocore_report import runs_table
from support_runs import SMALL, results, write


def test_keywords_sweep_as_the_command_line_does(cli):
    sweep = evocore.sweep(*SMALL, algo=["de", "neat"], seed=range(2), generations=2)
    cli("-m algo=de,neat seed=0,1 generations=2 out=s", *SMALL)
    assert [results(run.path) for run in sweep] == [results(f"s/{job}") for job in range(4)]
    assert len(runs_table(sweep)) == len(sweep) == 4


@pytest.mark.sweep_processes
@pytest.mark.study_report
@pytest.mark.usefixtures("blank_figure_files")
def test_a_study_of_a_closure_runs_reports_and_is_extended():
    goal = 0.25
    env = evocore.Function(function=lambda p: -abs(p([1.0])[0] - goal), inputs=1, outputs=1)
    write("s.yaml", "arms:\n DE: algo=de\n NEAT: algo=neat")
    study = evocore.sweep(study="s.yaml", seeds=2, env=env, population=8, generations=2)
    assert Path("runs/s/report.html").is_file()
    with pytest.raises(evocore.UsageError, match="pass it again in Python"):
        evocore.resume(study, generations=3)
    evocore.resume(study, env=env, generations=3)
    alone = evocore.run("algo=neat", env=env, population=8, generations=3, seed=1, workers=1)
    assert results(study[3].path) == results(alone.path)
    assert study[3].code == alone.code


def test_a_failed_job_raises_once_the_others_have_finished():
    env = evocore.Function(function=lambda policy, x: 1 / x, inputs=1, outputs=1, kwargs={"x": 1})
    with pytest.raises(evocore.EvocoreError, match="1 failed"):
        evocore.sweep("env.kwargs.x=0,1", env=env, population=4, generations=1, out="s")
    assert [run.finished for run in evocore.Sweep("s")] == [False, True]
