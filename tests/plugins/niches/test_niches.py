import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evocore_competition import LocalCompetition
from evocore_elitist import IsoLine
from support import evolve, external, population_of


def test_local_competition_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    everyone = population_of(fitness=rng.random(400), behaviour=rng.normal(size=(400, 3)))
    scores = np.concatenate(
        LocalCompetition(k=3, greed=2, leaders=4).score(*everyone.split(300), rng)
    )
    distances = cdist(everyone.behaviour, everyone.behaviour)
    assert scores.argsort()[-4:].tolist() == everyone.fitness.argsort()[-4:].tolist()
    for row, fitness in enumerate(everyone.fitness):
        if len(fitter := distances[row, everyone.fitness > fitness]) >= 4:
            assert scores[row] == pytest.approx(
                np.sort(fitter)[:3].mean() * (1 - len(fitter) / 400) ** 2
            )


def test_truncation_keeps_the_best_of_parents_and_children():
    evolution, rng, seen = (
        external("algo=explorer archive=none population=10"),
        np.random.default_rng(0),
        [],
    )
    for _ in range(5):
        seen += (fitness := rng.random(len(evolution.ask()))).tolist()
        evolution.tell(fitness)
        assert evolution.population.fitness.tolist() == sorted(seen, reverse=True)[:5]


@pytest.mark.parametrize("algo", ["explorer", "tracker"])
def test_every_generation_costs_the_same_even_when_the_goal_moves(algo):
    rows = evolve(
        f"algo={algo} env=cartpole_dynamic schedule.at=[2,4] generations=6 population=20"
    )[1]
    assert [row["evaluations"] for row in rows] == [20, 40, 60, 80, 100, 120]


def test_a_stalled_search_starts_again_with_doubled_patience_and_keeps_its_champion():
    arguments = "algo=explorer archive=none population=6 selection.patience=3 env.noisy=false"
    evolution, starts = external(arguments), []
    for generation in range(25):
        evolution.ask()
        starts += [generation] * (evolution.candidates.parents < 0).all().item()
        evolution.tell(np.full(6, float(generation == 0)))
    assert starts == [0, 4, 11, 24]
    assert evolution.champion().info["fitness"] == 1


def test_isoline_adds_sparse_noise_and_a_step_along_the_line():
    rng, pairs = np.random.default_rng(0), np.tile([0, 1], (4000, 1))
    population = population_of(np.array([[0.0] * 4, [1.0, 2.0, 0.0, -1.0]]))
    steps = IsoLine(rate=0, line=0.3).breed(population, pairs, rng).genomes
    np.testing.assert_allclose(steps, steps[:, :1] * population.genomes[1])
    assert steps[:, 0].std() == pytest.approx(0.3, rel=0.05)
    noise = IsoLine(rate=0.25, line=0, smallest=2, largest=2).breed(population, pairs, rng).genomes
    assert ((noise != 0).mean(), noise[noise != 0].std()) == pytest.approx((0.25, 2), rel=0.05)


def test_explorer_solves_generated_mazes():
    for layout in range(3):
        evolution, _ = evolve(
            f"algo=explorer env=maze_random env.layout={layout} stop_when_solved=true"
        )
        assert evolution.progress.solved_at < 30_000


def test_tracker_has_a_good_individual_wherever_the_goal_goes():
    def after_the_jump(algo):
        runs = (
            evolve(f"algo={algo} env=cartpole_dynamic generations=201 seed={seed}")
            for seed in range(6)
        )
        return np.mean([rows[t]["best_fitness"] for _, rows in runs for t in (100, 200)])

    assert after_the_jump("tracker") > after_the_jump("neat_hd") + 100


def test_survivors_that_play_again_under_a_new_normaliser_count_towards_the_population():
    arguments = "algo=explorer env=cartpole env.max_steps=20 population=16 generations=4"
    rows = evolve(f"{arguments} genome.normalise_inputs=true")[1]
    assert [row["evaluations"] for row in rows] == [16, 32, 48, 64]
