"""Whole runs of the controller."""

import numpy as np

import evocore
from evocore.runs.champion import pick_champion
from support import ONE_CORE, evolve, external, step


def test_it_swings_the_pole_up():
    evolution, rows = evolve("algo=controller env=cartpole env_steps=5000000")
    parts = evolution.experiment
    network = parts.genome.express(parts.variation.incumbents()[:1])
    assert parts.env.evaluate(network, evolution.keys(99, 1, 32), ONE_CORE).fitness[0] > 600
    assert rows[0]["env_steps"] <= 2 * 250 * parts.population
    assert max(row["horizon"] for row in rows) > 500


def test_it_drives_a_gymnasium_car_up_the_hill_and_can_go_on_from_there():
    task = "algo=controller", "env=gym", "env.id=MountainCarContinuous-v0", "env.target=200"
    run = evocore.run(*task, env_steps=40000, workers=1)
    assert run.summary["champion_fitness"] > 80
    assert run.summary["shortened"]
    assert run.summary["champion_episodes"] == 4
    again = evocore.run(*task, start_from=str(run.path), generations=3, workers=1)
    assert again.summary["champion_fitness"] > 80


def test_a_lucky_sample_does_not_become_champion():
    evolution = evolve("algo=controller env=cartpole generations=3")[0]
    evolution.records.genomes[:] = evolution.population.genomes[:] = 0.0  # these would last longest
    weights = pick_champion(evolution, ONE_CORE)[0].network.arrays.weight
    assert weights.any()


def test_episodes_lengthen_at_once_while_no_policy_earns_anything():
    rows = evolve("algo=controller env=cartpole env.force=0 env.track=100 generations=3")[1]
    assert [row["horizon"] for row in rows] == [500, 1000, 1000]


def test_a_state_holds_everything_through_restarts():
    arguments = "algo=controller env=cartpole env.max_steps=400 generations=500"
    expected = evolve(arguments)[1]
    assert expected[-1]["restarts"] >= 2
    evolution, rows = evocore.start(*arguments.split()), []
    while not evolution.finished:
        rows.append(step(evolution))
        variation = evolution.experiment.variation
        arrays = variation.get_state()
        variation.setup(evolution.experiment)
        variation.set_state(arrays)
    np.testing.assert_equal(rows, expected)


def test_a_worse_challenger_does_not_displace_the_leader():
    evolution = external("algo=controller genome.hidden=0")
    variation, rng = evolution.experiment.variation, np.random.default_rng(0)

    def tell(level):
        return evolution.tell(level + rng.random(len(evolution.ask())))

    while not variation.restart_due:
        tell(100)
    leader = variation.incumbents()[0]
    for _ in range(210):
        assert tell(10)["restarts"] == 1
    np.testing.assert_equal(variation.incumbents()[0], leader)
    for _ in range(200):
        tell(500)
    assert (variation.incumbents()[0] != leader).any()
    np.testing.assert_equal(variation.incumbents()[-1], leader)
