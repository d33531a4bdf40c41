import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evocore_neat.ranking import largest_remainder, leaders, pareto_order, tied_ranks
from evocore_neat.selection import Pool
from support import evolve, external, population_of

SMALL = st.integers(0, 5).map(float)


def drive(evolution, generations, fitness=None):
    rng, rows = np.random.default_rng(0), []
    for _ in range(generations):
        count = len(evolution.ask())
        rows.append(
            evolution.tell(rng.random(count) if fitness is None else np.full(count, fitness))
        )
    return rows


@given(st.lists(SMALL, min_size=1))
def test_ranks_agree_with_scipy(scores):
    assert tied_ranks(np.array(scores)).tolist() == stats.rankdata(-np.array(scores)).tolist()


def test_leaders_come_group_after_group_in_the_given_order():
    order, group = np.array([5, 2, 0, 4, 1, 3]), np.array([2, 0, 2, 0, 1, 2])
    assert leaders(order, group, np.array([2, 0, 2])).tolist() == [1, 3, 5, 2]


def test_largest_remainder():
    assert largest_remainder(np.array([47.0, 0.0, 16.0, 37.0]), 10).tolist() == [5, 0, 1, 4]


@given(st.lists(st.tuples(SMALL, SMALL), min_size=1, max_size=30))
def test_pareto_order_follows_the_fronts(points):
    points, front = np.array(points), np.zeros(len(points), int)
    dominates = (points[:, None] >= points).all(2) & (points[:, None] > points).any(2)
    for _ in points:
        front = (dominates * (front[:, None] + 1)).max(0)
    assert (np.diff(front[pareto_order(*points.T.copy())]) >= 0).all()


def test_a_front_is_ordered_by_crowding_and_failures_go_last():
    score = np.array([10.0, 9.0, 8.0, 1.0, 0.0, -np.inf])
    simplicity = np.array([0.0, 1.0, 2.0, 8.0, 10.0, 99.0])
    assert pareto_order(score, simplicity).tolist() == [0, 4, 3, 2, 1, 5]


@pytest.mark.parametrize("algo", ["neat", "neat_hd", "neat_classic"])
def test_everyone_their_own_species_keeps_the_population_size(algo):
    evolution = external(f"algo={algo} population=250 selection.threshold=0")
    rows = drive(evolution, 4)
    assert [row["species"] for row in rows] == [250] * 4
    assert [row["evaluations"] for row in rows] == [250, 500, 750, 1000]


@pytest.mark.parametrize("algo", ["neat", "neat_hd", "neat_classic", "neat_novelty"])
def test_a_population_of_one_works(algo):
    assert evolve(f"algo={algo} env=xor population=1 generations=5")[0].progress.evaluations == 5


def test_an_individual_joins_the_first_species_that_is_near_enough():
    evolution = external("population=100 selection.threshold=0.6")
    drive(evolution, 10)
    genome, species = evolution.experiment.genome, evolution.experiment.selection.species
    population, count = evolution.population, len(species.ids)
    rows, founders = np.indices((100, count)).reshape(2, -1)
    near = genome.distance(population.genomes, rows, species.representatives, founders) < 0.6
    assert count > 5
    assert (species.ids[near.reshape(100, count).argmax(1)] == population.columns["species"]).all()


def test_shares_culling_and_elites():
    evolution = external("population=100 selection.threshold=0.85 selection.ranking=fitness")
    drive(evolution, 1)
    population = evolution.population
    species, ranks = population.columns["species"], stats.rankdata(-population.score)
    merit = np.array([np.mean(1 / ranks[species == s]) for s in np.unique(species)])
    plan = evolution.experiment.selection.plan(population, np.random.default_rng(0))
    shares = np.bincount(species[np.r_[plan.keep, plan.parents[:, 0]]], minlength=len(merit))
    assert np.abs(shares - 100 * merit / merit.sum()).max() < 1
    assert (species[plan.parents[:, 0]] == species[plan.parents[:, 1]]).all()
    for s in np.unique(species):
        members = np.flatnonzero(species == s)[np.argsort(ranks[species == s])]
        breeders = members[: len(members) - len(members) // 10]
        assert set(plan.parents[species[plan.parents] == s]) <= set(breeders)
        elites = breeders[: min(len(breeders) // 10, shares[s])]
        assert plan.keep[species[plan.keep] == s].tolist() == elites.tolist()
    assert len(plan.keep)


def test_a_stagnant_species_dies_even_the_champions_and_the_run_goes_on():
    evolution = external(
        "population=60 selection.threshold=0.8 selection.stagnation=3 env.noisy=false"
    )
    drive(evolution, 1)
    selection, champion = evolution.experiment.selection, evolution.champion()
    best = evolution.population.columns["species"][evolution.population.fitness.argmax()]
    selection.species.idle[selection.species.ids == best] = 4
    rows = drive(evolution, 20, fitness=0.0)  # soon every species is stagnant
    assert selection.tables()["species"]["lifetime"][best] == 1
    assert rows[-1]["evaluations"] == 21 * 60
    assert evolution.champion().network.links() == champion.network.links()


def test_stagnation_is_off_under_novelty():
    arguments = "algo=neat archive=novelty env=maze_hard generations=12 selection.stagnation="
    assert evolve(arguments + "0")[1] == evolve(arguments + "64")[1]


def test_the_records_add_up():
    evolution, rows = evolve("algo=neat_hd env=xor generations=40 selection.threshold=0.7")
    change = np.cumsum([row["species_formed"] - row["species_extinct"] for row in rows])
    assert change.tolist() == [row["species"] for row in rows]
    table = evolution.experiment.selection.tables()["species"]
    assert table["lifetime"].sum() == sum(row["species"] for row in rows)
    assert table["extinct"].sum() == sum(row["species_extinct"] for row in rows) > 0


def test_hybrids_are_children_of_distant_parents():
    evolution = external("algo=neat_hd selection.threshold=0.7")
    drive(evolution, 5)
    before = evolution.population
    evolution.ask()
    row_of = {identity: row for row, identity in enumerate(before.ids)}
    first, second = np.array(
        [[row_of[a], row_of[b]] for a, b in evolution.candidates.parents if b >= 0]
    ).T.copy()
    distance = evolution.experiment.genome.distance(before.genomes, first, before.genomes, second)
    row, species = drive(evolution, 1)[0], before.columns["species"]
    assert row["hybrids"] == (distance >= 0.7).sum() > 0
    assert row["interspecies"] == (species[first] != species[second]).sum() > 0


def test_a_target_number_of_species_and_none():
    rows = evolve("env=xor generations=120 selection.target_species=20")[1]
    assert 15 < np.mean([row["species"] for row in rows[60:]]) < 25
    assert {row["species"] for row in drive(external("selection.speciation=false"), 20)} == {1}


@pytest.mark.parametrize(
    ("a", "b", "by"),
    [(0.2, 1.3, "genetic"), (8.0, 0.7, "genetic"), (10.0, 0.0, "genetic"), (3.0, 1.0, "behaviour")],
)
def test_hybrid_mates_follow_the_papers_distribution(a, b, by):
    parts = external(
        f"algo=neat_hd env.behaviours=2 selection.a={a} selection.b={b} "
        f"selection.mate_distance={by}"
    ).experiment
    rng, others = np.random.default_rng(0), np.arange(1, 8)
    population = population_of(
        parts.genome.create(9, rng), behaviour=rng.normal(size=(9, 2)) * (1, 50)
    )
    pool = Pool(np.arange(8), np.array([0, 4]), np.array([4, 4]))  # row 8 is culled
    first = np.zeros(4000, np.int64)
    counts = np.bincount(parts.selection.mates(population, pool, first, first, rng), minlength=9)
    if by == "genetic":
        distance = parts.genome.distance(population.genomes, first[:7], population.genomes, others)
    else:
        standard = stats.zscore(population.behaviour)
        distance = np.linalg.norm(standard[others] - standard[0], axis=1) / np.sqrt(2)
    weight = 1 - 1 / (1 + np.exp(-a * (distance - b)))
    assert counts[0] == counts[8] == 0
    assert stats.chisquare(counts[others], 4000 * weight / weight.sum()).pvalue > 0.001
