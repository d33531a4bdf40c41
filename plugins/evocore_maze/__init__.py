"""The maze robot of Lehman & Stanley 2011."""

from evocore import Environment, hookimpl
from evocore_maze.task import Maze

__all__ = ["Maze"]


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"maze": Maze}
