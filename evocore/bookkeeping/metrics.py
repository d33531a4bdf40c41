"""A generation's row of `metrics.csv`."""

import numpy as np

from evocore.bookkeeping.progress import Progress
from evocore.errors import EvocoreError, UsageError
from evocore.experiment import Experiment
from evocore.population import Indices, Population
from evocore.settings import numeric_columns


def count_generation(
    parts: Experiment, done: Progress, batch: Population, solving: Indices, steps: int
) -> dict[str, float]:
    """Adds the generation to the totals. Returns its row of metrics."""
    finite = batch.fitness[batch.fitness > -np.inf]
    failed = len(batch) - len(finite)
    if done.solved_at is None and len(solving):
        done.solved_at = done.evaluations + int(solving[0]) + 1
    done.evaluations += len(batch)
    done.env_steps += int(steps)
    if parts.settings.env_steps and not done.env_steps:
        raise UsageError("env_steps: this task counts no steps. Pass steps= to tell().")
    done.failed = (done.failed or 0) + failed
    row: dict[str, float] = {
        "generation": done.generation,
        "evaluations": done.evaluations,
        "env_steps": done.env_steps,
        "best_fitness": float(finite[finite.argmax()]),
        "mean_fitness": float((finite / len(finite)).sum()),  # a plain sum could overflow
        "failed": failed,
    }
    if done.scheduled:
        row["changed"] = int(done.jumped)
        row |= numeric_columns(done.scheduled)
    for role, component in parts.components():
        for name, value in component.record(batch).items():
            if name in row or name == "test_fitness":
                raise EvocoreError(
                    f"{role}={parts.names[role]} records the column {name}, "
                    "which the run already has. Give it another name."
                )
            row[name] = value
    return row
