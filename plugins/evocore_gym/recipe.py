"""How to make a copy of a Gymnasium task, in any process."""

import copy
import dataclasses
import inspect
import logging
import warnings
from collections.abc import Callable
from typing import Any, Self

import attrs

from evocore import SettingError, UsageError, kept_globals, seed_globals, user_traceback
from evocore_gym import stock
from evocore_gym.wrappers import Wrappers


@attrs.frozen(eq=False)
class Recipe:
    """A registration that holds its classes, not their names, so that workers need import nothing.

    Attributes:
        env_spec: Gymnasium's `EnvSpec`, without its wrappers.
        wrappers: Each wrapper's class and keyword arguments, innermost first.
        unaltered: Whether the registration is Gymnasium's own, unchanged.
        added: The wrappers of `env.wrappers`, which go around all that.
    """

    env_spec: Any
    wrappers: tuple[tuple[Callable[..., Any], dict[str, Any] | None], ...]
    unaltered: bool
    added: Wrappers

    @classmethod
    def from_spec(cls, env_spec: Any, added: Wrappers = ()) -> Self:
        """Takes a registration as it is now. Later edits of it have no effect."""
        try:
            creator = _resolved(env_spec.entry_point)
            wrappers = tuple(
                (_resolved(wrapper.entry_point), wrapper.kwargs)
                for wrapper in env_spec.additional_wrappers
            )
        except Exception as error:
            raise UsageError(f"env: {env_spec.id} cannot be loaded. {reason_of(error)}") from None
        bare = dataclasses.replace(
            env_spec,
            entry_point=creator,
            kwargs=dict(env_spec.kwargs),
            additional_wrappers=(),
            vector_entry_point=None,
        )
        return cls(bare, wrappers, stock.is_unaltered(env_spec), added)

    @property
    def name(self) -> str:
        """The id, with its version."""
        return str(self.env_spec.id)

    @property
    def creator(self) -> Any:
        """The class or function that makes the environment."""
        return self.env_spec.entry_point

    @property
    def is_wrapped(self) -> bool:
        """Whether it has wrappers, beside those that `gymnasium.make` gives every task."""
        return bool(self.wrappers or self.added)

    def make(self, max_steps: int, kwargs: dict[str, Any]) -> Any:
        """A new environment, which the caller must close."""
        import gymnasium

        env, accepted = None, dict(kwargs)
        sets_render_mode = "render_mode" in kwargs and not _takes_render_mode(self.creator)
        if sets_render_mode:
            del accepted["render_mode"]
        with kept_globals(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            seed_globals(0)  # so that all copies are alike, whatever they draw as they are made
            try:
                env = gymnasium.make(self.env_spec, max_steps, disable_env_checker=True, **accepted)
                if sets_render_mode:
                    env.unwrapped.render_mode = kwargs["render_mode"]
                for wrapper, keywords in self._wrappers_missing_from(env):
                    if keywords is None:
                        raise ValueError(f"{wrapper} did not record its arguments.")
                    env = wrapper(env=env, **keywords)
                for wrapper, arguments in self.added:
                    env = _wrapped(env, wrapper, arguments)
            except Exception as error:
                if env is not None:
                    close(env, self.name)
                raise cannot_be_made(self.name, kwargs, error) from None
        return env

    def _wrappers_missing_from(self, env: Any) -> tuple[Any, ...]:
        """As in Gymnasium, a registration's list begins with those that its entry point applies."""
        if not self.wrappers:
            return ()
        applied = env.spec.additional_wrappers
        for own, (listed, _) in zip(applied, self.wrappers, strict=False):
            if own.name != getattr(listed, "__name__", None):
                raise ValueError(f"Its additional_wrappers must begin with its own {own.name}.")
        return self.wrappers[len(applied) :]


def close(env: Any, name: str) -> None:
    """Closes an environment. A failure is only logged, since it must not cost a result."""
    try:
        with kept_globals():
            env.close()
    except Exception as error:
        logging.getLogger("evocore").warning("%s did not close: %s", name, reason_of(error))


def _resolved(entry_point: Any) -> Any:
    from gymnasium.envs.registration import load_env_creator

    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def _takes_render_mode(creator: Any) -> bool:
    parameters = inspect.signature(creator).parameters.values()
    return any(one.name == "render_mode" or one.kind is one.VAR_KEYWORD for one in parameters)


def _wrapped(env: Any, wrapper: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    import gymnasium

    name = getattr(wrapper, "__name__", repr(wrapper))
    try:
        wrapped = wrapper(env, **copy.deepcopy(arguments))
    except Exception as error:
        raise SettingError("env.wrappers", f"{name} failed. {reason_of(error)}") from None
    if not isinstance(wrapped, gymnasium.Env):
        raise SettingError("env.wrappers", f"{name} must return the wrapped environment.")
    return wrapped


def cannot_be_made(name: str, kwargs: dict[str, Any], error: Exception) -> UsageError:
    """The error for a task that raised while it was made."""
    if isinstance(error, UsageError):
        return error
    return UsageError(f"env: {name} cannot be made with env.kwargs={kwargs}. {reason_of(error)}")


def reason_of(error: Exception) -> str:
    """In a line, why a task could not be loaded, made or closed."""
    reason = user_traceback(error).splitlines()[-1].partition(" was raised from")[0]
    missing = error if isinstance(error, ImportError) else error.__cause__
    if isinstance(missing, ImportError) and missing.name in ("mujoco", "imageio"):
        return (
            f"It needs the package {missing.name}, which comes with evocore's 'mujoco' extra. "
            "In evocore's folder, run: pip install -e '.[mujoco]'"
        )
    return reason
