"""How far a run has come."""

from typing import Any

import attrs


@attrs.define
class Progress:
    """The loop's own state, as a checkpoint stores it."""

    generation: int = 0  # those finished, and so the number of the one under way
    evaluations: int = 0
    env_steps: int = 0
    solved_at: int | None = None
    next_id: int = 0
    scheduled: dict[str, Any] = attrs.Factory(dict)
    jumped: bool = False  # whether the schedule made a discrete change at the latest `ask`
    changed: bool = False  # whether the task changed then
    stale: bool = False  # whether the kept rows are being evaluated again
    outdated: bool = False  # whether earlier fitness has stopped holding since the latest `tell`
    approximate: bool = False  # whether the records' fitness is not the task's own
    shortened: bool = False  # whether that has been so in any generation
    failed: int | None = None  # evaluations. Format 1 did not count them
    tested_at: int = 0  # the generation of the latest test
    test_steps: int = 0  # in all
    tests: int = 0
