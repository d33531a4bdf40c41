"""Several episodes of a Gymnasium task that advance together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evocore import Array, EpisodeError, user_traceback
from evocore.spaces import Box, Observation


def seed_of(key: int) -> int:
    """An episode's seed. Many tasks accept only 32 bits."""
    return key % 2**32


def failure(name: str, row: int, error: Exception) -> EpisodeError:
    """The error for a task that raised, with its own traceback."""
    return EpisodeError(row, f"{name} raised:\n{user_traceback(error)}")


class Separate:
    """One environment for each episode. They are made when needed, and used again."""

    largest = 32

    def __init__(self, make: Callable[[], Any], space: Observation, name: str) -> None:
        self._make, self._name, self._size = make, name, space.size
        self._encode = None if isinstance(space, Box) and len(space.shape) == 1 else space.encode
        self._envs: list[Any] = []
        self._inputs: Array = np.zeros(0)

    def reset(self, keys: Array) -> Array:
        """Starts an episode for each key. Returns the inputs, [n, size], which `step` updates."""
        self._inputs = np.zeros((len(keys), self._size), np.float32)
        row = 0
        try:
            self._envs += [self._make() for _ in range(len(keys) - len(self._envs))]
            for row, key in enumerate(keys.tolist()):
                observation = self._envs[row].reset(seed=seed_of(key))[0]
                self._inputs[row] = self._encode(observation) if self._encode else observation
        except Exception as error:
            raise self._failure(row, error) from error
        return self._inputs

    def step(self, rows: list[int], actions: Array, returns: Array) -> list[int]:
        """Steps `rows`, and adds to their `returns`. Gives the rows that go on."""
        envs, inputs, encode, going, row = self._envs, self._inputs, self._encode, [], 0
        each = actions.tolist() if actions.ndim == 1 and actions.dtype.kind == "i" else actions
        try:
            for row in rows:
                observation, reward, terminated, truncated, _ = envs[row].step(each[row])
                inputs[row] = encode(observation) if encode else observation
                returns[row] += reward if isinstance(reward, float) else np.asarray(reward).item()
                if not (terminated or truncated):
                    going.append(row)
        except Exception as error:
            raise self._failure(row, error) from error
        return going

    def _failure(self, row: int, error: Exception) -> EpisodeError:
        self._envs = []
        return failure(self._name, row, error)


class CartPoles(Separate):
    """Gymnasium's own vector CartPole, started from the states that separate ones would have."""

    largest = 1024
    entry_point = "gymnasium.envs.classic_control.cartpole:CartPoleEnv"

    def reset(self, keys: Array) -> Array:
        from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

        states = []
        for row in range(len(keys)):
            super().reset(keys[row : row + 1])
            states.append(self._envs[0].unwrapped.state)
        kind: Any = CartPoleVectorEnv
        self._vector = kind(len(keys), self._envs[0].spec.max_episode_steps)
        self._vector.reset(seed=0)
        self._vector.state = np.array(states).T.copy()
        self._going, self._inputs = np.ones(len(keys), bool), np.array(states, np.float32)
        return self._inputs

    def step(self, rows: list[int], actions: Array, returns: Array) -> list[int]:
        observations, rewards, terminated, truncated, _ = self._vector.step(actions)
        np.copyto(self._inputs, observations, where=self._going[:, None])
        returns += rewards * self._going
        self._going &= ~(terminated | truncated | np.isnan(returns))
        if np.count_nonzero(self._going) == len(rows):
            return rows
        going: list[int] = self._going.nonzero()[0].tolist()
        return going
