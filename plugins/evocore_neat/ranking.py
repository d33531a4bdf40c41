"""Ranks, Pareto order and shares."""

import numpy as np

from evocore import Floats, Indices
from evocore.compiled import kernel


def tied_ranks(score: Floats) -> Floats:
    """1 for the highest score. Ties get the mean of their ranks."""
    rising = np.sort(score)
    lowest, highest = rising.searchsorted(score, "left"), rising.searchsorted(score, "right")
    return len(score) - (lowest + highest - 1) / 2


def largest_remainder(weights: Floats, total: int) -> Indices:
    """Splits `total` in proportion to `weights`."""
    quota = weights * (total / weights.sum())
    shares: Indices = quota.astype(np.int64)
    shares[(shares - quota).argsort(kind="stable")[: total - shares.sum()]] += 1
    return shares


def pareto_order(score: Floats, simplicity: Floats) -> Indices:
    """Rows from best to worst: by front, then by NSGA-II's crowding distance. Failures go last."""
    order = np.lexsort((-simplicity, -score))
    front, crowding = _fronts(score[order], simplicity[order])
    ranked: Indices = order[np.lexsort((-crowding, front))]
    return ranked


@kernel
def _fronts(a: Floats, b: Floats) -> tuple[Indices, Floats]:
    """The front and crowding of points sorted by falling `a`, then falling `b`."""
    count = len(a)
    front, before = np.full(count, count), np.full(count, -1)
    first, last, fronts = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for point in range(count):
        if a[point] == -np.inf:
            break
        low, high = 0, fronts  # only a front's latest point can dominate a later one
        while low < high:
            rival = last[(low + high) // 2]
            if b[rival] > b[point] or (b[rival] == b[point] and a[rival] > a[point]):
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        if low == fronts:
            first[low], fronts = point, fronts + 1
        else:
            before[point] = last[low]
        front[point], last[low] = low, point

    crowding = np.full(count, np.inf)
    for after in range(count):
        point = before[after]
        if point >= 0 and before[point] >= 0:
            start, end = first[front[point]], last[front[point]]
            crowding[point] = 0.0
            if a[start] > a[end]:
                crowding[point] += (a[before[point]] - a[after]) / (a[start] - a[end])
                crowding[point] += (b[after] - b[before[point]]) / (b[end] - b[start])
    return front, crowding
