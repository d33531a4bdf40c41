"""One method's attempt at one Gymnasium task, judged by a rule that is the same for all."""

import math
import time
from collections.abc import Callable
from typing import Any

import attrs
import gymnasium
import numpy as np

EPISODES, SCREENING, FINAL = 100, 8, 20  # to pass, to have a champion picked, for a last score
FIRST_CHECK, CHECK_GROWTH = 4000, 1.2  # in steps
FIRST_CHECK_SEED = 2**32  # above every seed that a method trains on

Act = Callable[[Any], Any]
Source = Callable[[], Act]


def mean_return(env: Any, act: Act, first_seed: int, least: int, most: int, needs: float) -> float:
    """The mean of fresh episodes. It gives up once that is two standard errors under `needs`."""
    returns: list[float] = []
    for seed in range(first_seed, first_seed + most):
        observation, total, ended = env.reset(seed=seed)[0], 0.0, False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + float(reward), terminated or truncated
        returns.append(total)
        if len(returns) >= least:
            error = np.std(returns, ddof=1) / math.sqrt(len(returns))
            if np.mean(returns) + 2 * error < needs:
                break
    return float(np.mean(returns))


@attrs.define
class Trial:
    """Checks a method's policy now and then, and keeps the time of that off its clock.

    Attributes:
        threshold: Passing it ends the trial. With None, the policy is scored only at the end.
        max_steps, max_seconds: The trial ends once both are spent. It checks at `max_steps`.
        curve: [steps, CPU seconds, score] of each check.
        picking: The CPU seconds that it took to pick the latest champion.
    """

    task: str
    seed: int
    threshold: float | None
    max_steps: float = 0
    max_seconds: float = 0
    curve: list[list[float]] = attrs.Factory(list)
    reached: bool = False
    picking: float = 0.0
    _started: float = attrs.Factory(time.process_time)
    _next_check: float = FIRST_CHECK
    _is_past_cap: bool = False

    def start_clock(self) -> None:
        """Called once the method's libraries are loaded."""
        self._started = time.process_time()

    def is_over(
        self, steps: int, policy: Source, champion: Source | None = None, next_steps: int = 0
    ) -> bool:
        """Called after each update, with the steps so far and a way to get the current policy.

        If the next update may take `next_steps`, it counts `max_steps` as spent before that.
        A method may have a `champion` that takes time to pick. That is then what has to pass. It
        is picked once the current policy passes on a few episodes, and at the end.
        """
        paused = time.process_time()
        seconds = paused - self._started
        is_at_cap = not self._is_past_cap and 0 < self.max_steps <= steps + next_steps
        self._is_past_cap |= is_at_cap
        spent = (self._is_past_cap or not self.max_steps) and seconds >= self.max_seconds
        if spent or is_at_cap or (self.threshold is not None and steps >= self._next_check):
            score = self._check(policy, champion, spent or is_at_cap)
            self.curve.append([steps, round(seconds, 2), round(score, 1)])
            self.reached = self.threshold is not None and score >= self.threshold
            self._next_check = CHECK_GROWTH * steps
        self._started += time.process_time() - paused
        return spent or self.reached

    def _check(self, policy: Source, champion: Source | None, is_last: bool) -> float:
        first = FIRST_CHECK_SEED + (1000 * self.seed + len(self.curve)) * (EPISODES + SCREENING)
        with gymnasium.make(self.task) as env:
            if champion and self.threshold is not None and not is_last:
                score = mean_return(env, policy(), first + EPISODES, 3, SCREENING, self.threshold)
                if score < self.threshold:
                    return score
            started = time.process_time()
            act = (champion or policy)()
            self.picking = round(time.process_time() - started, 2)
            if self.threshold is None:
                return mean_return(env, act, first, FINAL, FINAL, -math.inf)
            return mean_return(env, act, first, FINAL if is_last else 3, EPISODES, self.threshold)
