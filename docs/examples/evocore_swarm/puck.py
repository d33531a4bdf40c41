"""A compiled task. Each row of a block holds one number for each of 32 episodes."""

import attrs
import numpy as np

from evocore import CompiledTask, Physics, TaskSpec, setting
from evocore.compiled import BEHAVIOUR, FITNESS, SOLVED, Rows, Settings, kernel, uniform
from evocore.spaces import Box

X, Y, VX, VY, STATE_ROWS = range(5)
WIND, DT = range(2)
STEPS = 100


@kernel
def reset(state: Rows, observation: Rows, episode: Rows, settings: Settings) -> None:
    angle = 2.0 * np.pi * uniform(episode)
    state[X], state[Y] = np.cos(angle), np.sin(angle)
    observation[X], observation[Y] = state[X], state[Y]


@kernel
def step(state: Rows, action: Rows, observation: Rows, episode: Rows, settings: Settings) -> None:
    dt = settings[DT]
    state[VX] += dt * (np.clip(action[0], -1.0, 1.0) + settings[WIND])
    state[VY] += dt * np.clip(action[1], -1.0, 1.0)
    state[X] += dt * state[VX]
    state[Y] += dt * state[VY]
    for row in range(STATE_ROWS):
        observation[row] = state[row]

    distance = np.sqrt(state[X] ** 2 + state[Y] ** 2)
    episode[FITNESS] -= distance / STEPS
    episode[SOLVED] = distance < 0.05
    episode[BEHAVIOUR], episode[BEHAVIOUR + 1] = state[X], state[Y]


@attrs.define(slots=False)
class Puck(CompiledTask):
    """Push a puck from the unit circle to its centre, and hold it there."""

    wind: float = setting(0.0, "A sideways push, in m/s²", -1, 1, changeable=True)
    dt: float = setting(0.1, "One step, in s", 0.001, 1)

    def spec(self) -> TaskSpec:
        return TaskSpec(Box((4,)), Box.unit(2), behaviours=2, fitness_bounds=(-1.0, 0.0))

    def physics(self) -> Physics:
        return Physics(reset, step, STATE_ROWS, STEPS, (self.wind, self.dt))
