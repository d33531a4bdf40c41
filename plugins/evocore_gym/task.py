"""A Gymnasium environment as a task."""

import os
import random
import warnings
from typing import Any, Literal, Self

import attrs
import numpy as np

from evocore import (
    FRAME_RATE,
    MAX_FRAMES,
    Array,
    EpisodeError,
    Experiment,
    Floats,
    Networks,
    Policy,
    Runner,
    SettingError,
    SteppedTask,
    TaskSpec,
    UsageError,
    derived,
    kept_globals,
    load_module,
    seed_globals,
    setting,
    suggest,
    user_traceback,
)
from evocore_gym.batches import CartPoles, Separate, failure, seed_of
from evocore_gym.trial import try_out

DEFAULT_STEPS = 1000
CONFIRM_EPISODES = 100  # Gymnasium's thresholds are means over this many


@attrs.define(slots=False)
class Gym(SteppedTask):
    """Any Gymnasium environment. Fitness is the return."""

    id: str | None = setting(
        None, "Such as Acrobot-v1, or module:Name-v0", names_code=lambda name: ":" in str(name)
    )
    kwargs: dict[str, Any] = setting({}, "Keyword arguments for the task", changeable=True)
    max_steps: int | None = setting(None, "Default: the task's limit, or 1,000", 1, 10**9)
    target: float | None = setting(
        None, "Solved at this mean return. Default: the task's", -1e300, 1e300
    )
    behaviour: Literal["final_observation", "mean_observation", "none"] = setting(
        "final_observation", "What novelty compares"
    )
    behaviour_axes: list[int] | None = setting(
        None, "The inputs that count. Default: all", 0, 10**5
    )
    repeatable: bool = setting(True, "Whether to refuse a task that its seed does not determine")
    _registration: Any = derived()  # Gymnasium's EnvSpec; workers may not have it registered
    _spec: TaskSpec | None = derived()
    _batch: Separate | None = derived()
    _shares_randomness: bool = derived(False)

    def registration(self) -> Any:
        """The `EnvSpec` to make."""
        import gymnasium

        if self.id is None:
            raise SettingError("env.id", "name a Gymnasium task, such as env.id=Acrobot-v1.")
        module, _, name = self.id.rpartition(":")
        if module:
            load_module(module)
        if name not in gymnasium.registry:
            nearest = suggest(name, gymnasium.registry).partition(" Choices")[0]
            raise SettingError("env.id", f"Gymnasium has no task '{name}'. {nearest}")
        return gymnasium.registry[name]

    def make(self, **more: Any) -> Any:
        """A new environment."""
        import gymnasium

        found = self._registration = self._registration or self.registration()
        steps = self.max_steps or found.max_episode_steps or DEFAULT_STEPS
        with kept_globals(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            seed_globals(0)  # so that all copies are alike, whatever they draw as they are made
            return gymnasium.make(found, steps, disable_env_checker=True, **self.kwargs, **more)

    def setup(self, experiment: Experiment) -> None:
        if "max_episode_steps" in self.kwargs:
            raise SettingError("env.kwargs.max_episode_steps", "use env.max_steps.")
        self.spec()

    def task_changed(self) -> None:
        super().task_changed()
        before, self._spec, self._batch = self._spec, None, None
        if before not in (None, self.spec()):
            raise SettingError("env.kwargs", "that changes the task's spaces, which must stay.")

    def spec(self) -> TaskSpec:
        self._spec = self._spec or self._inspect()
        return self._spec

    def portable(self) -> Self:
        copy = super().portable()
        copy._spec, copy._registration = self.spec(), self._registration
        return copy

    def play(self, networks: Networks, keys: Array) -> Floats:
        self._batch = self._batch or self._new_batch()
        results = np.zeros((len(keys), 3 + self.spec().behaviours))
        first = 0
        while first < len(keys):
            rows = np.arange(
                first,
                min(first + (1 if self._shares_randomness else self._batch.largest), len(keys)),
            )
            seed_globals(int(keys[first]))
            before = _global_randomness()
            try:
                results[rows] = self._play_together(self._batch, networks, rows, keys[rows])
            except EpisodeError as error:
                raise EpisodeError(first + error.row, error.problem) from error.__cause__
            if len(rows) > 1 and _global_randomness() != before:
                self._shares_randomness = True  # so its episodes repeat only if played one by one
            else:
                first += len(rows)
        return results

    def frames(self, policy: Policy, key: int) -> list[Array]:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        with self.make() as env:
            if "rgb_array" not in env.metadata.get("render_modes", ()):
                raise UsageError(
                    f"{self._registration.id} draws no pictures, so there is no replay."
                )
        with self.make(render_mode="rgb_array") as env:
            frames_per_step = FRAME_RATE / env.metadata.get("render_fps", FRAME_RATE)
            seed_globals(key)
            policy.reset()
            observation = env.reset(seed=seed_of(key))[0]
            frames, steps, ended = [env.render()], 0, False
            while not ended and len(frames) < MAX_FRAMES:
                observation, _, terminated, truncated, _ = env.step(policy(observation))
                steps, ended = steps + 1, terminated or truncated
                if (due := int(steps * frames_per_step) + 1 + ended - len(frames)) > 0:
                    frames += [env.render()] * due
        return frames[:MAX_FRAMES]

    def _new_batch(self) -> Separate:
        """Tries the task out here, where a hang or a crash is caught, and not in `setup`."""
        found, space = self._registration, self.spec().observation
        try:
            try_out(self.make, space, found.id, repeatable=self.repeatable)
        except UsageError:
            raise
        except Exception as error:
            raise failure(found.id, 0, error) from error
        altered = self.kwargs or found.kwargs or found.additional_wrappers
        native = found.entry_point == CartPoles.entry_point and not altered
        return (CartPoles if native else Separate)(self.make, space, found.id)

    def _inspect(self) -> TaskSpec:
        from evocore_gym import convert

        try:
            env = self.make()
        except UsageError:
            raise
        except Exception as error:
            reason = user_traceback(error).splitlines()[-1].partition(" was raised from")[0]
            raise UsageError(
                f"env: {self.id} cannot be made with env.kwargs={self.kwargs}. {reason}"
            ) from None
        with env:
            observation = convert.observation_space(env.observation_space)
            action = convert.action_space(env.action_space)
        axes = range(observation.size) if self.behaviour_axes is None else self.behaviour_axes
        if max(axes, default=0) >= observation.size:
            raise SettingError("env.behaviour_axes", f"the inputs are 0 to {observation.size - 1}.")
        target = self._registration.reward_threshold if self.target is None else self.target
        behaviours = 0 if self.behaviour == "none" else len(axes)
        return TaskSpec(observation, action, behaviours, None, True, target, CONFIRM_EPISODES)

    def _play_together(
        self, batch: Separate, networks: Networks, members: Array, keys: Array
    ) -> Floats:
        spec, count = self.spec(), len(members)
        runner = Runner(networks, members, spec.action.scaling())
        inputs = batch.reset(keys)
        returns, steps, seen = np.zeros(count), np.zeros(count), np.zeros(inputs.shape)
        rows, step = list(range(count)), 0
        while rows:
            outputs = runner(inputs)
            if np.isnan(outputs.sum()):  # an overflowing network fails, and never acts
                failed = [row for row in rows if np.isnan(outputs[row]).any()]
                returns[failed], steps[failed] = np.nan, step
                rows, outputs = [row for row in rows if row not in failed], np.nan_to_num(outputs)
            going, step = batch.step(rows, spec.action.decode(outputs), returns), step + 1
            if self.behaviour == "mean_observation":
                seen[rows] += inputs[rows]
            if len(going) < len(rows):
                steps[rows] = step
            rows = going
        behaviour = (
            seen / steps.clip(1)[:, None] if self.behaviour == "mean_observation" else inputs
        )
        axes = (
            slice(spec.behaviours)
            if self.behaviour_axes is None
            else self.behaviour_axes[: spec.behaviours]
        )
        return np.column_stack((returns, np.zeros(count), steps, behaviour[:, axes]))


def _global_randomness() -> tuple[Any, ...]:
    theirs: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), theirs[1].tobytes(), *theirs[2:]
