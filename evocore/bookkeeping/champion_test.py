"""When the champion so far plays fresh, whole episodes, for the column `test_fitness`."""

import math

from evocore.bookkeeping.progress import Progress
from evocore.experiment import Experiment
from evocore.roles import Outcome

TEST_EPISODES, TEST_SHARE = 10, 0.1  # of a test, and of the search's steps that tests may add


def is_test_due(parts: Experiment, done: Progress) -> bool:
    """Whether enough generations have passed since the latest, and enough steps to pay for one."""
    pause = min(1 + done.tested_at // 10, 10)  # generations
    if not (_is_tested(parts) and done.env_steps) or done.generation < done.tested_at + pause:
        return False
    usual = done.test_steps / done.tests if done.tests else 0
    cost = TEST_EPISODES * (parts.task.max_steps or done.env_steps / done.evaluations)
    return done.test_steps + max(cost, usual) <= TEST_SHARE * done.env_steps


def count_test(parts: Experiment, done: Progress, test: Outcome | None) -> dict[str, float]:
    """Adds the test of the generation just finished, if any, to the totals. Returns its column."""
    if test is None:
        return {"test_fitness": math.nan} if _is_tested(parts) else {}
    fitness = float(test.fitness[0])
    done.tested_at, done.tests = done.generation - 1, done.tests + 1
    done.test_steps += test.steps
    return {"test_fitness": fitness if math.isfinite(fitness) else -math.inf}


def _is_tested(parts: Experiment) -> bool:
    return parts.task.noisy and parts.task.comparable and parts.format > 1
