"""The maze robot of Lehman & Stanley 2011."""

from collections.abc import Callable
from typing import Any

from evocore import Environment, hookimpl
from evocore_maze import sections
from evocore_maze.generator import RandomMaze
from evocore_maze.task import Maze

__all__ = ["Maze"]


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"maze": Maze, "maze_random": RandomMaze}


@hookimpl
def evocore_report_sections() -> dict[str, Callable[[Any], None]]:
    return {"Maze": sections.maze}
