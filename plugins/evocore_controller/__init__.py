"""`algo=controller`: an evolution strategy arranged to find a good control policy in few steps."""

from evocore import Genome, Selection, Variation, hookimpl
from evocore_controller.genome import ControllerGenome
from evocore_controller.selection import ControllerSelection
from evocore_controller.variation import Controller

__all__ = ["Controller", "ControllerGenome", "ControllerSelection"]


@hookimpl
def evocore_genomes() -> dict[str, type[Genome]]:
    return {"controller": ControllerGenome}


@hookimpl
def evocore_variations() -> dict[str, type[Variation]]:
    return {"controller": Controller}


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"controller": ControllerSelection}
