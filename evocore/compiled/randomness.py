"""Counter-based random numbers: a draw depends on its episode's key and on nothing else."""

import numpy as np
from numpy.typing import NDArray

from evocore.compiled.block import DRAWS, KEY_HIGH, KEY_LOW, Lanes, Rows, as_bits, from_bits
from evocore.compiled.jit import helper, kernel
from evocore.compiled.on_numpy import NumpyRows


@helper
def mix(a: int | np.integer, b: int | np.integer) -> np.uint64:
    """Hashes two 64-bit integers into one, with SplitMix64's finaliser."""
    z = np.uint64(a) * np.uint64(0xD1342543DE82EF95) + np.uint64(b) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def episode_keys(
    seed: int, stream: int, generation: int, individuals: int, episodes: int
) -> NDArray[np.uint64]:
    """The key of every episode of a generation, with shape [individuals, episodes]."""
    keys = np.empty((individuals, episodes), np.uint64)
    base = mix(mix(seed, stream), generation)
    for individual in range(individuals):
        for episode in range(episodes):
            keys[individual, episode] = mix(mix(base, individual), episode)
    return keys


@helper
def _scramble(x: Lanes) -> Lanes:
    """MurmurHash3's 32-bit finaliser."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)


@helper
def uniform(episode: Rows) -> Lanes:
    """The next number in [0, 1) of each lane's stream.

    Every lane draws at once. Draw outside any `if np.any(...)`, or a lane's numbers would depend
    on its neighbours.
    """
    draws = as_bits(episode[DRAWS]) + 0x9E3779B9
    episode[DRAWS] = from_bits(draws)
    bits = _scramble(_scramble(draws + as_bits(episode[KEY_LOW])) ^ as_bits(episode[KEY_HIGH]))
    return from_bits((bits >> 9) | 0x3F800000) - 1.0  # 23 random bits under the exponent of 1.0


@helper
def normal_radius(u: Lanes) -> Lanes:
    """Box and Muller's: the length of a pair of normal numbers, from a uniform one."""
    return np.sqrt(np.abs(2.0 * np.log(1.0 - u)))


@helper
def normal(episode: Rows) -> Lanes:
    """The next standard normal number of each lane's stream (Box-Muller)."""
    radius = normal_radius(uniform(episode))
    return radius * np.cos(2.0 * np.pi * uniform(episode))


class Random(NumpyRows):
    """The `rng` of a task's functions. As numpy's, but each call draws one number a lane."""

    def random(self) -> Lanes:
        """Uniform in [0, 1)."""
        return uniform(self)

    def uniform(self, low: Lanes = 0.0, high: Lanes = 1.0) -> Lanes:
        """Uniform between the two."""
        return low + (high - low) * uniform(self)

    def normal(self, loc: Lanes = 0.0, scale: Lanes = 1.0) -> Lanes:
        """Normal, with this mean and deviation."""
        return loc + scale * normal(self)

    def integers(self, low: Lanes, high: Lanes = None) -> Lanes:
        """Whole numbers from `low` to `high` - 1, or else from 0 to `low` - 1."""
        if high is None:
            return np.floor(low * uniform(self))
        return low + np.floor((high - low) * uniform(self))
