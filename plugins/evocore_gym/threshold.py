"""A registration's `reward_threshold` holds for its own step limit and its own rewards."""

import logging
from typing import Any

from evocore import target_for_length
from evocore_gym.instance import layers_of


def step_limit_of(env: Any) -> int | None:
    """The least among its `TimeLimit` wrappers."""
    from gymnasium.wrappers import TimeLimit

    timers = [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]
    return min((timer._max_episode_steps for timer in timers), default=None)


def threshold_for(env: Any, env_spec: Any, *, is_wrapped: bool) -> float | None:
    """That of `env_spec`, if it still fits `env`, which may have wrappers beyond the registered."""
    from gymnasium import RewardWrapper
    from gymnasium.wrappers import NormalizeReward

    threshold = env_spec.reward_threshold
    if threshold is not None and is_wrapped:
        for layer in layers_of(env):
            if isinstance(layer, RewardWrapper | NormalizeReward):
                logging.getLogger("evocore").warning(
                    "%s changes the rewards, so the task's target of %g does not apply. Choose "
                    "one with env.target.",
                    type(layer).__name__,
                    threshold,
                )
                return None
    return target_for_length(threshold, env_spec.max_episode_steps, step_limit_of(env))
