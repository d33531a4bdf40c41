"""One search from one starting policy, with the effort that it spends on a generation."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from evocore import Array, Floats
from evocore_fixed.normaliser import Normaliser

AVERAGING = 1.5  # the average moves by this share of the way, over √generations
LATE_SHARE, HORIZON_RATE = 0.25, 0.3  # the share of late ends that is tolerated, and the response
WINDOW_GENERATIONS = 10, 200  # the least and the most
LEAST_GAIN, GAIN_ERRORS = 0.03, 0.5  # progress exceeds this share, plus so many standard errors
SHRINKING = 0.7  # of σ, with each stage on whole episodes


class Window(NamedTuple):
    """How some generations in a row went.

    Attributes:
        level: The mean return of the better half, as if episodes had been whole.
        error: Its standard error.
        stage: The attempt's at the time.
    """

    level: float
    error: float
    stage: int


@attrs.define(eq=False)
class Attempt:
    """The state of a (μ/μ_w, λ) evolution strategy, and how it has done so far.

    Attributes:
        number: 0 for a run's first.
        mean: A genome.
        average: A moving average of the mean, which is the better policy where ranks are noisy.
        best: The average after the window with the highest level.
        normaliser: That of the observations which this attempt has met.
        scale: The factor on the run's σ.
        population, episodes, horizon: Who plays how often, and for how many steps at most.
        stage: It rises by one with each `advance`.
        played: Its steps so far.
        history: The window under way: a row of steps and level for each generation.
        finished: A `Window` in each row.
    """

    number: int
    mean: Floats
    average: Floats
    best: Floats
    normaliser: Normaliser
    scale: float
    population: int
    horizon: int
    episodes: int = 1
    stage: int = 0
    generation: int = 0
    played: float = 0.0
    history: Floats = attrs.Factory(lambda: np.zeros((0, 2)))
    finished: Floats = attrs.Factory(lambda: np.zeros((0, len(Window._fields))))

    @property
    def age(self) -> int:
        """In windows."""
        return len(self.finished)

    def window(self, index: int) -> Window:
        """A finished one, counted as in a list."""
        return Window(*self.finished[index])

    def move(self, change: Floats) -> None:
        """Adds to the mean. The average forgets faster at first, when the mean moves most."""
        self.mean = self.mean + change
        rate = min(AVERAGING / math.sqrt(1 + self.generation), 1.0)
        self.average = self.average + rate * (self.mean - self.average)

    def lengthen(self, horizon: float, whole: int) -> None:
        """Makes episodes at least so long from now on."""
        self.horizon = min(max(self.horizon, round(horizon)), whole)

    def follow_late_ends(self, lengths: Floats, whole: int) -> None:
        """Lengthens episodes while many end in their second half."""
        late = ((lengths < self.horizon) & (lengths > self.horizon / 2)).mean()
        self.lengthen(self.horizon * math.exp(HORIZON_RATE * (late - LATE_SHARE)), whole)

    def note(self, steps: float, returns: Floats, window_steps: float) -> bool:
        """Adds a generation to the window. Returns whether that completes it."""
        level = np.sort(returns)[len(returns) // 2 :].mean()
        self.history = np.vstack((self.history, (steps, level)))
        played, levels = self.history.T
        least, most = WINDOW_GENERATIONS
        if len(levels) < (least if played.sum() >= window_steps else most):
            return False
        jitter = math.sqrt(np.square(np.diff(levels)).mean() / 2)  # a deviation that omits trend
        window = Window(levels.mean(), jitter / math.sqrt(len(levels)), self.stage)
        if all(window.level >= Window(*row).level for row in self.finished):
            self.best = self.average
        self.history, self.finished = self.history[:0], np.vstack((self.finished, window))
        return True

    @property
    def has_stalled(self) -> bool:
        """Whether the last window beat the one before by no more than chance and a few per cent."""
        if self.age < 2:
            return False
        earlier, last = self.window(-2), self.window(-1)
        needed = GAIN_ERRORS * math.hypot(earlier.error, last.error)
        needed += LEAST_GAIN * abs(earlier.level)
        return earlier.stage == last.stage and last.level - earlier.level <= needed

    def advance(self, whole: int, most_episodes: int, largest_population: int) -> None:
        """Doubles the horizon. Once that is whole, it shrinks σ and doubles the effort."""
        self.stage += 1
        if self.horizon < whole:
            self.lengthen(2 * self.horizon, whole)
        elif self.episodes < most_episodes:
            self.episodes, self.scale = 2 * self.episodes, SHRINKING * self.scale
        elif self.population < largest_population:
            self.population, self.scale = 2 * self.population, SHRINKING * self.scale

    def forget_progress(self) -> None:
        """Returns from now on do not compare with earlier ones."""
        self.history, self.finished = self.history[:0], self.finished[:0]

    def get_state(self) -> dict[str, Array]:
        """Everything, as plain arrays."""
        own = attrs.asdict(self)
        own |= {f"inputs_{name}": array for name, array in own.pop("normaliser").items()}
        return {name: np.array(value) for name, value in own.items()}

    @classmethod
    def from_state(cls, arrays: dict[str, Array]) -> "Attempt":
        """The inverse of `get_state`."""
        values: dict[str, Any] = {
            name: array.copy() if array.ndim else array.item()
            for name, array in arrays.items()
            if not name.startswith("inputs_")
        }
        return cls(normaliser=Normaliser(**named_after("inputs_", arrays)), **values)


def named_after(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    """The arrays whose names start with `prefix`, without it."""
    return {name[len(prefix) :]: a for name, a in arrays.items() if name.startswith(prefix)}
