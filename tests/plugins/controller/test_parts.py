"""The controller's parts against their equations."""

import numpy as np
import pytest

import evocore
from evocore_controller.attempt import Attempt
from evocore_controller.steps import mirrored_normal, recombined
from evocore_controller.survival import Survival
from evocore_es import Cma
from evocore_fixed.normaliser import Normaliser
from support import Reference, external


def attempt_of():
    zero = np.zeros(3)
    return Attempt(0, zero, zero, zero, Normaliser.identity(2), 1.0, 8, 200)


def finish_window(attempt, levels):
    ends = [attempt.note(100, np.array([level - 5, level]), 1000) for level in levels]
    assert ends == [False] * 9 + [True]


def test_samples_are_opposite_pairs_of_standard_normal_numbers():
    samples = mirrored_normal(6, 5000, np.random.default_rng(0))
    assert (samples[:3] == -samples[3:]).all()
    assert samples.std() == pytest.approx(1, abs=0.02)
    assert mirrored_normal(5, 2, np.random.default_rng(0)).shape == (5, 2)


@pytest.mark.parametrize("count", [4, 7, 14])
def test_the_mean_moves_as_that_of_cma_es(count):
    rng, cma = np.random.default_rng(0), Cma(np.zeros(3), 1.0)
    steps, score = rng.normal(size=(count, 3)), rng.random(count)
    cma.tell(steps, score)
    assert recombined(steps, score) == pytest.approx(cma.mean)


@pytest.mark.parametrize(
    ("per_step", "at_the_end", "ended", "pay"),
    [(2, 0, True, 1.6), (0, -100, True, 0), (2, 0, False, 0)],
)
def test_the_pay_for_survival(per_step, at_the_end, ended, pay):
    survival, lengths = Survival(), np.arange(10.0, 90.0)
    survival.observe(per_step * lengths + at_the_end, lengths, np.full(80, ended))
    survival.observe(50 * lengths, lengths, np.full(80, True))  # trained policies do not count
    assert survival.pay == pytest.approx(pay)
    assert survival.matters == ended


def test_an_overestimated_pay_does_not_reward_dying():
    survival, lengths = Survival(), np.array([10.0, 100.0])
    survival.observe(3 * lengths, lengths, np.full(2, True))
    assert lengths - survival.pay_in(lengths, lengths) == pytest.approx([0.2, 2])


@pytest.mark.parametrize("hidden", [0, 8])
def test_weights_on_raw_inputs_act_as_the_point_does_on_normalised_ones(hidden):
    genome = external(f"algo=controller genome.hidden={hidden}").experiment.genome
    rng, plain = np.random.default_rng(0), Normaliser.identity(3)
    scaled = Normaliser(plain.totals, np.array([1.0, -2, 3]), np.array([0.1, 1, 5]))
    point, x = genome.create(1, rng), rng.normal(size=3)

    def act(weights, observation):
        return Reference(genome.express(weights.reshape(1, -1)))(observation)

    weights, raw = genome.on_raw_inputs(point, scaled), scaled.mean + scaled.deviation * x
    expected = pytest.approx(act(genome.on_raw_inputs(point, plain), x), abs=1e-4)
    assert act(weights, raw) == expected
    assert not act(genome.idle(scaled, rng), raw).any()
    # The first input's deviation grows, and its weights follow. The last one's shrinks.
    assert act(genome.carry_over(weights[0], scaled, plain), x * [1, 1, 5]) == expected


@pytest.mark.parametrize(
    ("lengths", "horizon"),
    [([150, 150, 150, 200], 232), ([20, 200, 200, 200], 200), ([200, 200, 200, 200], 200)],
)
def test_the_horizon_follows_late_ends(lengths, horizon):
    attempt = attempt_of()
    attempt.follow_late_ends(np.array(lengths), 1000)
    assert attempt.horizon == horizon


def test_effort_goes_to_the_horizon_then_episodes_then_population():
    attempt, efforts = attempt_of(), []
    for _ in range(5):
        attempt.advance(500, 2, 16)
        efforts.append((attempt.horizon, attempt.episodes, attempt.population))
    assert efforts == [(400, 1, 8), (500, 1, 8), (500, 2, 8), (500, 2, 16), (500, 2, 16)]
    assert attempt.scale == pytest.approx(0.7**2)


def test_the_best_window_leaves_its_policy_behind():
    attempt = attempt_of()
    for level in (1.0, 3.0, 2.0):
        attempt.average = np.full(3, level)
        finish_window(attempt, [level] * 10)
        assert attempt.window(-1).level == level
    assert attempt.best.tolist() == [3, 3, 3]


def test_a_stall_is_a_gain_within_three_per_cent_or_within_chance():
    attempt, stalls = attempt_of(), []
    for levels in ([100] * 10, [104] * 10, [106] * 10, [50, 180] * 5):
        finish_window(attempt, levels)
        stalls.append(attempt.has_stalled)
    assert stalls == [False, False, True, True]
    attempt.advance(500, 2, 16)
    finish_window(attempt, [100] * 10)
    assert not attempt.has_stalled  # another stage's levels do not compare


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("genome=fixed", "needs genome=controller"),
        ("variation=cma_es", "follows variation=controller"),
        ("population=3", "at least 4"),
    ],
)
def test_what_cannot_work_is_refused(override, message):
    with pytest.raises(evocore.UsageError, match=message):
        external(f"algo=controller {override}")
