"""Nearest neighbours among a growing, or sliding, list of behaviours."""

from typing import Any

import numpy as np

from evocore import Floats, Indices
from evocore.compiled import kernel

CHUNK = 256  # points whose distances stay in the nearest cache
TREE_DIMENSIONS = 6  # above this, a k-d tree visits most points anyway
TREE_POINTS = 4096  # below this, scanning is faster


@kernel
def scan(
    queries: Floats,
    query_ids: Indices,
    points: Floats,
    ids: Indices,
    start: int,
    end: int,
    manhattan: bool,
    nearest: Floats,
) -> None:
    """Merges points `start` to `end` into `nearest`, each query's k least distances, rising.

    `points` is [dimensions, n]. Euclidean distances stay squared. A query skips its own id.
    """
    k, distances = nearest.shape[1], np.empty(CHUNK)
    for first in range(start, end, CHUNK):
        count = min(CHUNK, end - first)
        for query in range(len(queries)):
            distances[:] = 0.0
            for axis in range(len(points)):
                here, along = queries[query, axis], points[axis, first : first + count]
                for i in range(count):
                    gap = along[i] - here
                    distances[i] += abs(gap) if manhattan else gap * gap
            best, nearer = nearest[query], 0
            for i in range(count):
                nearer += distances[i] < best[k - 1]
            for i in range(count if nearer else 0):
                if distances[i] < best[k - 1] and ids[first + i] != query_ids[query]:
                    place = k - 1
                    while place and best[place - 1] > distances[i]:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = distances[i]


class Behaviours:
    """The archived behaviours, with the rising ids of their individuals. The oldest go first."""

    def __init__(self, dimensions: int, capacity: int | None, manhattan: bool) -> None:
        self._capacity, self._manhattan = capacity, manhattan
        self._points, self._ids = np.empty((dimensions, 0)), np.empty(0, np.int64)
        self._offset = 0  # counted over all that were ever added: the first one in the buffer,
        self.first = 0  # the first one that still counts,
        self.added = 0  # and the next one
        self._tree: Any = None
        self._indexed = (0, 0)

    def __len__(self) -> int:
        return self.added - self.first

    @property
    def points(self) -> Floats:
        """[n, dimensions]."""
        return self._points[:, self.first - self._offset : self.added - self._offset].T

    @property
    def ids(self) -> Indices:
        """[n]."""
        return self._ids[self.first - self._offset : self.added - self._offset]

    def add(self, points: Floats, ids: Indices) -> None:
        """Appends behaviours, and forgets the oldest beyond the capacity."""
        count, held = len(ids), len(self)
        if self.added + count - self._offset > len(self._ids):
            size = 2 * (held + count) + CHUNK
            grown_points, grown_ids = np.empty((len(self._points), size)), np.empty(size, np.int64)
            grown_points[:, :held], grown_ids[:held] = self.points.T, self.ids
            self._points, self._ids, self._offset = grown_points, grown_ids, self.first
        at = self.added - self._offset
        self._points[:, at : at + count], self._ids[at : at + count] = points.T, ids
        self.added += count
        if self._capacity is not None:
            self.first = max(self.first, self.added - self._capacity)

    def restore(self, points: Floats, ids: Indices, first: int) -> None:
        """Goes back to saved `points`, `ids` and `first`."""
        self._offset = self.first = self.added = first
        self._indexed = (0, 0)
        self.add(points, ids)

    def nearest(self, queries: Floats, ids: Indices, k: int) -> Floats:
        """As `scan` gives them, padded with infinity."""
        nearest = np.full((len(ids), k), np.inf)
        start, end = self._span()
        if start < end:
            if self._indexed != (start, end):
                from scipy.spatial import KDTree

                points = self.points[start - self.first : end - self.first]
                self._tree = KDTree(
                    points, 32, compact_nodes=False, copy_data=True, balanced_tree=False
                )
                self._indexed = start, end
            found, places = self._tree.query(queries, k + 1, p=1 if self._manhattan else 2)
            found[self._ids.take(places + (start - self._offset), mode="clip") == ids[:, None]] = (
                np.inf
            )
            found.sort()
            nearest[:] = found[:, :k] if self._manhattan else found[:, :k] ** 2
        for low, high in ((self.first, start), (end, self.added)):
            if low < high:
                rows = low - self._offset, high - self._offset
                scan(queries, ids, self._points, self._ids, *rows, self._manhattan, nearest)
        return nearest

    def _span(self) -> tuple[int, int]:
        """The part that a tree covers. What lies before and after it is scanned.

        It moves in strides of about 8·√n, which balances rebuilding against scanning. It follows
        from the counts alone, so a resumed run rounds as an unbroken one does.
        """
        if len(self) < TREE_POINTS or len(self._points) > TREE_DIMENSIONS:
            return self.first, self.first
        stride = 8 << (len(self).bit_length() + 1) // 2
        return -(-self.first // stride) * stride, self.added // stride * stride
