"""The inputs of one episode. It gives what `Behaviours` and `InputLog` give, bit for bit.

A call to numpy costs as much as a step of a small task, so it adds up many steps at once.
"""

from typing import Any

import numpy as np

from evocore import Array, Floats

STEPS = 64  # that are held before they are added up


class EpisodeInputs:
    """Follows one episode after another.

    Attributes:
        moments: Once `finish` was called, the episode's row of `Moments`, if it logs inputs.
    """

    def __init__(self, size: int, behaviour: str, logs_inputs: bool) -> None:
        self._behaviour, self._logs_inputs = behaviour, logs_inputs
        self._held = np.zeros((1 + STEPS, size), np.float32)  # before those steps, and after each
        self._rows = list(self._held)

    def start(self, observation: Any) -> Array:
        """Takes the first flat observation, and returns it as inputs."""
        inputs: Array = self._rows[0]
        inputs[...] = observation
        self._count = 0
        self._latest = np.where(np.isfinite(inputs), inputs, np.float32(0))
        self._total = np.zeros(len(inputs))
        self.moments = np.zeros(1 + 2 * len(inputs))
        return inputs

    def step(self, observation: Any) -> Array:
        """Takes the flat observation after a step, and returns it as inputs."""
        if self._count == STEPS:
            self._add_up()
        self._count += 1
        inputs: Array = self._rows[self._count]
        inputs[...] = observation
        return inputs

    def finish(self, steps: int) -> Array:
        """Ends the episode, and returns its behaviour."""
        if self._count:
            self._add_up()
        if self._behaviour == "mean_observation":
            return self._total / max(steps, 1)
        return self._latest

    def _add_up(self) -> None:
        held = self._held[: self._count + 1]
        if self._logs_inputs:
            values = held[:-1].astype(np.float64)
            terms = np.hstack((np.ones((len(values), 1)), values, values**2))
            self.moments = _added_in_order(self.moments, terms)
        if self._behaviour != "none":
            self._observe(held[1:])
        self._held[0], self._count = held[-1], 0

    def _observe(self, after_steps: Array) -> None:
        if not np.isfinite(after_steps).all():
            after_steps = after_steps.copy()
            for row in after_steps:
                np.copyto(row, self._latest, where=~np.isfinite(row))
                self._latest = row
        self._latest = after_steps[-1].copy()
        if self._behaviour == "mean_observation":
            self._total = _added_in_order(self._total, after_steps)


def _added_in_order(total: Floats, terms: Array) -> Floats:
    """`sum` may add in pairs, which rounds differently."""
    result: Floats = np.vstack((total, terms)).cumsum(0)[-1]
    return result
