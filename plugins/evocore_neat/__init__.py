"""NEAT (Stanley & Miikkulainen 2002), with the defaults of Sunagawa, Yamaguchi & Nakaoka 2022."""

from collections.abc import Callable
from typing import Any

from evocore import Genome, Selection, Variation, hookimpl
from evocore_neat import sections
from evocore_neat.genome import NeatGenome
from evocore_neat.selection import NeatSelection
from evocore_neat.variation import NeatVariation

__all__ = ["NeatGenome", "NeatSelection", "NeatVariation"]


@hookimpl
def evocore_genomes() -> dict[str, type[Genome]]:
    return {"neat": NeatGenome}


@hookimpl
def evocore_variations() -> dict[str, type[Variation]]:
    return {"neat": NeatVariation}


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"neat": NeatSelection}


@hookimpl
def evocore_report_sections() -> dict[str, Callable[[Any], None]]:
    return {"Species": sections.species, "Topologies": sections.topologies}
