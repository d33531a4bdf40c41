"""Particle swarm optimisation, and a puck to steer."""

from pathlib import Path

from evocore import Environment, Selection, Variation, hookimpl
from evocore_swarm.puck import Puck
from evocore_swarm.swarm import Flight, PersonalBests


@hookimpl
def evocore_variations() -> dict[str, type[Variation]]:
    return {"pso": Flight}


@hookimpl
def evocore_selections() -> dict[str, type[Selection]]:
    return {"pso": PersonalBests}


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"puck": Puck}


@hookimpl
def evocore_config_dirs() -> list[Path]:
    return [Path(__file__).with_name("conf")]
