import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import evocore
from evocore.cli import progress
from support_runs import MOVING_GOAL, SMALL, results


@pytest.mark.parametrize("command", ["list", "--help"])
def test_looking_around_imports_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evocore", command],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "neat_hd" in done.stdout
    assert "evocore.cli.main" in imported
    assert not imported & {"numba", "scipy", "matplotlib", "gymnasium", "pandas", "Box2D"}


def test_list_shows_every_component_and_no_broken_plugin(cli):
    out, registry = cli("list").out, evocore.Registry()
    for role in ("env", "genome", "variation", "selection", "archive", "schedule"):
        for name, (offer,) in registry.offers[role].items():
            assert f"\n  {name} " in out
            assert f"[{offer.plugin}]" in out
    assert not registry.broken


def test_list_narrows_to_a_name_with_its_settings(cli):
    out = cli("list archive=decay").out
    assert "archive.delta=" in out
    assert "(0 to 1; changeable)" in out
    assert "selection=" not in out


@pytest.mark.parametrize("line", ["", "help", "-h", "algo=neat --help"])
def test_help_names_presets_settings_and_commands(cli, line):
    out = cli(line).out
    assert all(word in out for word in ("cartpole_dynamic", "stop_when_solved", "resume", "--cfg"))


@pytest.mark.parametrize("flag", ["--cfg", "--cfg job"])
def test_cfg_prints_the_configuration_and_runs_nothing(cli, flag):
    config = yaml.safe_load(cli(f"algo=de variation.f=0.25 {flag}").out)
    assert config["variation"]["f"] == 0.25
    assert not list(Path().iterdir())


def test_config_repeats_a_run_and_takes_changes(cli):
    cli("algo=neat_hd generations=5 seed=4 out=a", *SMALL, *MOVING_GOAL)
    cli("--config a/config.yaml out=b")
    cli("--config=a/config.yaml out=c seed=5")
    assert results("a") == results("b") != results("c")


def test_a_piped_run_prints_plain_lines_and_what_to_type_next(cli):
    out = cli("generations=30 'out=my run'", *SMALL, *MOVING_GOAL).out
    lines = [line for line in out.splitlines() if line.startswith("generation ")]
    assert 10 <= len(lines) <= 12
    assert all(word in lines[5] for word in ("best", "species", "goal", "left"))
    assert "\x1b" not in out
    assert "python -m evocore evaluate 'my run'" in out


def test_a_terminal_gets_a_live_bar(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    out = cli("generations=3", *SMALL).out
    assert "━" in out
    assert out.rindex("\x1b[?25h") > out.rindex("\x1b[?25l")  # the cursor is back


def test_the_time_left_ignores_compilation(monkeypatch, capsys):
    now = 0.0
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now}))
    display = progress.Display()
    for generation in range(1, 11):
        now += 20.0 if generation <= 2 else 1.0
        if display.due(generation / 100):
            display.update(generation / 100, "")
    assert capsys.readouterr().out.split() == ["1:30", "left"]
