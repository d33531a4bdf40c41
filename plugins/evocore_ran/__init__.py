"""Recalculating archived novelty (Mason, Duggan & Howley)."""

import attrs
from numpy.random import Generator

from evocore import Archive, Floats, Population, hookimpl
from evocore_novelty import Novelty


@attrs.define(slots=False)
class Recalculated(Novelty):
    """Novelty, recomputed for remembered individuals each generation, on one scale with the new."""

    def score(
        self, fresh: Population, remembered: Population, rng: Generator
    ) -> tuple[Floats, Floats]:
        scores = self.measure(fresh, remembered, len(fresh) + len(remembered), rng)
        return scores[: len(fresh)], scores[len(fresh) :]


@hookimpl
def evocore_archives() -> dict[str, type[Archive]]:
    return {"ran": Recalculated}
