"""Differential evolution (Storn & Price 1997)."""

from evocore import Selection, Variation, hookimpl
from evocore_de.selection import OneToOne
from evocore_de.variation import Differential

__all__ = ["Differential", "OneToOne"]


@hookimpl
def evocore_variations() -> dict[str, type[Variation]]:
    return {"de": Differential}


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"de": OneToOne}
