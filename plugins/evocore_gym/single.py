"""Episodes of a Gymnasium task, one at a time. That is right whatever its copies share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evocore import Array, Floats, Phenotypes, Policy, TaskSpec
from evocore.spaces import Box, Observation, needs_mask
from evocore_gym.copies import Copies
from evocore_gym.custom_behaviour import CustomBehaviour
from evocore_gym.episode_inputs import EpisodeInputs
from evocore_gym.protocol import as_number, as_rewards, failure, masked, start_episode


def encoder(space: Observation) -> Callable[[Any], Array] | None:
    """What flattens an observation, or None if it is flat already."""
    return None if isinstance(space, Box) and len(space.shape) == 1 else space.encode


def raw_policy(network: Phenotypes, spec: TaskSpec) -> Policy:
    """From flat inputs to scaled outputs. Unlike a discrete action, those still show a NaN."""
    action = spec.action
    if isinstance(action, Box):
        outputs = Box((action.size,), action.low, action.high)
    else:
        outputs = Box((action.size,))
    return Policy(network, Box((spec.observation.size,)), outputs)


class OneAtATime:
    """Plays each episode to its end before the next begins, on one environment."""

    largest = 1

    def __init__(
        self,
        copies: Copies,
        spec: TaskSpec,
        behaviour: str,
        logs_inputs: bool,
        custom: CustomBehaviour | None,
    ) -> None:
        self._copies, self._spec, self._custom = copies, spec, custom
        self._seen = EpisodeInputs(
            spec.observation.size, "none" if custom else behaviour, logs_inputs
        )

    def moments(self) -> Floats:
        """Those of the latest `play`, if it logs inputs."""
        return self._seen.moments[None]

    def play(self, networks: Phenotypes, keys: Array, limit: float) -> tuple[Floats, Floats, Array]:
        """The return, steps and behaviour of one network, each as a batch of one.

        With several objectives, the return is a vector.
        """
        spec, name, seen, custom = self._spec, self._copies.recipe.name, self._seen, self._custom
        policy = raw_policy(networks, spec)
        encode, decode = encoder(spec.observation), spec.action.decode
        obeys_masks = needs_mask(spec.action)
        objectives, steps = spec.results.get("objective"), 0
        total: Any = np.zeros(objectives) if objectives else 0.0
        (env,) = self._copies.take(1)
        try:
            observation, info = start_episode(env, int(keys[0]), name)
            inputs = seen.start(encode(observation) if encode else observation)
            if custom:
                custom.start(inputs, info)
            while steps < limit:
                outputs = policy(inputs)
                if any(map(math.isnan, outputs.tolist())):  # such a network fails, and never acts
                    total += math.nan
                    break
                action = decode(
                    masked(spec.action, outputs, info, name) if obeys_masks else outputs
                )
                observation, reward, terminated, truncated, info = env.step(action)
                inputs = seen.step(encode(observation) if encode else observation)
                if objectives:
                    total += as_rewards(reward, objectives, name)
                elif isinstance(reward, float):
                    total += float(reward)
                else:
                    total += as_number(reward, name)
                steps += 1
                if custom:
                    custom.step(action, inputs, info)
                if terminated or truncated:
                    break
            behaviour = seen.finish(steps)
            if custom:
                behaviour = np.zeros(0) if np.isnan(total).any() else custom.result()
        except Exception as error:
            raise failure(name, 0, error) from error
        return np.array([total]), np.array([steps], float), behaviour[None]
