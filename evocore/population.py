"""The individuals of a run, as columns with one row each."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

FIELDS = ("ids", "parents", "genomes", "fitness", "behaviour", "score", "challenges")
REPEATS = "times_repeated"  # the column that `Population.pooled` counts in
RESERVE = "is_reserve"  # a column that marks survivors who are no elites, such as dominated ones


@attrs.define(eq=False)
class Population:
    """n individuals. Treat the arrays as read-only: records and observers may share them.

    Attributes:
        ids: [n] Unique within the run.
        parents: [n, k] The parents' ids, or -1.
        genomes: [n, width] Any dtype without objects. If widths vary, zeros are padding.
        fitness: [n] Higher is better. A failed evaluation is -inf.
        behaviour: [n, behaviours]
        score: [n] What selection acts on: the archive's verdict, or -inf after a failure.
        challenges: [n] For a candidate, the row of the kept population that it may replace, or -1.
        columns: The task's named results and plugins' own arrays, [n, ...]. They travel with their
            rows, and are zero for rows that lack them.
    """

    ids: Indices
    parents: Indices
    genomes: Array
    fitness: Floats
    behaviour: Floats
    score: Floats
    challenges: Indices
    columns: dict[str, Array]
    _room: "Population | None" = attrs.field(default=None, init=False, repr=False)  # see `put`
    _halves: tuple[Array, Array, Array] | None = attrs.field(  # of genomes, and then their whole
        default=None, init=False, repr=False
    )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices) -> "Population":
        """A copy of the given rows, in the given order."""
        return Population(
            self.ids.take(rows),
            self.parents.take(rows, 0),
            self.genomes.take(rows, 0),
            self.fitness.take(rows),
            self.behaviour.take(rows, 0),
            self.score.take(rows),
            self.challenges.take(rows),
            {name: column.take(rows, 0) for name, column in self.columns.items()},
        )

    def split(self, count: int) -> tuple["Population", "Population"]:
        """Views of the first `count` rows, and of the rest."""
        front, back = self._view(slice(count)), self._view(slice(count, None))
        front._halves = front.genomes, back.genomes, self.genomes
        return front, back

    def join(self, other: "Population") -> "Population":
        """These rows, then those of `other`."""
        if not len(other.ids):
            return self
        if not len(self.ids):
            return other
        top, bottom, genomes = self._halves or (None, None, self.genomes)
        if self.genomes is not top or other.genomes is not bottom:  # or else `split` is undone
            genomes = stack(self.genomes, other.genomes)
        return Population(
            np.concatenate((self.ids, other.ids)),
            stack(self.parents, other.parents),
            genomes,
            np.concatenate((self.fitness, other.fitness)),
            np.concatenate((self.behaviour, other.behaviour)),
            np.concatenate((self.score, other.score)),
            np.concatenate((self.challenges, other.challenges)),
            {
                name: stack(self._column(name, like), other._column(name, like))
                for name, like in (self.columns | other.columns).items()
            },
        )

    def replace(self, rows: Indices, other: "Population", other_rows: Indices) -> "Population":
        """A copy in which `rows` are those of `other` at `other_rows`."""
        if not len(rows):
            return self
        chosen = np.arange(len(self))
        chosen[rows] = len(self) + other_rows
        return self.join(other).take(chosen)

    def put(self, rows: Indices, other: "Population", other_rows: Indices) -> "Population":
        """As `replace`, at a cost that does not grow with the rows held, for a large archive.

        Rows from `len(self)` up are added, and must leave no gap. The result may share its arrays
        with this population, which must not be used again.
        """
        if not len(rows):
            return self
        count, room = max(len(self), int(rows.max()) + 1), self._room
        if room is None or len(room) < count or not self._is_front_of(room, other):
            room = self.join(other.take(other_rows))  # for the widths and columns of both
            room = room.take(np.arange(count + count // 2).clip(max=len(room) - 1))
        for name in FIELDS:
            _write(getattr(room, name), rows, getattr(other, name).take(other_rows, 0))
        for name, column in room.columns.items():
            _write(column, rows, other._column(name, column).take(other_rows, 0))
        front = room._view(slice(count))
        front._room = room
        return front

    def truncate(self, count: int) -> "Population":
        """The first `count` rows. As after `put`, this population must not be used again."""
        front = self._view(slice(count))
        front._room = self._room
        return front

    def pooled(self, kept: "Population", results: Iterable[str]) -> "Population":
        """These candidates, with each of `Plan.repeats` holding its means over all its evaluations.

        Those are of the fitness, the behaviour and the named `results`. The column `REPEATS`
        counts the evaluations after the first.
        """
        repeats = np.zeros(len(self), np.int64)
        rows = np.flatnonzero(self.challenges >= 0)
        rows = rows[kept.ids[self.challenges[rows]] == self.ids[rows]]
        before = kept.take(self.challenges[rows])
        repeats[rows] = before._column(REPEATS, repeats) + 1
        share = 1.0 / (repeats[rows] + 1)  # of the latest in the mean

        def mean(latest: Floats, earlier: Floats) -> Floats:
            both = latest.copy()
            both[rows] = (latest[rows].T * share + earlier.T * (1.0 - share)).T
            return both

        columns: dict[str, Array] = {REPEATS: repeats}
        for name in results if len(rows) else ():
            latest = self.columns[name]
            columns[name] = mean(latest, before.columns[name][:, : latest.shape[1]])
        return attrs.evolve(
            self,
            fitness=mean(self.fitness, before.fitness),
            behaviour=mean(self.behaviour, before.behaviour),
            columns=self.columns | columns,
        )

    def _is_front_of(self, room: "Population", new: "Population") -> bool:
        """Whether these rows still lie in `room`, and it is wide enough for the `new` ones."""
        for name in FIELDS:
            held = getattr(room, name)
            if getattr(self, name).base is not held or _is_wider(getattr(new, name), held):
                return False
        if not self.columns.keys() | new.columns.keys() <= room.columns.keys():
            return False
        return all(a.base is room.columns[name] for name, a in self.columns.items()) and not any(
            _is_wider(array, room.columns[name]) for name, array in new.columns.items()
        )

    def with_columns(self, **columns: Array) -> "Population":
        """The same rows with columns added or replaced."""
        return attrs.evolve(self, columns=self.columns | columns)

    def to_arrays(self) -> dict[str, Array]:
        """Every column by name, for a checkpoint."""
        own = {name: getattr(self, name) for name in FIELDS}
        return own | {f"columns/{name}": array for name, array in self.columns.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Population":
        """The inverse of `to_arrays`."""
        if len({len(array) for array in arrays.values()}) != 1:
            raise ValueError("its columns differ in length")
        own = {name: array for name, array in arrays.items() if not name.startswith("columns/")}
        return cls(**own, columns=under("columns/", arrays))

    def _view(self, rows: slice) -> "Population":
        return Population(
            self.ids[rows],
            self.parents[rows],
            self.genomes[rows],
            self.fitness[rows],
            self.behaviour[rows],
            self.score[rows],
            self.challenges[rows],
            {name: column[rows] for name, column in self.columns.items()},
        )

    def _column(self, name: str, like: Array) -> Array:
        found = self.columns.get(name)
        return np.zeros((len(self), *like.shape[1:]), like.dtype) if found is None else found


def _is_wider(array: Array, other: Array) -> bool:
    return array.shape[1:] > other.shape[1:]


def _write(array: Array, rows: Indices, values: Array) -> None:
    """`array[rows] = values`, which are padded with zeros if they are narrower."""
    if array.ndim > 1 and _is_wider(array, values):
        array[rows] = np.zeros((), array.dtype)
        array[rows, : values.shape[1]] = values
    else:
        array[rows] = values


def stack(top: Array, bottom: Array) -> Array:
    """One array above the other. The narrower of two tables is padded with zeros."""
    if top.dtype.names:  # numpy copies records field by field, and bytes in one go
        return stack(_as_bytes(top), _as_bytes(bottom)).view(top.dtype)
    if top.ndim == 1 or top.shape[1:] == bottom.shape[1:]:
        return np.concatenate((top, bottom))
    both = np.zeros((len(top) + len(bottom), max(top.shape[1], bottom.shape[1])), top.dtype)
    both[: len(top), : top.shape[1]] = top
    both[len(top) :, : bottom.shape[1]] = bottom
    return both


def _as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).view(np.uint8)


def as_numbers(values: Any) -> Floats | None:
    """A user's result as a new array, with NaN for what is masked. None if it is not numbers."""
    if isinstance(values, list | tuple) and any(hasattr(item, "mask") for item in values):
        values = [as_numbers(item) for item in values]
    try:
        array = np.asanyarray(values)
    except ValueError:  # rows of different lengths
        return None
    if array.dtype.kind not in "biuf":
        return None
    numbers = np.array(array, np.float64, order="C")
    if type(array) is not np.ndarray:
        numbers[np.ma.getmaskarray(array)] = np.nan
    return numbers


def under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    """The arrays whose names start with `prefix`, without it."""
    return {name[len(prefix) :]: a for name, a in arrays.items() if name.startswith(prefix)}
