"""Ranks and shares, and the Pareto order that NEAT has in common with NSGA-II."""

import numpy as np

from evocore import Floats, Indices
from evocore.compiled import helper, kernel


def tied_ranks(score: Floats) -> Floats:
    """1 for the highest score. Ties get the mean of their ranks."""
    return _tied_ranks(score, score.argsort())


@kernel
def _tied_ranks(score: Floats, rising: Indices) -> Floats:
    ranks, first = np.empty(len(score)), 0
    for end in range(1, len(score) + 1):
        if end == len(score) or score[rising[end]] != score[rising[first]]:
            for place in range(first, end):
                ranks[rising[place]] = len(score) - (first + end - 1) / 2
            first = end
    return ranks


@kernel
def leaders(order: Indices, group: Indices, counts: Indices) -> Indices:
    """The first `counts[g]` rows in `order` of each group g, group after group."""
    places, ends, total = np.empty_like(counts), np.empty_like(counts), 0
    for g, count in enumerate(counts):
        places[g], ends[g] = total, total + count
        total += count
    rows = np.empty(total, np.int64)
    for row in order:
        if places[group[row]] < ends[group[row]]:
            rows[places[group[row]]] = row
            places[group[row]] += 1
    return rows


def largest_remainder(weights: Floats, total: int) -> Indices:
    """Splits `total` in proportion to `weights`."""
    quota = weights * (total / weights.sum())
    shares: Indices = quota.astype(np.int64)
    shares[(shares - quota).argsort(kind="stable")[: total - shares.sum()]] += 1
    return shares


def pareto_order(*objectives: Floats) -> Indices:
    """Rows from best to worst: by front, then by crowding distance. Failures go last."""
    return pareto_ranking(np.array(objectives))[0]


def pareto_ranking(objectives: Floats) -> tuple[Indices, Indices, Floats]:
    """NSGA-II's order (Deb et al. 2002) of n points whose objectives, [m, n], are all maximised.

    Returns the rows from best to worst, and the front and crowding distance of each in turn. Nobody
    dominates front 0. A point whose first objective is -inf has failed, and is in front n.
    """
    order = np.lexsort(-objectives[::-1])
    values = objectives.take(order, 1)
    front = _fronts(np.ascontiguousarray(values.T))
    values[0] *= -1.0  # so that with two objectives, equal points have one order along both
    crowding = _crowding(values, values.argsort(1, kind="stable"), front)
    ranked = np.lexsort((-crowding, front))
    return order[ranked], front[ranked], crowding[ranked]


@helper
def _dominates(a: Floats, b: Floats) -> bool:
    is_worse = is_better = False
    for k in range(len(a)):
        is_worse |= a[k] < b[k]
        is_better |= a[k] > b[k]
    return is_better and not is_worse


@kernel
def _fronts(points: Floats) -> Indices:
    """The front of each of `points`, [n, m], which are in falling lexicographic order.

    Only earlier points can then dominate one, and its front is found by bisection (Zhang et al.
    2015, An Efficient Approach to Nondominated Sorting).
    """
    count, objectives = points.shape
    front, before = np.full(count, count), np.full(count, -1)  # the point before, in that front
    latest, fronts = np.full(count, -1), 0
    for point in range(count):
        if points[point, 0] == -np.inf:
            break
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            rival = latest[middle]
            while rival >= 0 and not _dominates(points[rival], points[point]):
                rival = before[rival] if objectives > 2 else -1  # with two, only the latest can
            if rival >= 0:
                low = middle + 1
            else:
                high = middle
        front[point], before[point], latest[low] = low, latest[low], point
        fronts = max(fronts, low + 1)
    return front


@kernel
def _crowding(values: Floats, rising: Indices, front: Indices) -> Floats:
    """The gap between each point's neighbours in its front, as a share of the front's span, summed
    over the objectives. It is infinite at a front's ends. `rising`, [m, n], sorts `values`.
    """
    count = len(front)
    crowding = np.zeros(count)
    for k in range(len(values)):
        value = values[k]
        first, last, below = np.full(count + 1, -1), np.full(count + 1, -1), np.full(count, -1)
        for point in rising[k]:
            if first[front[point]] < 0:
                first[front[point]] = point
            below[point], last[front[point]] = last[front[point]], point
        for above in range(count):
            point, start, end = below[above], first[front[above]], last[front[above]]
            if above in (start, end) or front[above] == count:
                crowding[above] = np.inf
            if point >= 0 and point != start and front[point] < count and value[end] > value[start]:
                crowding[point] += (value[above] - value[below[point]]) / (
                    value[end] - value[start]
                )
    return crowding
