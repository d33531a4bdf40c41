"""A class, a function or an instance as a Gymnasium registration that is in no registry."""

import dataclasses
import functools
import inspect
import re
from typing import Any

from evocore import SettingError, UsageError, kept_globals, seed_globals
from evocore_gym.copies import close_sole_copy
from evocore_gym.instance import SavedInstance
from evocore_gym.recipe import cannot_be_made, close
from evocore_gym.threshold import step_limit_of, threshold_for


def can_make_environments(value: object) -> bool:
    """Whether it is an environment, its class, or a function that may make one. It calls none."""
    import gymnasium

    kind = value if inspect.isclass(value) else type(value)
    if issubclass(kind, gymnasium.vector.VectorEnv):
        raise UsageError("env: pass one environment, not a vector of them. evocore makes copies.")
    if issubclass(kind, gymnasium.Env):
        return True
    if inspect.isclass(value) or not callable(value):
        return False
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # a built-in function
        return False
    return not any(
        one.default is one.empty and one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
        for one in parameters
    )


class Given:
    """The value of `env.id` for an object from Python. A configuration shows it as `<name>`."""

    def __init__(self, value: Any) -> None:
        import gymnasium

        self.creator = SavedInstance(value) if isinstance(value, gymnasium.Env) else value
        self.name = self.__qualname__ = re.sub(r"[^\w.-]+", "_", _name_of(value)).strip("_")

    def __repr__(self) -> str:
        return f"<{self.name}>"


def registration_of(creator: Any, name: str, kwargs: dict[str, Any]) -> Any:
    """An `EnvSpec`, with the step limit and threshold of what a function or a wrapper makes."""
    import gymnasium
    from gymnasium.envs.registration import EnvSpec

    is_plain_class = isinstance(creator, type) and not issubclass(creator, gymnasium.Wrapper)
    if is_plain_class:
        return EnvSpec(name, creator)
    with kept_globals():
        close_sole_copy()
        seed_globals(0)
        try:
            env = creator(**kwargs)
        except Exception as error:
            raise cannot_be_made(name, kwargs, error) from None
    if not isinstance(env, gymnasium.Env):
        raise SettingError(
            "env.id",
            f"{name} returned {env!r:.60}, not a gymnasium.Env. For a fitness function, use "
            "evocore.Function or evocore.Objective.",
        )
    limit, threshold = step_limit_of(env), None
    if (within := env.unwrapped.spec) is not None:  # it lacks the registered step limit
        own_limit = gymnasium.registry.get(within.id, within).max_episode_steps
        registered = dataclasses.replace(within, max_episode_steps=own_limit)
        threshold = threshold_for(env, registered, is_wrapped=True)
    close(env, name)
    return EnvSpec(name, creator, reward_threshold=threshold, max_episode_steps=limit)


def _name_of(value: Any) -> str:
    import gymnasium

    if isinstance(value, gymnasium.Env):
        inner = value.unwrapped
        return inner.spec.id if inner.spec else type(inner).__name__
    if isinstance(value, functools.partial):
        return _name_of(value.func)
    return str(getattr(value, "__name__", type(value).__name__))
