import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import evocore
from evocore import Dense, Matrix, Runner, Shape
from evocore.spaces import Box
from support import ONE_CORE, Reference
from support_runs import results

INPUTS, BIAS = Shape.INPUTS, Shape.BIAS
SHAPES = [
    Shape(3, ((2, "identity"),), (Matrix(INPUTS, 0),)),
    Shape(
        32,
        ((230, "relu"), (32, "sin"), (33, "sigmoid")),
        (Matrix(INPUTS, 0), Matrix(0, 1), Matrix(1, 2), Matrix(BIAS, 0), Matrix(BIAS, 2)),
    ),
    Shape(
        5,
        ((40, "tanh"), (1, "tanh")),
        (
            Matrix(INPUTS, 0),
            Matrix(0, 1),
            Matrix(0, 0, True),
            Matrix(1, 0, True),
            Matrix(INPUTS, 1),
        ),
    ),
    Shape(
        4,
        ((7, "sigmoid"), (70, "tanh"), (3, "tanh")),
        (Matrix(INPUTS, 0), Matrix(0, 0, True), Matrix(0, 1), Matrix(1, 2), Matrix(0, 2)),
    ),
]


def some(shape, count):
    weights = np.random.default_rng(0).uniform(-0.3, 0.3, (count, shape.weights))
    return Dense.of(shape).with_weights(weights.astype(np.float32))


def runner(networks, members):
    return Runner(networks, np.array(members), Box((networks.outputs,)).scaling())


@pytest.mark.parametrize("shape", SHAPES)
def test_it_matches_float64_and_gives_the_same_bits_in_any_lane(shape):
    networks, members = some(shape, 3), [0, 0, 0, 1, 2, 2, 1] * 5
    together, alone = runner(networks, members), [runner(networks, [row]) for row in members]
    references = [Reference(networks.as_networks(), row) for row in members[:4]]
    for inputs in np.random.default_rng(1).normal(size=(3, len(members), shape.inputs)):
        outputs = together(inputs)
        expected = [reference(x) for reference, x in zip(references, inputs, strict=False)]
        np.testing.assert_allclose(outputs[:4], expected, atol=2e-5)
        assert (outputs == [one(x[None])[0] for one, x in zip(alone, inputs, strict=True)]).all()


def test_a_lane_that_overflows_fails_alone():
    inputs = np.ones((3, 5))
    inputs[1, 2] = np.inf
    outputs = runner(some(SHAPES[2], 1), [0, 0, 0])(inputs)
    assert np.isnan(outputs[:, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize("hidden", ["[40,40]", "[200,200]"])
def test_a_compiled_task_gives_what_its_episodes_give_one_by_one(hidden):
    arguments = "algo=de", "env=cartpole", "env.max_steps=150", "env.track=0.8"
    evolution = evocore.start(*arguments, f"genome.hidden={hidden}", population=19)
    policies, keys, task = evolution.ask(), evolution.keys(0, 19, 3), evolution.experiment.env
    rows = task.play(policies.networks, keys, ONE_CORE)
    assert policies.networks.kind == "dense"
    assert len(set(rows[:, :, evocore.Result.STEPS].ravel())) > 10
    for row, episode in ((0, 0), (7, 1), (18, 2)):
        replayed = evocore.Episode(task, int(keys[row, episode]))
        list(replayed.follow(policies[row]))
        assert replayed.fitness == rows[row, episode, evocore.Result.FITNESS]


def test_a_dense_run_resumes_and_its_champion_starts_another():
    arguments = "algo=de", "genome.hidden=[40,40]", "env.max_steps=30", "population=6"
    whole, parts = (evocore.run(*arguments, generations=count) for count in (4, 2))
    assert results(evocore.resume(parts.path, generations=4).path) == results(whole.path)
    for algo in (
        arguments,
        ("algo=neat", "genome.output_activation=tanh", "genome.recurrent=true"),
    ):
        more = "genome.max_weight=9" if algo[0] == "algo=neat" else "seed=1"
        first = evocore.start(*algo, more, "env=cartpole", start_from=whole.path).ask()[0]
        assert first(np.ones(5)) == pytest.approx(whole.champion(np.ones(5)), abs=1e-4)


def test_a_million_weights_take_little_more_than_their_own_size():
    sizes = "env.inputs=100", "env.outputs=8", "genome.hidden=[940,940]", "genome.recurrent=false"
    evocore.start("algo=de", *sizes, population=4).ask()[0](np.zeros(100))
    tracemalloc.start()
    evolution = evocore.start("algo=de", *sizes, population=4)
    policy = evolution.ask()[0]
    policy(np.zeros(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    policy.save("champion.json")
    genomes = evolution.candidates.genomes
    assert genomes.shape[1] > 980_000
    assert peak < 2.2 * genomes.nbytes
    assert Path("champion.json").stat().st_size < 5.4 * genomes.shape[1]
    assert (evocore.load_policy("champion.json")(np.ones(100)) == policy(np.ones(100))).all()


@pytest.mark.parametrize(
    "change",
    [
        {"matrices": [[-2, 0, False], [1, 1, False]]},
        {"matrices": [[-2, 0, False], [0, 7, False]]},
        {"layers": [[0, "tanh"], [1, "tanh"]]},
        {"layers": [[10**9, "tanh"], [1, "tanh"]]},
        {"inputs": 6},
    ],
)
def test_a_damaged_dense_champion_is_refused(change):
    stored = json.loads(evocore.Policy(some(SHAPES[2], 1), Box((5,)), Box((1,))).to_json())
    stored["shape"] |= change
    Path("c.json").write_text(json.dumps(stored))
    with pytest.raises(evocore.UsageError, match="not a valid champion"):
        evocore.load_policy("c.json")
