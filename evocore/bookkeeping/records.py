"""The best few evaluations of a run."""

import numpy as np

from evocore.population import Indices, Population

RECORDS = 5


def with_new_records(records: Population, batch: Population, solving: Indices) -> Population:
    """Solutions rank first, then fitness. An individual appears once, at its best."""
    if len(records) == RECORDS:
        is_fitter = np.count_nonzero(batch.fitness > records.fitness[-1])
        if not (is_fitter or (len(solving) and not records.columns["solved"][-1])):
            return records
    solved = np.zeros(len(batch), bool)
    solved[solving] = True
    top = np.lexsort((-batch.fitness, ~solved))[:RECORDS]
    top = top[batch.fitness[top] > -np.inf]
    new = batch.take(top)
    new.columns = {"solved": solved[top]}
    both = records.join(new)
    merit = list(zip(both.columns["solved"].tolist(), both.fitness.tolist(), strict=True))
    ids, best_rows = both.ids.tolist(), dict[int, int]()
    for row in sorted(range(len(ids)), key=merit.__getitem__, reverse=True):
        best_rows.setdefault(ids[row], row)
    return both.take(np.array(list(best_rows.values())[:RECORDS]))
