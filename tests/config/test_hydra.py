"""Hydra as its users know it."""

import concurrent.futures as futures
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

import evocore
from evocore.sweeps.tuning import Trial
from support_runs import ROOT, SMALL, results, write

QUICK = (*SMALL, "generations=2")
TUNE = "-m hydra/sweeper=optuna algo=de hydra.sweeper.n_trials=4 out=t"


def shown(cli, line):
    return yaml.safe_load(cli(line).out)


def test_a_sweeper_maximises_the_champions_fitness_and_prints_how_to_repeat_the_best(cli):
    out = cli(f"{TUNE} 'variation.f=interval(0.1,1)' 'genome.hidden=[3,2]'", *QUICK).out
    trials = evocore.Sweep("t")
    best = max(trials, key=lambda run: run.summary["champion_fitness"])
    found = yaml.safe_load(Path("t/optimization_results.yaml").read_text())
    assert found["best_value"] == best.summary["champion_fitness"]
    assert len({run.config["variation"]["f"] for run in trials}) == len(trials) == 4
    cli("out=again", *shlex.split(re.search(r"-m evocore (.*variation\.f=.*)", out)[1]))
    assert results("again") == results(best.path)
    assert "4 of 4" in cli("resume t generations=3").out


def test_a_search_space_in_a_file_from_python_repeats_and_can_minimise(cli):
    write(
        "mine/tune.yaml",
        """
        defaults:
          - config
          - override algo: de
          - override hydra/sweeper: optuna
          - override hydra/launcher: basic
          - _self_
        hydra:
          sweeper:
            n_trials: 3
            direction: minimize
            params:
              variation.cr: choice(0.1, 0.5, 0.9)
              population: range(4, 9)
        """,
    )
    lines = [
        cli(f"-m -cd mine -cn tune env.max_steps=20 generations=2 out={out}").out for out in "ab"
    ]
    worst = min(evocore.Sweep("a"), key=lambda run: run.summary["champion_fitness"])
    assert f"is {worst.path}," in lines[0]
    assert [run.config for run in evocore.Sweep("a")] == [run.config for run in evocore.Sweep("b")]
    trials = evocore.sweep(
        *("hydra/sweeper=optuna", "hydra/launcher=basic", "hydra.sweeper.n_trials=2", *QUICK),
        algo=["de", "neat"],
    )
    assert all(run.finished for run in trials)


def test_a_trial_that_fails_ends_the_search_unless_failures_are_allowed(cli, monkeypatch):
    class OneProcess(futures.ThreadPoolExecutor):
        def submit(self, pickled, arguments, timeout):
            return super().submit(pickled.open(), *arguments)

        close = futures.ThreadPoolExecutor.shutdown

    def run(trial, overrides, folder, run=Trial.run):
        if folder.name == "1":
            raise futures.BrokenExecutor
        return run(trial, overrides, folder)

    monkeypatch.setattr("evocore.sweeps.local_trials.Processes", lambda _: OneProcess(1))
    monkeypatch.setattr(Trial, "run", run)
    search = f"{TUNE} 'variation.f=interval(0.1,1)'"
    assert re.search(r"trial .*variation.f=.* Its process died", cli(search, *QUICK, status=1).err)
    cli(search.replace("out=t", "out=u"), "hydra.sweeper.max_failure_rate=0.5", *QUICK)
    assert [trial.path.name for trial in evocore.Sweep("u")] == ["0", "2", "3"]


def test_a_setting_of_hydras_leaves_a_simulation_its_own_length(cli):
    write(
        "still.py",
        """
        import evocore

        reset = lambda state, settings, rng: (0.0,)
        step = lambda state, action, settings, rng: ((0.0,), 1.0, False)
        task = evocore.Simulation(reset, step, action=evocore.spaces.Box.unit(1), max_steps=7)
        """,
    )
    line = "env=simulation env.file=still.py env.numpy=true hydra.launcher.n_jobs=1 --cfg"
    assert shown(cli, line)["env"]["max_steps"] == 7


def test_glob_sweeps_over_the_matching_options(cli):
    cli("-m 'algo=glob(de_*,exclude=*ran)' out=s", *QUICK)
    found = [run.config["presets"]["algo"] for run in evocore.Sweep("s")]
    assert found == ["de_adaptive", "de_decay", "de_novelty"]


def test_a_tilde_drops_what_a_preset_chose(cli):
    config = shown(
        cli, "~schedule env=cartpole_dynamic algo=neat_classic ~selection.threshold --cfg"
    )
    assert (config["schedule"], config["selection"]["threshold"]) == ({"name": "none"}, 1.3)
    assert shown(cli, "env=cartpole_dynamic ~generations --cfg")["generations"] == 100


def test_a_config_dir_adds_options_and_a_config_name_is_the_start(cli):
    write("mine/algo/slow.yaml", "# @package _global_\ndefaults: [de, _self_]\nvariation: {f: 0.1}")
    write("mine/big.yaml", "defaults: [config, override algo: slow, _self_]\npopulation: 99")
    write("mine/bare.yaml", "population: 99")
    assert shown(cli, "--config-dir mine algo=slow --cfg")["variation"]["f"] == 0.1
    config = shown(cli, "--config-dir=mine --config-name big.yaml seed=3 --cfg job")
    assert (config["population"], config["variation"]["f"], config["seed"]) == (99, 0.1, 3)
    write("mine/experiment/long.yaml", "# @package _global_\ngenerations: 777")
    assert shown(cli, "-cd mine +experiment=long --cfg")["generations"] == 777
    assert "defaults: [config" in cli("-cd mine -cn bare", status=2).err
    cli("-cd mine -cn big out=a", *QUICK)
    cli("-m -cd mine -cn big seed=0,1 out=s", *QUICK)
    cli("resume a generations=3")
    cli("resume s generations=3")
    assert results("a") == results("s/0")


def test_cfg_resolve_package_and_info(cli):
    line = "algo=neat_hd 'selection.b=${selection.threshold}' --cfg job --resolve -p selection"
    assert shown(cli, line)["b"] == shown(cli, line)["threshold"] == 1.3
    assert shown(cli, "--cfg hydra")["hydra"]["launcher"]["n_jobs"] == -1
    assert shown(cli, "algo=de variation.f=0.7 -c all")["variation"]["f"] == 0.7
    assert "algo: neat_hd" in cli("-m seed=0,1 algo=neat_hd --info defaults-tree").out
    assert "JoblibLauncher" in cli("--info").out
    assert "--config-dir" in cli("--hydra-help").out
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("seed=3 'out=runs/${seed}'", ["runs/3"]),
        ("'hydra.run.dir=r/${presets.algo}_${now:%C}'", ["r/neat_20"]),
        ("-m seed=4,5 hydra.sweep.dir=r", ["r/0", "r/1"]),
        ("-m seed=4,5 'out=r/${seed}'", ["r/4", "r/5"]),
        ("-m seed=4,5 out=r 'hydra.sweep.subdir=${hydra.job.num}_${seed}'", ["r/0_4", "r/1_5"]),
        ("seed=4,5 hydra.mode=MULTIRUN out=r", ["r/0", "r/1"]),
    ],
)
def test_folders_are_named_as_in_hydra(cli, line, folders):
    cli(line, *QUICK)
    assert [str(run.path) for run in evocore.find_runs(["."]) if run.finished] == folders


@pytest.mark.parametrize("sweep", ["", "-m seed=0,1", "-m seed=0,1 hydra/launcher=basic"])
def test_hydras_own_settings_take_effect(cli, sweep):
    write("task.py", "import os\ndef fitness(policy): return float(os.environ['BONUS'])")
    task = "algo=de env=function env.function=task.py:fitness env.inputs=1 env.outputs=1"
    cli(f"{sweep} {task} generations=1 workers=1 out=a +hydra.job.env_set.BONUS=7")
    assert {run.summary["champion_fitness"] for run in evocore.find_runs(["a"])} == {7}


def test_a_repeated_run_takes_hydras_folder_and_may_work_in_it(cli):
    cli("out=a", *QUICK)
    cli("--config a/config.yaml hydra.run.dir=b")
    cli("--config a/config.yaml start_from=a out=c hydra.job.chdir=true")
    assert results("a") == results("b") != results("c")


@pytest.mark.skipif(
    sys.version_info >= (3, 14) and version("hydra-core").startswith("1.3"),
    reason="Hydra 1.3's own command line does not start on Python 3.14",
)
def test_evocore_and_a_users_hydra_application_leave_each_other_alone():
    script = """
        import hydra, evocore
        from hydra.core.config_store import ConfigStore
        from hydra.core.hydra_config import HydraConfig

        store = ConfigStore.instance()
        store.store("config", {"defaults": ["_self_", {"env": "cartpole"}, {"task": "mine"}]})
        store.store("cartpole", {"colour": "red"}, "env")
        store.store("mine", {"seed": 1}, "task")

        @hydra.main(config_name="config", **OPTIONS)
        def main(config):
            run = evocore.run("population=4", generations=1, seed=config.task.seed)
            again = hydra.compose("config", return_hydra_config=True)
            print("RESULT", run.config["seed"], again.env.colour, *store.list("task"))
            assert again.hydra.job.name == HydraConfig.get().job.name == "app"

        main()
    """
    options = "{'version_base': None} if hydra.__version__ < '1.4' else {}"
    write("app.py", script.replace("OPTIONS", f"({options})"))
    command = [sys.executable, "app.py", "-m", "task.seed=2,3"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.findall("RESULT (.*)", done.stdout) == ["2 red mine.yaml", "3 red mine.yaml"], done


def test_accented_text_prints_in_an_ascii_locale():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "evocore", "label=Zoë δ", "--cfg"]
    done = subprocess.run(command, capture_output=True, env=ascii_only, check=True)
    assert yaml.safe_load(done.stdout)["label"] == "Zoë δ"


def test_private_names_of_hydra_and_numba_stay_out_of_the_source():
    for folder in ("evocore", "plugins"):
        for path in (ROOT / folder).rglob("*.py"):
            text = path.read_text("utf-8")
            assert "hydra._internal" not in text
            private = re.findall(r"numba\.core(?! import event)|_numba_type_|\._cache\._", text)
            assert not private or path.name == "numba_internals.py"


def test_a_change_inside_numba_fails_loudly(monkeypatch):
    monkeypatch.delitem(sys.modules, "evocore.compiled.numba_internals", raising=False)
    monkeypatch.delattr("numba.core.cgutils.unpack_tuple")
    with pytest.raises(ImportError, match="Upgrade evocore, or install an earlier numba"):
        __import__("evocore.compiled.numba_internals")
