"""Exact nearest neighbours among a growing, or sliding, list of behaviours.

Points are stored as [dimensions, n], so that inner loops run over points. Euclidean distances stay
squared. `nearest[query]` holds the k least distances so far, rising, and infinity beyond them.
"""

import math

import numpy as np

from evocore import Floats, Indices
from evocore.compiled import helper, kernel

CHUNK = 256  # points whose distances stay in the nearest cache
BUILD_COST = 500  # of indexing a point, in distances
INDEX_DIMENSIONS = 8  # above this, an index would visit most points anyway


@helper
def _merge(
    query: tuple[Floats, int, Floats],
    points: tuple[Floats, Indices, int, bool],
    start: int,
    count: int,
    scratch: Floats,
) -> None:
    """Offers `count` points to one query. It skips its own id, and ids below the oldest."""
    (here, own_id, best), (axes, ids, oldest, manhattan) = query, points
    first, size, last = np.uint64(start), np.uint64(count), len(best) - 1  # unsigned: no wrapping
    for i in range(size):
        scratch[i] = 0.0
    for axis in range(len(axes)):
        centre = here[axis]
        for i in range(size):
            gap = axes[axis, first + i] - centre
            scratch[i] += abs(gap) if manhattan else gap * gap
    nearer, worst = 0, best[last]
    for i in range(size):
        nearer += scratch[i] < worst
    for i in range(size if nearer else np.uint64(0)):
        distance = scratch[i]
        if distance < best[last] and oldest <= ids[first + i] != own_id:
            below = 0.0
            for place in range(len(best)):  # an insertion without branches
                held = best[place]
                best[place], below = max(below, min(held, distance)), held


@kernel
def scan(
    queries: Floats,
    query_ids: Indices,
    axes: Floats,
    ids: Indices,
    start: int,
    end: int,
    manhattan: bool,
    nearest: Floats,
) -> None:
    """Offers the points from `start` to `end` to every query."""
    scratch, points = np.empty(CHUNK), (axes, ids, 0, manhattan)
    for first in range(start, end, CHUNK):
        for row in range(len(queries)):
            query = queries[row], query_ids[row], nearest[row]
            _merge(query, points, first, min(CHUNK, end - first), scratch)


@kernel
def _search(
    queries: Floats,
    query_ids: Indices,
    points: tuple[Floats, Indices, int, bool],
    low: Floats,
    high: Floats,
    leaf: int,
    nearest: Floats,
) -> None:
    """Offers each query its nearest leaf, then those whose box may still hold a neighbour."""
    scratch, reach, manhattan = np.empty(leaf), np.empty(low.shape[1]), points[3]
    for row in range(len(queries)):
        query = queries[row], query_ids[row], nearest[row]
        reach[:] = 0.0
        for axis in range(len(low)):
            centre = queries[row, axis]
            for box in range(len(reach)):
                gap = max(max(low[axis, box] - centre, centre - high[axis, box]), 0.0)
                reach[box] += gap if manhattan else gap * gap
        home = 0
        for box in range(len(reach)):
            home = box if reach[box] < reach[home] else home
        for turn in range(len(reach)):
            box = home ^ turn  # outward through the tree: the sibling, the cousins, ...
            if reach[box] < nearest[row, -1]:
                _merge(query, points, box * leaf, leaf, scratch)


class Index:
    """The leaves of a k-d tree over the first `size` points: 2^d equal boxes of about √n points."""

    def __init__(self, axes: Floats, ids: Indices) -> None:
        leaves = 1 << math.isqrt(len(ids)).bit_length()
        self.leaf = len(ids) // leaves
        self.size = leaves * self.leaf
        order = np.arange(self.size).reshape(1, -1)
        while len(order) < leaves:  # halve every box along its widest axis
            boxes = axes[:, order]
            widest = np.ptp(boxes, axis=2).argmax(0)
            halves = boxes[widest, np.arange(len(order))].argpartition(order.shape[1] // 2, 1)
            order = np.take_along_axis(order, halves, 1).reshape(2 * len(order), -1)
        self.axes, self.ids = axes.take(order.ravel(), 1), ids.take(order.ravel())
        boxes = self.axes.reshape(len(axes), leaves, self.leaf)
        self.low, self.high = boxes.min(2), boxes.max(2)


class Behaviours:
    """The archived behaviours, with the rising ids of their individuals. The oldest go first."""

    def __init__(self, dimensions: int, capacity: int | None, manhattan: bool) -> None:
        self._capacity, self._manhattan = capacity, manhattan
        self._axes, self._ids = np.empty((dimensions, 0)), np.empty(0, np.int64)
        self._start = self._end = 0  # the part of those buffers that counts
        self._index: Index | None = None
        self._unindexed = 0  # the newest, which the index lacks
        self._scanned = 0  # distances computed to those since the index was built

    def __len__(self) -> int:
        return self._end - self._start

    @property
    def points(self) -> Floats:
        """[n, dimensions]."""
        return self._axes[:, self._start : self._end].T

    @property
    def ids(self) -> Indices:
        """[n]."""
        return self._ids[self._start : self._end]

    def add(self, points: Floats, ids: Indices) -> None:
        """Appends behaviours, and forgets the oldest beyond the capacity."""
        count, held = len(ids), len(self)
        if self._end + count > len(self._ids):
            size = 2 * (held + count) + CHUNK
            axes, grown = np.empty((len(self._axes), size)), np.empty(size, np.int64)
            axes[:, :held], grown[:held] = self.points.T, self.ids
            self._axes, self._ids, self._start, self._end = axes, grown, 0, held
        rows = slice(self._end, self._end + count)
        self._axes[:, rows], self._ids[rows] = points.T, ids
        self._end, self._unindexed = rows.stop, self._unindexed + count
        if self._capacity is not None:
            self._start = max(self._start, self._end - self._capacity)

    def search(self, queries: Floats, ids: Indices, nearest: Floats) -> None:
        """Offers every archived behaviour to the queries."""
        self._refresh_index(len(ids))
        if (index := self._index) is not None:
            points = index.axes, index.ids, int(self._ids[self._start]), self._manhattan
            _search(queries, ids, points, index.low, index.high, index.leaf, nearest)
        start = max(self._end - self._unindexed, self._start)
        scan(queries, ids, self._axes, self._ids, start, self._end, self._manhattan, nearest)

    def _refresh_index(self, queries: int) -> None:
        """Rebuilds the index once scanning what it lacks has cost about as much as that would."""
        self._scanned += queries * min(self._unindexed, len(self))
        due = len(self) > CHUNK and self._scanned > BUILD_COST * (len(self) + 1000)
        if due and len(self._axes) <= INDEX_DIMENSIONS:
            self._index = Index(self.points.T, self.ids)
            self._unindexed, self._scanned = len(self) - self._index.size, 0
