import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import evocore
from evocore.spaces import Box, Discrete, MultiDiscrete
from evocore_hyperneat import Layer
from support import Reference, evolve, external
from support_manual import programs

LINE_OF_3, LINE_OF_2 = [(-2 / 3, 0), (0, 0), (2 / 3, 0)], [(-0.5, 0), (0.5, 0)]
GRID = list(itertools.product((-0.5, 0.5), repeat=2))
POINTS = [(0, 1), (0.3, -1), (2, 0.5)]


def grown(arguments):
    """Networks with 3 inputs and 2 outputs, whose CPPNs have hidden nodes."""
    evolution = external(f"algo=hyperneat population=8 variation.add_node=1 {arguments}")
    for _ in range(3):
        evolution.tell(np.arange(len(evolution.ask())))
    return evolution.ask().networks


@pytest.mark.parametrize("link_expression", [False, True])
@pytest.mark.parametrize(
    ("arguments", "inputs"),
    [("", LINE_OF_3), ("genome.input_points=[[0,1],[0.3,-1],[2,0.5]]", POINTS)],
)
def test_each_weight_is_the_cppns_answer_for_its_two_ends(arguments, inputs, link_expression):
    networks = grown(f"genome.layers=[[2,2]] genome.link_expression={link_expression} {arguments}")
    x = np.array([0.3, -0.2, 0.1])

    def weight(row, source, target, output, exists=None):
        answer = Reference(networks.cppns, row)([*source, *target, *np.subtract(source, target)])
        value = answer[output]
        if exists is not None and link_expression:
            return 3 * value * (answer[exists] > 0)
        return 3 * np.sign(value) * max(abs(value) - 0.2, 0) / 0.8

    def layer(row, index, sources, targets, values):
        weights = [[weight(row, s, t, index, 4 + index) for s in sources] for t in targets]
        return weights @ values + [weight(row, (0, 0), t, 2 + index) for t in targets]

    assert networks.cppns.arrays.hidden.max() > 0
    assert 0 < np.mean(networks.dense.arrays.weight == 0) < 1
    for row, found in enumerate(networks.outputs_for(x[None])[:, 0]):
        expected = layer(row, 1, GRID, LINE_OF_2, np.tanh(layer(row, 0, inputs, GRID, x)))
        np.testing.assert_allclose(found, expected, atol=1e-4)
        graph = networks.take([row]).as_networks()
        np.testing.assert_allclose(Reference(graph)(x), expected, atol=1e-4)
        assert all(link.weight for link in graph.links())


def test_a_space_gives_its_grid():
    board = MultiDiscrete((3, 3), (Discrete(2),) * 9)
    spaces = Box((4, 1, 5)), Box(()), Discrete(7), board
    assert [Layer.of(space).grid for space in spaces] == [(4, 5), (1,), (7,), (3, 3, 2)]


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    out = tmp_path_factory.mktemp("boxes") / "run"
    settings = {"population": 100, "seed": 1001, "stop_when_solved": True}
    return evocore.run("algo=hyperneat", "env=boxes", **settings, workers=1, out=out)


def test_it_finds_the_box_and_its_cppn_does_so_on_a_finer_grid(solved, cli):
    assert solved.summary["champion_fitness"] > -1
    assert (solved.path / "champion.json").stat().st_size < 5000
    assert (
        next(evocore.evaluate(solved, workers=1))["fitness"] == solved.summary["champion_fitness"]
    )
    fine = next(evocore.evaluate(solved, "env.size=33", workers=1))["fitness"]
    assert fine > -3
    arguments = "algo=hyperneat env=boxes env.size=33 population=2 generations=1"
    assert evolve(arguments, start_from=str(solved.path))[0].population.fitness.max() >= fine
    cli(f"replay {solved.path} env.size=33")


def test_a_finer_grid_keeps_the_sums_alike():
    coarse = grown("genome.threshold=0").for_spaces(Box((40,)), Box((2,)))
    fine = coarse.for_spaces(Box((400,)), Box((2,)))
    sums = [one.outputs_for(np.ones((1, one.inputs))) for one in (coarse, fine)]
    np.testing.assert_allclose(*sums, atol=0.02)
    assert coarse.for_spaces(Box((5, 5)), Box((2,))) is None
    assert grown("genome.input_points=[[0],[1],[2]]").for_spaces(Box((4,)), Box((2,))) is None
    with pytest.raises(evocore.UsageError, match="too large"):
        coarse.for_spaces(Box((90_000,)), Box((900,)))


def test_start_from_names_the_settings_that_it_needs():
    settings = "genome.layers=[[2,3]] genome.link_expression=true"
    network = grown(settings).take([0])
    evocore.Policy(network, Box((3,)), Box((2,))).save("cppn.json")
    with pytest.raises(evocore.UsageError, match="needs") as refusal:
        external("algo=hyperneat start_from=cppn.json")
    needs = str(refusal.value).partition("needs ")[2]
    assert sorted(needs.split()) == settings.split()
    first = external(f"algo=hyperneat start_from=cppn.json {needs}").ask().networks.take([0])
    np.testing.assert_allclose(first.dense.arrays.weight, network.dense.arrays.weight, atol=1e-5)
    external().ask()[0].save("graph.json")
    with pytest.raises(evocore.UsageError, match="no CPPN"):
        external("algo=hyperneat start_from=graph.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("genome.input_points=[[0],[1]]", "give 3 points, not 2"),
        ("genome.output_points=[[0],[1,2]]", "differ in length"),
        ("genome.layers=[[]]", "1 to 4 coordinates"),
        ("genome.layer_points=[[]]", "1 to 4 coordinates"),
        ("genome.layers=[2] genome.layer_points=[[[0]]]", "not both"),
        ("genome.layers=[[2000,2000]]", "2,000 hidden nodes"),
        ("genome.layers=[1000,1000] population=1000", "GiB"),
        ("genome.recurrent=true", "no memory"),
    ],
)
def test_a_substrate_that_cannot_be_is_refused(arguments, message):
    with pytest.raises(evocore.UsageError, match=message):
        external(f"algo=hyperneat {arguments}")


@pytest.mark.parametrize(
    "damage",
    [
        {"layers": []},
        {"layers": [{"grid": [4]}, {"grid": [2]}]},
        {"threshold": 1},
        {"biases": False},
    ],
    ids=str,
)
def test_a_damaged_champion_is_refused(damage):
    data = json.loads(evocore.Policy(grown("").take([0]), Box((3,)), Box((2,))).to_json())
    data["substrate"] |= damage
    Path("champion.json").write_text(json.dumps(data))
    with pytest.raises(evocore.UsageError, match="not a valid champion"):
        evocore.load_policy("champion.json")


def test_the_manuals_program_finds_the_box(solved):
    (program,) = programs("hyperneat.md")
    names = {}
    exec(program.replace("runs/boxes", str(solved.path)), names)
    assert np.hypot(names["row"] - 20, names["column"] - 8) < 3


def test_the_survivors_of_a_run_that_began_on_a_coarser_grid_are_as_they_were_judged():
    def task(inputs):
        def fitness(policy):
            return policy(np.ones(inputs))[0]

        return evocore.Function(function=fitness, inputs=inputs, outputs=1, noisy=False)

    small = {"algo": "hyperneat", "population": 6, "generations": 2, "workers": 1}
    coarse = evocore.run(env=task(4), **small)
    fine = evocore.run(env=task(40), start_from=str(coarse.path), **small)
    shutil.rmtree(coarse.path)
    for elite in fine.elites().itertuples():
        assert fine.policy(elite.id)(np.ones(40))[0] == elite.fitness
    assert fine.elites()["fitness"].any()
