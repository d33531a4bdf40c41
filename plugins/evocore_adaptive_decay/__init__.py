"""Novelty decay whose δ finds its own value."""

import math

import attrs
import numpy as np
from numpy.random import Generator

from evocore import Archive, Floats, Population, hookimpl, setting, state
from evocore_novelty import Novelty

LEAST_LOSS, MOST_LOSS = 1e-5, 0.9


@attrs.define(slots=False)
class AdaptiveDecay(Novelty):
    """Novelty decay, where δ moves so that a steady share of the remembered is replaced."""

    turnover: float = setting(0.1, "The share to replace each generation", 0.001, 0.9)
    gain: float = setting(0.05, "How fast 1 − δ grows, as a share of itself, while none is", 0, 1)
    loss: float = state(lambda: 0.01)  # 1 − δ
    latest_batch: int = state(int)  # the least id of the previous generation's newborn

    def score(
        self, fresh: Population, remembered: Population, rng: Generator
    ) -> tuple[Floats, Floats]:
        if len(remembered):
            replaced = np.count_nonzero(remembered.ids >= self.latest_batch) / len(remembered)
            shortfall = max(1.0 - replaced / self.turnover, -5.0)
            self.loss = min(max(self.loss * math.exp(self.gain * shortfall), LEAST_LOSS), MOST_LOSS)
        self.latest_batch = self.newest + 1
        return self.measure(fresh, remembered, len(fresh), rng), remembered.score * (
            1.0 - self.loss
        )

    def record(self, evaluated: Population) -> dict[str, float]:
        return super().record(evaluated) | {"delta": 1.0 - self.loss}


@hookimpl
def evocore_archives() -> dict[str, type[Archive]]:
    return {"adaptive": AdaptiveDecay}
