"""Novelty decay (Mason, Duggan & Howley, Eq. 3): nothing stays new."""

from collections.abc import Callable
from typing import Any

import attrs
from numpy.random import Generator

from evocore import Archive, Floats, Population, hookimpl, setting
from evocore_novelty import Novelty
from evocore_novelty_decay import sections


@attrs.define(slots=False)
class Decay(Novelty):
    """Novelty, where a remembered score shrinks by the factor δ each generation."""

    delta: float = setting(0.99, "δ", 0, 1, changeable=True)

    def score(
        self, fresh: Population, remembered: Population, rng: Generator
    ) -> tuple[Floats, Floats]:
        return self.measure(fresh, remembered, len(fresh), rng), remembered.score * self.delta


@hookimpl
def evocore_archives() -> dict[str, type[Archive]]:
    return {"decay": Decay}


@hookimpl
def evocore_report_sections() -> dict[str, Callable[[Any], None]]:
    return {"Novelty decay": sections.decay}
