import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evocore_adaptive_decay import AdaptiveDecay
from evocore_novelty import Novelty
from evocore_novelty_decay import Decay
from evocore_ran import Recalculated
from support import evolve, external, population_of

METRICS = {"euclidean": "euclidean", "squared": "sqeuclidean", "manhattan": "cityblock"}
EXPERIMENTS = {size: external(f"env.behaviours={size}").experiment for size in (1, 2, 12)}
RNG = np.random.default_rng(0)


def ready(archive, dimensions=1):
    archive.setup(EXPERIMENTS[dimensions])
    return archive


def at(*places, **keywords):
    return population_of(behaviour=np.reshape(places, (-1, 1)), **keywords)


def brute_force(queries, known, k, distance):
    """Both are id → behaviour."""
    distances = cdist(list(queries.values()), list(known.values()), METRICS[distance])
    distances[np.equal.outer(list(queries), list(known))] = np.inf
    novelty = np.sort(distances)[:, : min(k, len(known) - 1)].mean(1)
    return (novelty - novelty.min()) / np.ptp(novelty)


@pytest.mark.parametrize("distance", METRICS)
@pytest.mark.parametrize(("dimensions", "capacity"), [(2, None), (2, 700), (12, None)])
def test_scores_agree_with_brute_force(distance, dimensions, capacity):
    archive = ready(
        Recalculated(k=7, distance=distance, admit="everything", capacity=capacity), dimensions
    )
    rng, stored = np.random.default_rng(1), {}
    remembered = population_of(behaviour=np.zeros((0, dimensions)))
    for generation in range(30):
        points = rng.normal(size=(100, dimensions)).round(1) + 1e6  # many ties, far from zero
        fresh = population_of(behaviour=points, first_id=100 * generation)
        present = fresh.join(remembered)
        present = dict(zip(present.ids, present.behaviour, strict=True))
        expected = brute_force(present, stored | present, 7, distance)
        np.testing.assert_allclose(
            np.concatenate(archive.score(fresh, remembered, rng)), expected, atol=1e-9
        )
        stored = dict(
            [*stored.items(), *zip(fresh.ids, points, strict=True)][-(capacity or 10**9) :]
        )
        remembered = remembered.join(fresh.take(np.array([3])))
    assert (archive.behaviours._index is not None) == (dimensions == 2)


def test_twins_are_each_others_neighbour_and_few_neighbours_do():
    twins = at(0, 0, 1, 3)
    assert ready(Novelty(k=1, distance="euclidean")).score(twins, at(), RNG)[0].tolist() == [
        0,
        0,
        0.5,
        1,
    ]
    scores = ready(Novelty(k=15, distance="euclidean")).score(twins, at(), RNG)[0]
    np.testing.assert_allclose(scores, [0, 0, 0, 1], atol=1e-12)  # their sums are 4, 4, 4 and 8


@pytest.mark.parametrize("places", [(5,), (5, 5, 5)])
def test_all_equal_scores_zero(places):
    assert not ready(Novelty()).score(at(*places), at(), RNG)[0].any()


def test_what_each_archive_does_with_remembered_scores():
    fresh, agents = at(0, 1, first_id=2), at(3, 7, score=[0.8, 0.1])
    options = {"k": 1, "distance": "euclidean"}
    assert ready(Novelty(**options)).score(fresh, agents, RNG)[1].tolist() == [0.8, 0.1]
    assert ready(Decay(delta=0.5, **options)).score(fresh, agents, RNG)[1].tolist() == [0.4, 0.05]
    np.testing.assert_allclose(
        ready(Recalculated(**options)).score(fresh, agents, RNG)[1], [1 / 3, 1]
    )


def test_fitness_is_blended_in():
    archive = ready(Novelty(k=1, distance="euclidean", fitness_weight=0.25))
    assert archive.score(at(0, 1, 3, fitness=[-8, 0, -4]), at(), RNG)[0].tolist() == [
        0,
        0.25,
        0.875,
    ]


@pytest.mark.parametrize(
    ("admit", "kept"),
    [("nothing", []), ("everything", [0, 1, 9, 4]), ("most_novel", [9]), ("threshold", [9, 4])],
)
def test_admission(admit, kept):
    archive = ready(Novelty(k=1, distance="squared", admit=admit, threshold=6))
    for _ in range(2):  # evaluating the same individuals again admits nothing more
        archive.score(at(0, 1, 9, 4), at(), RNG)
    assert archive.behaviours.points.ravel().tolist() == kept


def test_random_admission():
    archive = ready(Novelty(admit="random", chance=0.3, capacity=None))
    archive.score(at(*range(2000)), at(), np.random.default_rng(0))
    assert len(archive.behaviours) == pytest.approx(600, abs=60)


def test_the_threshold_adapts():
    archive = ready(Novelty(k=1, admit="threshold", threshold=6, min_threshold=6.6))
    archive.score(at(0, 10, 20, 30), at(), RNG)
    bars = [archive.bar]
    for generation in range(1, 21):
        archive.score(at(0, first_id=10 * generation), at(), RNG)
        bars.append(archive.bar)
    np.testing.assert_allclose(bars, [7.2] * 10 + [6.84] * 10 + [6.6])


def test_adaptive_decay_holds_its_turnover():
    rows = evolve("algo=de_adaptive env=maze_hard generations=600 archive.turnover=0.2")[1]
    assert np.mean([row["accepted"] for row in rows[300:]]) / 28 == pytest.approx(0.2, abs=0.02)
    assert rows[-1]["delta"] < 1 - AdaptiveDecay().loss


def test_novelty_escapes_the_trap_that_holds_objective_search():
    def solved(algo):
        arguments = f"algo={algo} env=maze_hard stop_when_solved=true evaluations=60000"
        return sum(
            evolve(f"{arguments} seed={seed}")[0].progress.solved_at is not None
            for seed in range(3)
        )

    assert solved("de") < solved("de_ran") == 3


def test_an_exponent_sharpens_the_scaled_scores():
    archive = ready(Novelty(k=1, distance="euclidean", exponent=3))
    assert archive.score(at(0, 0, 1, 3), at(), RNG)[0].tolist() == [0, 0, 0.125, 1]
