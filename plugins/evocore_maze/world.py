"""A maze's geometry, and the text format that stores it."""

import math
import re
from pathlib import Path

import attrs
import numpy as np

from evocore import Floats, UsageError

MAX_WALLS = 10_000
MAX_COORDINATE = 100_000  # float32 still resolves a hundredth of a unit here
MAX_BYTES = 5_000_000
HEADER = (
    ("the number of walls", 1),
    ("the start, x y", 2),
    ("the heading", 1),
    ("the goal, x y", 2),
)


@attrs.frozen(eq=False)
class World:
    """Walls [n, 4] as x1 y1 x2 y2, with y pointing down, and a heading in degrees."""

    walls: Floats
    start: tuple[float, float]
    heading: float
    goal: tuple[float, float]

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest x and y of everything on the map."""
        points = np.vstack((self.walls.reshape(-1, 2), self.start, self.goal))
        return points.min(0), points.max(0)

    @property
    def diagonal(self) -> float:
        """The length that distances are divided by."""
        return max(math.dist(*self.bounds), 1.0)

    def clearance(self, point: tuple[float, float]) -> Floats:
        """The distance from `point` to each wall."""
        offset, along = point - self.walls[:, :2], self.walls[:, 2:] - self.walls[:, :2]
        share = (offset * along).sum(1) / np.maximum((along**2).sum(1), 1e-30)
        distances: Floats = np.hypot(*(offset - share.clip(0, 1)[:, None] * along).T)
        return distances


def read_map(path: Path, radius: float) -> World:
    """Reads the classic format, for a robot of this radius. Errors name the file and line."""
    rows = _rows(path)

    def fault(index: int, problem: str) -> UsageError:
        return UsageError(f"{path}, line {rows[index][0] if rows else 1}: {problem}")

    for index, (_, numbers) in enumerate(rows):
        what, size = HEADER[index] if index < len(HEADER) else ("a wall, x1 y1 x2 y2", 4)
        if len(numbers) != size:
            hint = " Write decimals with a point." * (len(numbers) > size)
            raise fault(index, f"expected {what}, but found {len(numbers)} numbers.{hint}")
    if len(rows) < len(HEADER):
        raise fault(-1, f"the map ends before {HEADER[len(rows)][0]}.")
    (count,), (x, y), (heading,), (goal_x, goal_y), *walls = (numbers for _, numbers in rows)
    if max(count, len(walls)) > MAX_WALLS:
        raise fault(0, f"the limit is {MAX_WALLS:,} walls.")
    if count != len(walls):
        raise fault(0, f"this says {count:g} walls, but {len(walls)} follow. Correct one of them.")
    world = World(np.array(walls).reshape(-1, 4), (x, y), heading, (goal_x, goal_y))
    for wall in np.flatnonzero(world.clearance(world.start) < radius):
        raise fault(
            1,
            f"the robot, of radius {radius:g}, starts inside the wall of line "
            f"{rows[len(HEADER) + wall][0]}. Move the start.",
        )
    return world


def _rows(path: Path) -> list[tuple[int, list[float]]]:
    """The line number and numbers of each line that has any."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a map.")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"Cannot read the map {path}: {error.strerror}.") from None
    if "\0" in text:
        raise UsageError(f"{path}, line 1: this is not UTF-8 text. Save the map as UTF-8.")
    rows: list[tuple[int, list[float]]] = []
    for number, line in enumerate(text.split("\n"), 1):
        data = line.partition("#")[0].replace("−", "-")
        if re.search(r"\d\s*;", data):  # spreadsheets that separate with ; write decimals with ,
            data = data.replace(",", ".")
        words = re.findall(r"""[^\s,;|"']+""", data)
        if words and (rows or not _is_title(words[0])):
            rows.append((number, [_number(word, f"{path}, line {number}") for word in words]))
    return rows


def _is_title(word: str) -> bool:
    return word[0].isalpha() and word.lower() not in ("nan", "inf", "infinity")


def _number(word: str, place: str) -> float:
    try:
        value = float(word)
    except ValueError:
        raise UsageError(f"{place}: {word!r:.40} is not a number. Start comments with #.") from None
    if not abs(value) <= MAX_COORDINATE:
        raise UsageError(f"{place}: {word:.40} is not a finite number within ±{MAX_COORDINATE:,}.")
    return value
