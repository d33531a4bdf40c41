"""Follows each page of the manual from top to bottom, in an empty folder and at a small budget."""

import importlib.util
import itertools
import os
import re
import shlex
import subprocess
import sys
import weakref
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import evocore
from evocore_export import gif_file
from support_manual import PAGES, steps, text_of
from support_runs import results

# The only commands that are left out: those that install or check evocore itself, benchmarks,
# those that need a cluster, and patterns that have a placeholder in capitals.
EXEMPT = re.compile(
    r"^(python3 -m venv|source|pip install .*-e|python -m pytest|zensical|dask) "
    r"|tests/benchmarks/|cluster=|submitit_slurm|[ =](NAME|FILE|DIR)\b"
)

GENERATIONS = 2  # that a run or a resume gets, whatever its budget
GENERATIONS_FOR_CLAIMS = {"neat-python.md": 30}
ADDED = {  # to a command that has this text, unless it sets that key
    "study=": ["seeds=1"],
    "env=gym": ["population=8", "env.max_steps=10"],
    " evaluate ": ["episodes=2"],
    "submitit_local": ["generations=2"],  # its jobs are new processes
}


def smaller(text):
    text = re.sub(r"=range\(\d+\)", "=range(1)", text)
    text = re.sub(r"\b(seeds|n_trials)=\d+", r"\1=2", text)
    if not importlib.util.find_spec("Box2D"):
        text = text.replace("physics=box2d", "physics=compiled")
    return re.sub(r"(?<=[=\"])[A-Z]\w+-v\d+", _stand_in, text)


def _stand_in(found):
    """MuJoCo and Box2D may be missing, so their ids are only looked up."""
    is_optional = re.search("mujoco|box2d", gymnasium.spec(found[0]).entry_point)
    return "Pendulum-v1" if is_optional else found[0]


def forget_modules():
    """As a new interpreter would."""
    for file in Path().glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture(autouse=True)
def _small_budgets(page, monkeypatch):
    count = GENERATIONS_FOR_CLAIMS.get(page, GENERATIONS)
    generations, to_gif = evocore.Evolution.generations, gif_file.to_gif
    monkeypatch.setattr(
        evocore.Evolution,
        "generations",
        lambda *given: itertools.islice(generations(*given), count),
    )
    monkeypatch.setattr(
        gif_file, "to_gif", lambda frames, note: to_gif(itertools.islice(frames, 2), note)
    )
    monkeypatch.setattr("evocore_report.plots.render", lambda figure: {"png": b"", "pdf": b""})
    # The work stays in this process, where those limits hold.
    start_workers = evocore.Workers.__init__
    monkeypatch.setattr(evocore.Workers, "__init__", lambda self, *_: start_workers(self, 1))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    # Or every later run in this process would check the page's own kernels for edits.
    monkeypatch.setattr("evocore.compiled.jit._editable", weakref.WeakSet())
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    forget_modules()


def in_new_process(module, *arguments):
    """With what `pip install .` has put in `site`, and at the page's own budget."""
    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    command = [sys.executable, "-m", module, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_command(line, cli):
    added = [word for text, words in ADDED.items() if text in line for word in words]
    added = [word for word in added if word.partition("=")[0] + "=" not in line]
    if elite := re.search(r"(\S+) --elite ID", line):
        line = line.replace(" ID", f" {evocore.Run(elite[1]).elites()['id'].iloc[-1]}")
    match shlex.split(smaller(line), comments=True):
        case ["pip", "install", "."]:
            offline = "--no-index --no-deps --no-build-isolation --disable-pip-version-check"
            return in_new_process("pip", "install", *offline.split(), "--target", "site", ".")
        case ["pytest", *words]:
            return in_new_process("pytest", *words)
        case ["python", "-m", "evocore", *words] if Path("site").exists() and words[0] != "report":
            return in_new_process("evocore", *words, *added)
        case ["python", "-m", "evocore", *words]:
            return cli("", *words, *added).out
    pytest.fail(f"Neither run nor exempt: {line}")


def follow(page, cli):
    """Returns the variables of each program, and the output of each command."""
    variables, outputs = [], []
    for step in steps(page):
        if step.kind == "file":
            Path(step.file).parent.mkdir(parents=True, exist_ok=True)
            with open(step.file, "a", encoding="utf-8") as file:
                file.write(step.text)
        elif step.kind == "program":
            forget_modules()
            variables.append({"__name__": "__main__"})
            exec(compile(smaller(step.text), f"<{page}>", "exec"), variables[-1])
        elif not EXEMPT.search(step.text):
            outputs.append(run_command(step.text, cli))
    return variables, outputs


@pytest.mark.parametrize("page", PAGES)
def test_a_reader_can_follow(page, cli):
    variables, outputs = follow(page, cli)
    named = re.findall(r"(?:`|out=\"?)(runs/[\w./-]+)[`\"\s]", text_of(page))
    assert [path for path in named if not Path(path).exists()] == []
    for marker in Path().rglob("run.json"):
        assert evocore.Run(marker.parent).summary["champion_fitness"] is not None
    for report in Path().rglob("report.html"):
        assert not re.findall(r'class="problem">(.*)', report.read_text("utf-8"))
    if page in CLAIMS:
        CLAIMS[page](variables, outputs)


def neat_python(variables, outputs):
    game, self_play, regression = variables
    run = game["run"]
    assert run.summary["champion_fitness"] > 900 > 5 * run.metrics[0]["mean_fitness"]
    assert Image.open("bird.png").width > 500

    first_free = lambda boards, _: -np.arange(9)  # noqa: E731
    play, chance = self_play["play"], self_play["chance"]
    lost = [play(first_free, chance, [5000]) < 0, play(chance, first_free, [5000]) > 0]
    assert np.mean(lost) == pytest.approx(0.35, abs=0.02)
    assert self_play["lost"] < 0.22

    predicted = regression["run"].champion(regression["x"])
    assert regression["r2_score"](regression["y"], predicted) > 0.45

    own = evocore.Run("runs/own")
    assert own.champion.network.formulas
    assert own.summary["champion_fitness"] > own.metrics[0]["best_fitness"]


def memory(variables, outputs):
    expected = np.tanh(2) * -np.expm1(-np.arange(1, 6) / 10)
    np.testing.assert_allclose(variables[0]["rise"], expected, 1e-5)


def plugin_tutorial(variables, outputs):
    run = evocore.Run("runs/swarm")
    assert run.summary["versions"]["evocore_swarm"] == "1.0.0"
    assert run.metrics[0]["best_fitness"] < -0.5 < -0.3 < run.summary["champion_fitness"]
    assert results("runs/puck/0") == results("runs/swarm")
    assert len({results(f"runs/puck/{job}")["metrics.csv"] for job in range(3)}) == 3
    assert int(re.search(r"(\d+) passed", outputs[-1])[1]) >= 24


CLAIMS = {"neat-python.md": neat_python, "memory.md": memory, "plugin-tutorial.md": plugin_tutorial}
