"""Functions of the whole population: games and self-play."""

import numpy as np
import pytest

import evocore
from evocore.runs.champion import pick_champion
from evocore.tasks.champions import Champions
from support import ONE_CORE, evolve, step
from support_runs import results


def task(function, **settings):
    return evocore.Function(function=function, inputs=1, outputs=1, together=True, **settings)


def outputs(policies):
    policies.reset()
    return policies(np.ones((len(policies), 1)))[:, 0]


def duel(policies, champions, rng):
    """The number nearer to 0.5 wins, so the best score says nothing of how good its owner is."""
    rivals = np.concatenate((outputs(policies), outputs(champions)))
    return (abs(outputs(policies)[:, None] - 0.5) < abs(rng.choice(rivals, 8) - 0.5)).mean(1)


@pytest.mark.parametrize("algo", ["neat", "de", "cma_es"])
def test_self_play_improves_although_its_scores_do_not(algo):
    run = evocore.run(algo=algo, env=task(duel), population=20, generations=40)
    assert run.metrics[0]["best_fitness"] >= 0.85
    assert run.champion([1.0])[0] == pytest.approx(0.5, abs=0.02)


def test_the_champions_on_offer_are_the_winners_of_earlier_generations():
    winners, offered = [], []

    def fitness(policies, champions):
        offered.append(outputs(champions).tolist())
        winners.append(outputs(policies)[3])
        return np.arange(len(policies)) == 3

    evolve("algo=neat population=10 generations=5", env=task(fitness))
    assert len(offered[0]) == 1
    assert offered[1:] == [winners[:count] for count in range(1, 5)]


@pytest.mark.parametrize("capacity", [1, 2, 10])
def test_those_that_are_kept_span_the_run(capacity):
    champions = Champions()
    for generation in range(300):
        champions = champions.with_next(np.array([[generation]]), capacity)
    kept = champions.genomes[:, 0]
    assert (len(kept), kept[-1]) == (capacity, 299)
    assert np.diff(kept).max(initial=0) <= 2 * 300 / max(capacity - 1, 1)


def test_the_play_off_can_go_to_an_earlier_champion_and_fills_a_population():
    goal, sizes = [100.0], set()

    def fitness(policies):
        sizes.add(len(policies))
        return -abs(outputs(policies) - goal[0])

    evolution, rows = evolve("algo=neat population=20 generations=10", env=task(fitness))
    goal[0] = 100.0 + rows[0]["best_fitness"]  # so the first generation's winner is now the best
    champion, figures = pick_champion(evolution, ONE_CORE)
    assert champion([1.0])[0] == pytest.approx(goal[0], abs=1e-4)
    assert rows[-1]["best_fitness"] > rows[0]["best_fitness"] + 0.05
    assert figures["champion_fitness"] == pytest.approx(0, abs=1e-4)
    assert sizes == {20}


@pytest.mark.parametrize("population", [1, 2])
def test_the_smallest_runs_have_a_champion(population):
    run = evocore.run(env=task(duel, noisy=False), population=population, generations=population)
    assert run.summary["champion_fitness"] >= 0


def test_remembered_rivals_play_again():
    _, rows = evolve("algo=de population=10 generations=3", env=task(duel))
    assert [row["evaluations"] for row in rows] == [10, 30, 50]


@pytest.mark.parametrize("algo", ["neat", "cma_es"])
def test_it_resumes_exactly_and_ignores_the_workers(algo):
    common = {"algo": algo, "env": task(duel, champions=3), "population": 10, "episodes": 2}
    evocore.run(**common, generations=8, out="whole", workers=2)
    evocore.run(**common, generations=5, out="parts", workers=1)
    evocore.resume("parts", env=common["env"], generations=8)
    assert results("parts") == results("whole")


def test_evaluate_plays_each_episode_alone():
    def game(policies, rng):
        return np.full(len(policies), rng.normal() + 10 * len(policies))

    run = evocore.run(env=task(game), population=5, generations=2)
    (score,) = evocore.evaluate(run, env=task(game))
    assert (score["fitness"], score["deviation"]) == pytest.approx((10, 1), abs=0.3)


def test_behaviours_failures_and_the_normaliser():
    def fitness(policies):
        y = policies[np.arange(len(policies))](np.full((len(policies), 1), 100.0))
        return np.where(np.arange(len(y)) == 0, np.nan, y[:, 0]), y

    arguments = "algo=de_ran", "population=6", "genome.normalise_inputs=true"
    evolution = evocore.start(*arguments, env=task(fitness, behaviours=1))
    assert step(evolution)["failed"] == 1
    np.testing.assert_array_equal(
        evolution.population.behaviour[1:, 0], evolution.population.fitness[1:]
    )
    assert evolution.experiment.genome.get_state()["mean"] == pytest.approx(100.0)


@pytest.mark.parametrize(
    ("result", "behaviours"),
    [(None, 0), (1.0, 0), ([0] * 5, 0), (([0] * 6,) * 2, 0), ([0] * 6, 2), (([0] * 6,) * 2, 2)],
)
def test_a_wrong_result_says_what_is_needed(result, behaviours):
    with pytest.raises(evocore.EvocoreError, match=r"an array of shape \(6,.*a row an individual"):
        evolve("population=6", env=task(lambda policies: result, behaviours=behaviours))


def test_mistakes_name_their_cause():
    with pytest.raises(evocore.EvocoreError, match=r"(?s)^\S+ raised.*first axis of 6"):
        evolve("population=6", env=task(lambda policies: policies(np.ones((4, 1)))))
    with pytest.raises(evocore.UsageError, match=r"env\.together=true"):
        evolve("", env=evocore.Function(function=duel, inputs=1, outputs=1))


def test_an_output_range_is_the_champions_own():
    wide = {"inputs": 1, "outputs": 1, "output_range": (np.int64(100), np.float32(300))}
    env = evocore.Function(function=lambda p: -abs(p([0.0])[0] - 260), noisy=False, **wide)
    run = evocore.run(env=env, population=30, generations=20, workers=1)
    assert evocore.load_policy(run)([0.0])[0] == pytest.approx(260, abs=1)
    with pytest.raises(evocore.UsageError, match="low below high"):
        evocore.start("env.inputs=1", "env.outputs=1", "env.output_range=[2,2]")
