"""A Gymnasium environment as a task."""

import logging
import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import attrs
import msgspec
import numpy as np

from evocore import (
    Array,
    EpisodeError,
    Experiment,
    Floats,
    Phenotypes,
    Policy,
    Result,
    SettingError,
    SteppedTask,
    TaskSpec,
    UsageError,
    derived,
    kept_globals,
    load_callable,
    setting,
)
from evocore.spaces import Action, Box
from evocore_gym import replay, stock
from evocore_gym.batches import CartPoles, Interleaved
from evocore_gym.copies import Copies
from evocore_gym.custom_behaviour import CustomBehaviour, FromFunction, FromInfo
from evocore_gym.instance import SavedInstance
from evocore_gym.lookup import look_up
from evocore_gym.recipe import Recipe
from evocore_gym.single import OneAtATime
from evocore_gym.threshold import threshold_for
from evocore_gym.trial import ENDLESS_STEPS, LONGEST_EPISODE, Endings, Trial
from evocore_gym.unregistered import Given, can_make_environments, registration_of
from evocore_gym.wrappers import is_code, names_code, resolve

CONFIRM_EPISODES = 100  # Gymnasium's thresholds are means over this many


@attrs.define(slots=False)
class Gym(SteppedTask):
    """Any Gymnasium environment. Fitness is the return."""

    id: Any = setting(
        None, "Such as Acrobot-v1, module:Name-v0 or file.py:MyEnv", names_code=is_code
    )
    kwargs: dict[str, Any] = setting({}, "Keyword arguments for the task", changeable=True)
    wrappers: list[Any] | None = setting(
        None, "Innermost first: Name, file.py:Name or {name:Name,key:value}", names_code=names_code
    )
    action_mask: bool | None = setting(
        None, "Whether to obey info['action_mask']. Default: if the task gives one"
    )
    max_steps: int | None = setting(
        None, "Default: the task's limit, else 100,000, or 1,000 if it is endless", 1, 10**9
    )
    target: float | None = setting(
        None, "Solved at this mean return. Default: the task's", -1e300, 1e300
    )
    objectives: int = setting(1, "The numbers in a reward. Fitness is their mean return", 1, 100)
    behaviour: Literal["final_observation", "mean_observation", "none"] = setting(
        "final_observation", "What novelty compares"
    )
    behaviour_axes: list[int] | None = setting(
        None, "The inputs that count. Default: all", 0, 10**5
    )
    behaviour_keys: list[str] | None = setting(None, "Keys of info, in place of the inputs")
    behaviour_function: Any = setting(
        None, "file.py:name of a function (observations, actions, infos)", names_code=bool
    )
    behaviour_bounds: list[tuple[float, float]] | None = setting(
        None, "[low,high] for each number of a behaviour. Default: the observation's", -1e300, 1e300
    )
    # Both are neutral: on a task that passes the trial, neither changes a result.
    repeatable: bool = setting(
        True, "Whether to refuse a task that its seed does not determine", neutral=True
    )
    fresh_copies: bool = setting(False, "Make a new environment for each episode", neutral=True)
    _recipe: Recipe | None = derived()
    _spec: TaskSpec | None = derived()
    _copies: Copies | None = derived()
    _function: Any = derived()  # loaded once, so that an edit cannot reach a run
    _behaviour_length: int = derived(0)  # before `behaviour_axes` picks from it
    _kind: type | None = derived()  # the class within all wrappers
    _draws: bool = derived(False)
    _simulators: list[str] = derived([])
    _is_first_format: bool = derived(False)

    def registration(self) -> Any:
        """The `EnvSpec` to make. It is asked for once."""
        if self.id is None:
            raise SettingError("env.id", "name a Gymnasium task, such as env.id=Acrobot-v1.")
        if isinstance(self.id, str):
            return look_up(self.id, self.kwargs)
        if not (isinstance(self.id, Given) or can_make_environments(self.id)):
            raise SettingError("env.id", f"{self.id!r:.60} is no task. Try env.id=Acrobot-v1.")
        given = self.id if isinstance(self.id, Given) else Given(self.id)
        return registration_of(given.creator, given.name, self.kwargs)

    def copies_are_independent(self) -> bool:
        """Whether copies are known to share nothing, not even `random` or `np.random`.

        Their episodes then advance together, which is faster.
        """
        recipe = self.recipe()
        return stock.is_gymnasiums_own(recipe.creator) and not recipe.is_wrapped

    def recipe(self) -> Recipe:
        """The registration as it was when first asked for."""
        if self._recipe is None:
            self._recipe = Recipe.from_spec(self.registration(), resolve(self.wrappers or []))
        return self._recipe

    def make(self, **more: Any) -> Any:
        """A new environment, which the caller must close."""
        return attrs.evolve(self._new_copies(), kwargs=self.kwargs | more).make()

    def setup(self, experiment: Experiment) -> None:
        if "max_episode_steps" in self.kwargs:
            raise SettingError("env.kwargs.max_episode_steps", "use env.max_steps.")
        # Such a run goes on as it began: unrefused, cut at 1,000 steps, without masks, and with
        # the task's target whatever the length of an episode.
        self._is_first_format = experiment.format == 1
        self._settle_id(experiment)
        if self._is_first_format and self.target is None and self.max_steps:
            experiment.settle("env.target", self.recipe().env_spec.reward_threshold)
        self._settle_max_steps(experiment)
        self._settle_action_mask(experiment)
        self._try_out()

    def task_changed(self) -> None:
        super().task_changed()
        self._close_copies()
        before, self._spec = self._spec, None
        if before is not None:  # an archive's grid stays as it was laid out
            self._spec = attrs.evolve(self.spec(), behaviour_bounds=before.behaviour_bounds)
        if before not in (None, self.spec()):
            raise SettingError("env.kwargs", "that changes the task's spaces, which must stay.")
        if not self._is_first_format:
            self._try_out()

    def close(self) -> None:
        self._close_copies()
        super().close()

    def spec(self) -> TaskSpec:
        self._spec = self._spec or self._inspect()
        return self._spec

    def user_code(self) -> dict[str, object]:
        recipe = self.recipe()
        creator = recipe.creator
        code: dict[str, object] = {}
        if not recipe.unaltered:
            code = {
                "entry point": (
                    creator.description() if isinstance(creator, SavedInstance) else creator
                ),
                "registered kwargs": recipe.env_spec.kwargs,
                "registered step limit": recipe.env_spec.max_episode_steps,
                "registered threshold": recipe.env_spec.reward_threshold,
                "wrappers": recipe.wrappers,
            }
        if names_code(self.wrappers):
            code["env.wrappers"] = recipe.added
        if self.behaviour_function is not None:
            code["env.behaviour_function"] = self._behaviour_function()
        return code

    def libraries(self) -> list[str]:
        self.spec()
        return ["gymnasium", *self._simulators]

    def portable(self) -> Self:
        copy = super().portable()
        copy._spec, copy._recipe = self.spec(), self.recipe()
        copy._function, copy._kind = self._function, self._kind
        copy._behaviour_length = self._behaviour_length
        return copy

    def play(self, networks: Phenotypes, keys: Array) -> Floats:
        spec = self.spec()
        self._copies = self._copies or self._new_copies()
        player = self._player(self._copies, spec)
        axes = list(self.behaviour_axes or range(spec.behaviours))[: spec.behaviours]
        results = np.zeros((len(keys), spec.row_length))
        named = Result.BEHAVIOUR + spec.behaviours  # the column of the first objective
        moments = []
        for first in range(0, len(keys), player.largest):
            rows = np.arange(first, min(first + player.largest, len(keys)))
            try:
                returns, steps, behaviours = player.play(
                    networks.take(rows), keys[rows], self.step_limit or math.inf
                )
            except BaseException as error:
                self._close_copies()  # they were left in the middle of a step
                if isinstance(error, EpisodeError):
                    raise EpisodeError(first + error.row, error.problem) from error.__cause__
                raise
            if self.objectives > 1:
                results[rows, named:], returns = returns, returns.mean(1)
            results[rows, Result.FITNESS] = returns
            results[rows, Result.STEPS] = steps
            if behaviours.shape[1] == self._behaviour_length:
                results[rows, Result.BEHAVIOUR : named] = behaviours[:, axes]
            elif not np.isnan(returns).all():  # a network that fails has no behaviour of its own
                raise UsageError(
                    f"A behaviour has {behaviours.shape[1]} numbers, but had "
                    f"{self._behaviour_length} in the trial. Give every episode the same count."
                )
            if self.records_observations:
                moments.append(player.moments())
        return np.hstack((results, np.vstack(moments))) if moments else results

    def frames(self, policy: Policy, key: int) -> Iterable[Array]:
        spec = self.spec()
        if not self._draws:
            raise UsageError(f"{self.recipe().name} draws no pictures, so there is no replay.")
        return replay.frames(self._new_copies(), spec, policy, key)

    def _player(self, copies: Copies, spec: TaskSpec) -> OneAtATime | Interleaved:
        custom, logs_inputs = self._custom_behaviour(), self.records_observations
        # Only this one reads `info`, and vector rewards.
        if custom or self.action_mask or self.objectives > 1 or not copies.independent:
            return OneAtATime(copies, spec, self.behaviour, logs_inputs, custom)
        kind = CartPoles if CartPoles.can_play(copies) else Interleaved
        return kind(copies, spec, self.behaviour, logs_inputs)

    def _behaviour_function(self) -> Any:
        if self._function is None:
            self._function = load_callable(self.behaviour_function, "env.behaviour_function")
        return self._function

    def _custom_behaviour(self) -> CustomBehaviour | None:
        if self.behaviour_function is not None:
            if self.behaviour_keys or self.behaviour != "final_observation":
                raise SettingError(
                    "env.behaviour_function", "leave out env.behaviour_keys and env.behaviour."
                )
            return FromFunction(self._behaviour_function())
        if not self.behaviour_keys:
            return None
        if self.behaviour == "none":
            raise SettingError("env.behaviour_keys", "leave out env.behaviour=none.")
        return FromInfo(self.behaviour_keys, self.behaviour == "mean_observation")

    def _step_cap(self) -> int:
        return self.max_steps or self.recipe().env_spec.max_episode_steps or ENDLESS_STEPS

    def _new_copies(self) -> Copies:
        recipe = self.recipe()
        reusable = not self.fresh_copies and stock.is_reusable(self._kind or recipe.creator)
        independent = self.copies_are_independent()
        return Copies(recipe, self.kwargs, self._step_cap(), independent, reusable)

    def _close_copies(self) -> None:
        if self._copies is not None:
            self._copies.close()
        self._copies = None

    def _settle_id(self, experiment: Experiment) -> None:
        name = self.recipe().name
        if not isinstance(self.id, str):
            return
        source, colon, given = self.id.rpartition(":")
        if given != name:
            reason = f"Using {name}, the latest version of {given}."
            experiment.settle("env.id", source + colon + name, reason)

    def _settle_max_steps(self, experiment: Experiment) -> None:
        recipe = self.recipe()
        if self.max_steps or recipe.env_spec.max_episode_steps:
            return
        if self._is_first_format:
            cap, reason = ENDLESS_STEPS, ""
        else:
            cap, reason = _cap_for(recipe.name, self._trial(self.spec()).endings())
        experiment.settle("env.max_steps", cap, reason)
        self._spec = attrs.evolve(self.spec(), max_steps=cap)

    def _settle_action_mask(self, experiment: Experiment) -> None:
        spec = self.spec()
        if self.action_mask is not None or self._is_first_format or isinstance(spec.action, Box):
            return
        if self._trial(spec).gives_masks():
            reason = (
                f"{self.recipe().name} gives an action mask, which is obeyed. Call its champion "
                "as policy(observation, info)."
            )
            experiment.settle("env.action_mask", True, reason)
            self._spec = attrs.evolve(spec, action=_with_mask(spec.action))

    def _trial(self, spec: TaskSpec) -> Trial:
        obeys_masks = not self._is_first_format if self.action_mask is None else self.action_mask
        return Trial(self._new_copies(), spec, self.timeout, obeys_masks)

    def _try_out(self) -> None:
        if not self.repeatable:
            self._trial(self.spec()).check_form()
        elif problem := self._trial(self.spec()).why_unrepeatable():
            if not self._is_first_format:
                raise UsageError(problem)
            logging.getLogger("evocore").warning(problem)

    def _inspect(self) -> TaskSpec:
        from evocore_gym import convert

        with kept_globals(), self._new_copies().temporary() as env:
            observation = convert.observation_space(env.observation_space)
            action = convert.action_space(env.action_space)
            self._draws = "rgb_array" in env.metadata.get("render_modes", ())
            self._simulators = stock.simulators_of(env)
            self._kind = type(env.unwrapped)
            known = convert.input_bounds(env.observation_space)
            target, recipe = self.target, self.recipe()
            if target is None:
                target = threshold_for(env, recipe.env_spec, is_wrapped=bool(recipe.added))
        spec = TaskSpec(
            observation,
            _with_mask(action) if self.action_mask else action,
            target=target,
            confirm_episodes=CONFIRM_EPISODES,
            results={"objective": self.objectives} if self.objectives > 1 else {},
            max_steps=self._step_cap(),
        )
        if custom := self._custom_behaviour():
            known = [None] * self._trial(spec).behaviour_length(custom)
        self._behaviour_length = len(known)
        axes = range(len(known)) if self.behaviour_axes is None else self.behaviour_axes
        if max(axes, default=0) >= len(known):
            what = "behaviour's numbers" if custom else "inputs"
            raise SettingError("env.behaviour_axes", f"the {what} are 0 to {len(known) - 1}.")
        known = [] if self.behaviour == "none" else [known[axis] for axis in axes]
        return attrs.evolve(spec, behaviours=len(known), behaviour_bounds=self._bounds(known))

    def _bounds(
        self, known: list[tuple[float, float] | None]
    ) -> tuple[tuple[float, float], ...] | None:
        """The user's bounds of a behaviour, or else the `known` ones if none is missing."""
        given = self.behaviour_bounds
        if given is None:
            finite = tuple(pair for pair in known if pair is not None)
            return finite if finite and len(finite) == len(known) else None
        if len(given) != len(known) or any(low >= high for low, high in given):
            raise SettingError(
                "env.behaviour_bounds",
                f"a behaviour has {len(known)} numbers. Give [low,high] for each, with low < high.",
            )
        return tuple(given)


def _with_mask(action: Action) -> Action:
    if isinstance(action, Box):
        raise SettingError("env.action_mask", "the actions are a Box, which takes no mask.")
    return msgspec.structs.replace(action, needs_mask=True)


def _cap_for(name: str, endings: Endings) -> tuple[int, str]:
    """The step cap of a task without a limit, and the reason to show."""
    whole = f"played whole, up to env.max_steps={LONGEST_EPISODE}."
    if endings.longest > ENDLESS_STEPS:
        found = f"a trial episode ended by itself after {endings.longest:,} steps"
        return LONGEST_EPISODE, f"{name} has no step limit and {found}, so episodes are {whole}"
    if not endings.some_endless:
        found = "its episodes end by themselves"
        return LONGEST_EPISODE, f"{name} has no step limit and {found}, so they are {whole}"
    return ENDLESS_STEPS, (
        f"{name} has no step limit. A trial episode did not end, and none ended after more than "
        f"{ENDLESS_STEPS:,} steps, so episodes are cut at env.max_steps={ENDLESS_STEPS}. Set that "
        "for longer ones."
    )
