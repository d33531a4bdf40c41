import numpy as np
import pytest
from scipy import stats

from evocore_novelty_decay.sections import half_life
from evocore_report import runs_table
from evocore_report.dynamic import responses
from evocore_report.plots import align
from evocore_report.records import read_records
from evocore_report.significance import contrast, holm
from evocore_report.tables import number


@pytest.mark.parametrize(
    ("best", "changes", "expected"),
    [
        # The mean before is 4, which generation 5 equals.
        ([2, 4, 6, 1, 3, 4, 9], [3], [(0.1, True, 2)]),
        # It never falls, and reactivity is at least 1.
        ([2, 4, 8, 0], [2], [(0.8, True, 1)]),
        # The 9s belong to the next phase, so 4 generations are left. That phase must reach 2.
        ([6, 8, 1, 3, 9, 9], [2, 4], [(0.1, False, 4), (0.9, True, 1)]),
        # The second window is generations 1 and 2 alone, with mean 7.
        ([0, 6, 8, 5, 6, 7], [1, 3], [(0.6, True, 1), (0.5, True, 2)]),
        # A change in the last generation.
        ([5, 5, 2], [2], [(0.2, False, 1)]),
        # In floating point, the mean of three 0.1s is above 0.1.
        ([0.1, 0.1, 0.1, 0, 0, 0.1], [3], [(0.0, True, 2)]),
        ([1, 2, 3], [], []),
    ],
)
def test_dynamic_metrics_of_small_cases(best, changes, expected):
    assert list(responses(np.array(best, float), changes, (0.0, 10.0))) == expected


def test_without_bounds_only_accuracy_is_unknown():
    (response,) = responses(np.array([-4.0, -9, -5, -3]), [1], None)
    assert np.isnan(response.accuracy)
    assert response[1:] == (True, 2)


def test_dynamic_metrics_come_from_the_changed_column_and_the_bounds(tmp_path, make_run):
    make_run(tmp_path / "a", [6, 8, -5, 3, 0, 9], columns={"changed": [0, 0, 1, 0, 1, 0]})
    row = runs_table(tmp_path).iloc[0]
    assert list(row[["accuracy_1", "recovered_1", "reactivity_1"]]) == [0.25, 0, 4]
    assert list(row[["accuracy_2", "recovered_2", "reactivity_2"]]) == [0.5, 1, 1]
    assert list(row[["accuracy", "recovered", "reactivity"]]) == [0.375, 0.5, 2.5]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"summary": {"solved_at": 13}}, 13),
        ({}, 20),
        ({"generations": None, "evaluations": 15}, 15),  # the last generation overshot
        ({"generations": None, "evaluations": 500}, 500),  # an observer stopped it
        ({"generations": 2, "evaluations": 500}, 20),  # the other budget came first
    ],
)
def test_a_failure_counts_as_the_whole_budget(tmp_path, make_run, settings, expected):
    make_run(tmp_path / "a", **settings)
    assert runs_table(tmp_path)["evaluations_to_solve"].item() == expected


def test_contrast_matches_its_definitions():
    a, b = np.array([4.0, 6, 8, 10]), np.array([1.0, 2, 3])
    variances = np.array([20 / 3 / 4, 1 / 3])
    freedom = variances.sum() ** 2 / (variances**2 / (3, 2)).sum()
    assert contrast(a, b) == pytest.approx(
        {
            "Difference": 5,
            "Hedges' g": 5 / (22 / 5) ** 0.5 * 16 / 19,
            "Welch p": 2 * stats.t.sf(5 / variances.sum() ** 0.5, freedom),
            "Cliff's d": 1,
            "U p": 2 / 35,  # of the 35 ways to split seven values, two are this extreme
        }
    )
    tied = np.array([2.0, 4, 4, 11])
    assert contrast(tied, a)["Cliff's d"] == np.sign(tied[:, None] - a).mean()


def test_samples_without_spread_have_no_welch_test():
    same, apart = (contrast(np.full(6, 0.1), np.full(6, other)) for other in (0.1, 0.3))
    assert np.isnan([same["Welch p"], apart["Welch p"]]).all()
    assert (same["U p"], same["Cliff's d"], apart["Cliff's d"]) == (1, 0, -1)
    assert apart["U p"] < 0.01


def test_holm():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6, 0.7]))
    np.testing.assert_allclose(adjusted, [0.12, np.nan, 0.05, 0.12, 1, 1])


def test_a_run_that_ended_holds_its_value_and_one_under_way_does_not(tmp_path, make_run):
    make_run(tmp_path / "a", [1, 2, 3])
    make_run(tmp_path / "b", [4, 5])
    make_run(tmp_path / "c", [6, 7], finished=False)
    x, runs = align(read_records([tmp_path])[0], "best_fitness", "evaluations")
    assert x.tolist() == [10, 20, 30]
    np.testing.assert_equal(runs, [[1, 2, 3], [4, 5, 5], [6, 7, np.nan]])


def test_a_long_run_is_averaged_without_a_shift(tmp_path, make_run):
    make_run(tmp_path / "a", [g + 50 * (-1) ** g * (0 < g < 4999) for g in range(5000)])
    x, (y,) = align(read_records([tmp_path])[0], "best_fitness", "generation")
    assert (len(x), y[0], y[-1]) == (500, 0, 4999)
    np.testing.assert_allclose(y, x, atol=6)


def test_half_life():
    assert [half_life(delta) for delta in (0, 0.5, 1)] == [0, 1, np.inf]
    assert (round(half_life(0.99)), round(half_life(0.8))) == (69, 3)  # as in the paper


def test_numbers_as_text():
    values = 138801.4, 703.5355, 40.0, -0.04012, 1.234e-7, np.nan, -np.inf
    assert " ".join(map(number, values)) == "138,801 703.5 40 −0.0401 1.23e-07 – −∞"
