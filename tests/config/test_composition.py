import itertools

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import evocore
from evocore.config.overrides import Overrides, as_arguments, combinations
from evocore.config.request import Request
from support_runs import DATA, LANDER_PHYSICS, write


def config(*overrides, **keywords):
    return Request.parse(overrides, **keywords).experiment().config


def test_the_order_of_overrides_never_matters():
    overrides = ["algo=de_decay", "archive=ran", "archive.k=3"]
    first, *others = (config(*order) for order in itertools.permutations(overrides))
    assert (first["archive"]["name"], first["archive"]["k"]) == ("ran", 3)
    assert all(other == first for other in others)


def test_a_dictionary_and_its_entry_combine_in_either_order():
    task = ["env=gym", "env.id=Pendulum-v1"]
    both = ["env.kwargs={g:1.0}", "env.kwargs.g=2.0"]
    for order in (both, both[::-1]):
        assert config(*task, *order)["env"]["kwargs"] == {"g": 2.0}


def test_the_order_of_a_sweep_never_matters():
    one, other = (
        Overrides(order).choices for order in (["seed=0,1", "x=1,2"], ["x=1,2", "seed=0,1"])
    )
    assert combinations(one) == combinations(other)
    assert [(job["x"], job["seed"]) for job in combinations(one)] == [
        (1, 0),
        (1, 1),
        (2, 0),
        (2, 1),
    ]


@pytest.mark.parametrize(
    ("overrides", "budgets"),
    [
        (["env=cartpole_dynamic"], (300, None)),
        (["env=cartpole_dynamic", "evaluations=500"], (None, 500)),
        (["env=xor", "generations=7"], (7, None)),
        (["env=xor", "generations=7", "evaluations=1e3"], (7, 1000)),
    ],
)
def test_a_users_budget_replaces_the_presets(overrides, budgets):
    found = config(*overrides)
    assert (found["generations"], found["evaluations"]) == budgets


def test_a_users_value_beats_a_named_option():
    assert config("algo=neat_classic")["population"] == 150
    assert config("algo=neat_classic", population=20)["population"] == 20


def test_an_edited_preset_is_read_again():
    hook = "@evocore.hookimpl\ndef evocore_config_dirs(): return ['conf']"
    write("mine.py", f"import evocore\n{hook}")
    for episodes in (3, 4):
        write("conf/env/mine.yaml", f"# @package _global_\ndefaults: [xor]\nepisodes: {episodes}")
        assert config("plugins=[mine.py]", "env=mine")["episodes"] == episodes


def test_interpolation_follows_other_settings():
    assert config("seed=7", "env.max_steps=${seed}")["env"]["max_steps"] == 7


@pytest.mark.parametrize("kind", ["algo", "env"])
def test_every_preset_composes_to_what_its_config_file_gives_back(kind):
    needs = {"gym": ["env.id=CartPole-v1"], "simulation": [f"env.file={DATA / 'drift.py'}"]}
    needs |= {"lander": [LANDER_PHYSICS], "lander_dynamic": [LANDER_PHYSICS]}
    for name in evocore.Registry().files[kind]:
        made = config(f"{kind}={name}", *needs.get(name, []))
        stored = yaml.safe_load(yaml.safe_dump(made))
        again = {"env.file": stored["env"]["file"]} if name == "simulation" else {}
        assert Request(again).reopen(stored, same_run=True).config == made


TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["C"], exclude_characters="$"))


@settings(max_examples=60)
@given(st.recursive(st.none() | st.booleans() | st.integers() | TEXT.map("{}.py".format), st.lists))
def test_a_printed_argument_reads_back_as_its_value(value):
    assert Overrides(as_arguments({"key": value})).single() == {"key": value}
