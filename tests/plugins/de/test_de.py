import numpy as np
import pytest
from scipy import stats

from evocore_de import Differential, OneToOne
from support import Reference, evolve, external, population_of


def agents(count=8):
    rng = np.random.default_rng(0)
    return population_of(rng.normal(size=(count, 10)), fitness=rng.random(count)), rng


def donors(count, arity, rng):
    return np.array(
        [
            [row, *rng.permutation(np.delete(np.arange(count), row))[: arity - 1]]
            for row in range(count)
        ]
    )


@pytest.mark.parametrize("strategy", ["rand/1", "best/1", "current-to-best/1"])
def test_mutants_follow_the_strategy(strategy):
    (population, rng), variation = agents(), Differential(strategy=strategy, f=0.7, cr=1)
    parents = donors(8, variation.arity, rng)
    x, best = population.genomes[parents.T], population.genomes[population.score.argmax()]
    base = {"rand/1": x[1], "best/1": best, "current-to-best/1": x[0] + 0.7 * (best - x[0])}
    trials = variation.breed(population, parents, rng).genomes
    np.testing.assert_allclose(trials, base[strategy] + 0.7 * (x[-2] - x[-1]))


@pytest.mark.parametrize("cr", [0.0, 0.5])
def test_one_coordinate_is_forced_and_the_rest_cross_at_cr(cr):
    population, rng = agents(500)
    trials = Differential(cr=cr).breed(population, donors(500, 4, rng), rng).genomes
    changed = trials != population.genomes
    assert changed.sum(1).min() == 1
    assert changed.sum(1).mean() == pytest.approx(1 + 9 * cr, abs=0.4 * cr)
    assert changed.any(0).all()


def test_a_trial_beyond_the_bound_is_scaled_back():
    population, rng = agents()
    parents = donors(8, 4, rng)
    free, bounded = (
        Differential(bound=b).breed(population, parents, np.random.default_rng(1)).genomes
        for b in (None, 2.0)
    )
    largest = np.abs(free).max(1, keepdims=True)
    assert largest.min() < 2 < largest.max()
    np.testing.assert_allclose(bounded, free * np.minimum(2 / largest, 1))


def test_donors_are_distinct_and_uniform():
    selection, (population, rng) = external("algo=de").experiment.selection, agents(6)
    parents = np.array([selection.plan(population, rng).parents for _ in range(2000)])
    assert (parents[:, :, 0] == np.arange(6)).all()
    assert (np.diff(np.sort(parents), axis=2) > 0).all()
    counts = np.unique(parents.reshape(-1, 4), axis=0, return_counts=True)[1]
    assert len(counts) == 6 * 5 * 4 * 3
    assert stats.chisquare(counts).pvalue > 0.001


def test_only_a_higher_score_replaces_its_agent():
    kept, trials = population_of(fitness=[1, 1, 1]), population_of(fitness=[0, 1, 2], first_id=3)
    assert OneToOne().survivors(kept, trials, None).ids.tolist() == [0, 1, 5]


def test_agents_are_evaluated_again_when_the_goal_moves():
    evolution, rows = evolve(
        "algo=de env=maze_normal generations=21 "
        "schedule=steps schedule.at=[20] schedule.values=[[20,140]]"
    )
    assert [row["evaluations"] for row in rows[-2:]] == [20 * 28, 22 * 28]
    population = evolution.population
    distance = np.linalg.norm(population.behaviour - (20, 140), axis=1) / np.hypot(260, 160)
    np.testing.assert_allclose(population.fitness, -distance, atol=1e-6)
    assert evolution.champion().info["fitness"] == rows[-1]["best_fitness"]


def test_de_learns_the_swing_up():
    rows = evolve("algo=de env=cartpole generations=300")[1]
    assert rows[-1]["mean_fitness"] > rows[0]["mean_fitness"] + 150


@pytest.mark.parametrize(
    ("arguments", "weights"),
    [
        ("", 28),
        ("genome.recurrent=false", 24),
        ("genome.bias=true genome.hidden=[3,4]", 50 + 9 + 25),
    ],
)
def test_the_fixed_genome_has_the_expected_weights(arguments, weights):
    assert evolve(f"algo=de env=maze_hard generations=1 {arguments}")[
        0
    ].population.genomes.shape == (28, weights)


def test_the_fixed_genome_is_an_elman_network():
    genome, rng = external("algo=de").experiment.genome, np.random.default_rng(0)
    weights = genome.create(1, rng)
    into, out, back = np.split(weights[0], [6, 10])
    network, hidden = Reference(genome.express(weights)), np.zeros(2)
    for x in rng.normal(size=(4, 3)):
        hidden = np.tanh(into.reshape(2, 3) @ x + back.reshape(2, 2) @ hidden)
        np.testing.assert_allclose(network(x), np.tanh(out.reshape(2, 2) @ hidden), atol=1e-6)
