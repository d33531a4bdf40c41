"""The example package, installed as a user would install it."""

import ast
import importlib
import os
import re
import subprocess
import sys

import pytest

import evocore
from evocore import hookspecs
from support_runs import EXAMPLES, ROOT, results


def test_the_installed_example_works_from_the_command_line_and_in_a_sweep(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
    python("pip", "install", *offline, "--target", "site", EXAMPLES)
    assert (tmp_path / "site" / "evocore_swarm" / "py.typed").is_file()

    python("evocore", "algo=pso", "env=puck", "out=a")
    run = evocore.Run("a")
    assert run.summary["versions"]["evocore_swarm"] == "1.0.0"
    assert run.metrics[0]["best_fitness"] < -0.5 < -0.3 < run.summary["champion_fitness"]

    sweep = ("-m", "archive=none,decay,ran", "out=s", "hydra.launcher.n_jobs=1")
    python("evocore", "algo=pso", "env=puck", *sweep)
    assert results("s/0") == results("a")
    assert len({results(f"s/{job}")["metrics.csv"] for job in range(3)}) == 3

    report = python("pytest", EXAMPLES / "test_swarm.py", "-q", "-p", "no:cacheprovider")
    assert int(re.search(r"(\d+) passed", report)[1]) >= 24


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.py")), ids=lambda path: path.name)
def test_the_examples_use_only_public_names(path):
    public = {
        name: {*importlib.import_module(name).__all__}
        for name in ("evocore", "evocore.compiled", "evocore.testing")
    }
    public["evocore"].add("testing")
    public["evocore.spaces"] = {name for name in vars(evocore.spaces) if name[0].isupper()}
    used = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            used += [(node.module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("evocore.") for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.append((node.value.id, node.attr))
    ours = [(module, name) for module, name in used if re.match(r"evocore(?!_swarm)", module)]
    assert ours
    assert all(name in public.get(module, ()) for module, name in ours), ours


def test_the_tutorial_shows_the_examples_own_code():
    sources = "".join(
        path.read_text("utf-8")
        for path in EXAMPLES.rglob("*")
        if path.suffix in (".py", ".toml", ".yaml")
    )
    tutorial = (ROOT / "docs" / "plugin-tutorial.md").read_text("utf-8")
    blocks = re.findall(r"```(?:python|toml|yaml)\n(.*?)```", tutorial, re.DOTALL)
    assert len(blocks) > 5
    assert [block for block in blocks if block not in sources] == []


def test_the_reference_covers_every_hook_method_and_kernel_name():
    reference = (ROOT / "docs" / "plugin-reference.md").read_text("utf-8")
    protocols = [*evocore.registry.BASES.values(), evocore.Component]
    names = [name for name in vars(hookspecs) if name.startswith("evocore_")]
    names += [name for kind in protocols for name in vars(kind) if not name.startswith("_")]
    names += evocore.compiled.__all__
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []
