"""Random mazes that can be solved."""

import itertools
import math

import attrs
import numpy as np

from evocore import SettingError, setting
from evocore_maze.task import Navigation
from evocore_maze.world import World

CELL = 50.0
JITTER = 7.0  # of the inner corners, so that walls are askew and still 18 from a cell's centre

Cell = tuple[int, int]


def generate(layout: int, difficulty: int) -> tuple[World, list[Cell]]:
    """A maze on a grid of cells, and the cells of its one way from start to goal.

    The way crosses 2·difficulty + 2 borders. Of the cells that far along, the goal is the one
    nearest to the start in a straight line, which is the most deceptive.
    """
    rng, side, length = (
        np.random.default_rng([layout, difficulty]),
        3 + difficulty // 2,
        2 * difficulty + 2,
    )
    ways: dict[Cell, list[Cell]] = {}
    while not any(len(way) == length + 1 for way in ways.values()):
        ways = _carve(side, rng)
    way = min(
        (w for w in ways.values() if len(w) == length + 1), key=lambda w: math.dist(w[0], w[-1])
    )
    doors = {frozenset(other[-2:]) for other in ways.values()}

    corner = CELL * np.moveaxis(np.indices((side + 1, side + 1)), 0, -1)
    corner[1:-1, 1:-1] += rng.uniform(-JITTER, JITTER, (side - 1, side - 1, 2)).round()
    outline = corner[[0, side, side, 0, 0], [0, 0, side, side, 0]]
    walls = list(itertools.pairwise(outline))
    for i, j in itertools.product(range(side), repeat=2):
        if i and frozenset({(i - 1, j), (i, j)}) not in doors:
            walls.append((corner[i, j], corner[i, j + 1]))
        if j and frozenset({(i, j - 1), (i, j)}) not in doors:
            walls.append((corner[i, j], corner[i + 1, j]))
    start, goal = ((CELL * (i + 0.5), CELL * (j + 0.5)) for i, j in (way[0], way[-1]))
    return World(np.array(walls).reshape(-1, 4), start, 90.0 * int(rng.integers(4)), goal), way


def _carve(side: int, rng: np.random.Generator) -> dict[Cell, list[Cell]]:
    """A spanning tree by random depth-first search: the way from its root to each cell."""
    root = int(rng.integers(side)), int(rng.integers(side))
    ways, trail = {root: [root]}, [root]
    while trail:
        i, j = trail[-1]
        around = (i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)
        if new := [
            cell for cell in around if cell not in ways and 0 <= min(cell) <= max(cell) < side
        ]:
            trail.append(new[rng.integers(len(new))])
            ways[trail[-1]] = list(trail)
        else:
            trail.pop()
    return ways


@attrs.define(slots=False)
class RandomMaze(Navigation):
    """The maze robot on a generated map that always has a way to the goal."""

    layout: int = setting(0, "The map's own seed", 0, 2**63 - 1)
    difficulty: int = setting(5, "The way to the goal is 2·this + 2 cells long", 1, 6)

    def load(self) -> World:
        if self.radius > CELL / 2 - JITTER - 2:
            raise SettingError(
                "radius", f"past {CELL / 2 - JITTER - 2:g} the robot may not fit through."
            )
        return generate(self.layout, self.difficulty)[0]
