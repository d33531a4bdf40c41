import attrs
import numpy as np
import pytest

import evocore
from evocore import Offspring, Outcome, Plan, TaskSpec, setting
from evocore.runs.champion import pick_champion
from evocore.spaces import Box
from support import ONE_CORE, evolve, external, step


@attrs.define
class Target(evocore.Environment):
    """Fitness is how near the weights are to `centre`."""

    centre: float = setting(0.5, "", -9, 9, changeable=True)

    def spec(self):
        return TaskSpec(Box((3,)), Box((1,)), noisy=False)

    def evaluate(self, networks, keys, workers):
        fitness = -((networks.arrays.weight - self.centre) ** 2).sum(1, dtype=float)
        return Outcome(fitness, np.zeros((len(keys), 0)), fitness > -1e-4, len(keys))


@attrs.define
class Challenge(evocore.Selection):
    def plan(self, population, rng):
        rows = np.arange(len(population))
        donors = [rng.permutation(np.delete(rows, row))[:3] for row in rows]
        return Plan(np.column_stack((rows, donors)), challenges=rows)

    def survivors(self, kept, candidates, rng):
        if not len(kept):
            return candidates
        wins = np.flatnonzero(candidates.score > kept.score[candidates.challenges])
        # Columns follow the latest candidate, as a particle's position does.
        return kept.replace(candidates.challenges[wins], candidates, wins).with_columns(
            **candidates.columns
        )


@attrs.define
class Difference(evocore.Variation):
    arity = 4

    def breed(self, population, parents, rng):
        _, a, b, c = population.genomes[parents.T]
        return Offspring(
            a + rng.uniform(0.5, 1.0) * (b - c) + rng.normal(0, 1e-3, a.shape), parents
        )


@attrs.define
class Swarm(evocore.Variation):
    arity = 4

    def first_columns(self, genomes, rng):
        return {"position": genomes, "velocity": np.zeros_like(genomes)}

    def breed(self, population, parents, rng):
        here, bests = population.columns["position"], population.genomes
        own, social = 1.5 * rng.random((2, *here.shape))
        pull = own * (bests - here) + social * (bests[population.score.argmax()] - here)
        velocity = 0.7 * population.columns["velocity"] + pull + rng.normal(0, 1e-2, here.shape)
        return Offspring(
            here + velocity, parents, {"position": here + velocity, "velocity": velocity}
        )


@pytest.mark.parametrize("variation", [Difference, Swarm])
def test_methods_with_memory_follow_a_moving_goal(variation):
    evolution, rows = evolve(
        "algo=de genome.hidden=[] population=20 generations=200 "
        "schedule=steps schedule.at=[40] schedule.values=[-0.5]",
        env=Target(),
        selection=Challenge(),
        variation=variation(),
    )
    assert rows[39]["best_fitness"] > -0.01 > -2.0 > rows[40]["best_fitness"]
    assert np.diff([row["evaluations"] for row in rows[38:42]]).tolist() == [20, 40, 20]
    champion = evolution.champion()
    np.testing.assert_allclose(champion.network.arrays.weight, -0.5, atol=0.03)
    assert champion.info["scheduled"] == {"env.centre": -0.5}


@pytest.mark.parametrize(
    "algo", ["neat", "neat_hd", "neat_classic", "de", "de_ran", "explorer", "tracker"]
)
def test_failures_rank_last_and_are_counted(algo):
    evolution, rng = (
        external(f"algo={algo} population=20 env.behaviours=1"),
        np.random.default_rng(0),
    )
    for _ in range(5):
        fitness, behaviour = rng.normal(size=(2, len(evolution.ask())))
        fitness[:3], behaviour[3] = (np.nan, np.inf, -np.inf), np.nan
        row = evolution.tell(fitness, behaviour)
        failed = 4 if algo in ("de_ran", "explorer", "tracker") else 3  # only they use behaviour
        assert (row["failed"], row["best_fitness"]) == (failed, fitness[failed:].max())
        assert row["mean_fitness"] == pytest.approx(fitness[failed:].mean())
        population = evolution.population
        assert (np.isfinite(population.score) == np.isfinite(population.fitness)).all()
    with pytest.raises(evocore.EvocoreError, match="Every fitness"):
        evolution.tell(np.full(len(evolution.ask()), np.nan), behaviour)


@pytest.mark.parametrize("algo", ["neat", "neat_hd", "neat_classic", "de"])
@pytest.mark.parametrize("scale", [1.0, 0.0])
def test_a_shift_of_fitness_changes_nothing(algo, scale):
    def final_genomes(shift):
        evolution = external(f"algo={algo} population=30")
        for _ in range(12):
            weights = evolution.ask().networks.arrays.weight
            evolution.tell(scale * np.round(64 * weights.sum(1, dtype=float)) + shift)
        return evolution.population.genomes.tobytes()

    assert final_genomes(0.0) == final_genomes(1e6) == final_genomes(-1e6)


@pytest.mark.parametrize("algo", ["neat", "neat_classic", "de"])
def test_the_largest_finite_penalty_overflows_nothing(algo):
    evolution = external(f"algo={algo} population=20")
    for _ in range(3):
        row = evolution.tell(np.resize([1.0, -np.finfo(float).max], len(evolution.ask()[:])))
        assert row["mean_fitness"] == pytest.approx(-np.finfo(float).max / 2)


def test_records_keep_the_genome_and_score_of_an_elite_that_later_does_badly():
    evolution = external("algo=neat population=30 env.noisy=false")
    best = evolution.ask()[7]
    evolution.tell(np.where(np.arange(30) == 7, 100.0, 1.0))
    for _ in range(3):
        evolution.tell(np.full(len(evolution.ask()), 2.0))
    champion = evolution.champion()
    assert champion.info["fitness"] == 100
    assert champion.network.links() == best.network.links()


def test_under_novelty_the_champion_still_follows_fitness():
    evolution, rows = evolve("algo=de_ran env=maze_normal generations=40")
    assert evolution.champion().info["fitness"] == max(row["best_fitness"] for row in rows)


def test_solved_at_counts_to_the_first_solver_who_becomes_champion():
    evolution = external("algo=de population=10 stop_when_solved=true")
    evolution.ask()
    evolution.tell(np.arange(10.0))
    solver = evolution.ask()[2]
    evolution.tell(np.zeros(10), solved=np.arange(10) == 2)
    assert (evolution.progress.solved_at, evolution.finished) == (13, True)
    assert evolution.champion().network.links() == solver.network.links()


@pytest.mark.parametrize(
    "fitness", [None, [1.0], ["1"] * 10, [None] * 10, np.zeros((10, 2)), [0, [1]]]
)
def test_a_wrong_tell_is_refused_and_can_be_repeated(fitness):
    evolution = external("algo=de population=10")
    with pytest.raises(evocore.UsageError, match="ask"):
        evolution.tell(np.zeros(10))
    asked = evolution.ask().networks.arrays.weight
    with pytest.raises(evocore.UsageError, match="fitness"):
        evolution.tell(fitness)
    assert (evolution.ask().networks.arrays.weight == asked).all()
    assert evolution.tell(np.zeros(10))["evaluations"] == 10


def test_the_champion_of_a_noisy_task_is_scored_on_fresh_episodes_and_changes_no_state():
    def luck(policy, rng):
        return rng.normal()

    task = evocore.Function(function=luck, inputs=1, outputs=1)
    evolution, rows = evolve("algo=de generations=150", env=task)
    before = attrs.asdict(evolution.progress), evolution.rng.bit_generator.state
    _, figures = pick_champion(evolution, ONE_CORE)
    assert abs(figures["champion_fitness"]) < 0.7 < 3.0 < max(row["best_fitness"] for row in rows)
    assert before == (attrs.asdict(evolution.progress), evolution.rng.bit_generator.state)


@pytest.mark.parametrize(("first", "then"), [("neat", "neat"), ("de", "de"), ("de", "neat")])
def test_a_run_starts_from_a_saved_champion(first, then):
    task = "env=maze_normal genome.output_activation=tanh"
    saved, _ = evolve(f"algo={first} {task} generations=30")
    saved.champion().save("start.json")
    wide = ["genome.max_weight=1000", "genome.recurrent=true"] * (then == "neat")
    evolution = evocore.start(f"algo={then}", *task.split(), "start_from=start.json", *wide)
    observation = np.linspace(0, 1, 10)
    np.testing.assert_allclose(
        evolution.ask()[0](observation), saved.champion()(observation), atol=1e-5
    )
    assert len(np.unique(evolution.ask().networks.arrays.weight, axis=0)) == len(evolution.ask())
    assert step(evolution)["best_fitness"] >= saved.champion().info["fitness"] - 0.02


def test_a_champion_that_does_not_fit_is_refused():
    evolve("algo=neat env=xor generations=1")[0].champion().save("start.json")
    with pytest.raises(evocore.UsageError, match="2 inputs"):
        evocore.start("env=cartpole", "start_from=start.json")
    with pytest.raises(evocore.UsageError, match="another shape"):
        evocore.start("algo=de", "env=xor", "start_from=start.json")


def test_joining_what_was_split_copies_no_genomes_unless_they_have_changed():
    evolution = evocore.start("algo=de", "env=xor", population=6)
    evolution.ask()
    whole = evolution.candidates
    front, back = whole.split(2)
    assert front.join(back).genomes is whole.genomes
    assert (back.join(front).genomes == np.roll(whole.genomes, -2, 0)).all()
    back.genomes = np.zeros_like(back.genomes)
    assert not front.join(back).genomes[2:].any()
