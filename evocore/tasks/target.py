"""A task's own target holds for its own length of an episode."""

import functools
import logging


@functools.cache  # so that each is said once, though a sweep builds its task for every job
def target_for_length(
    target: float | None, own_steps: int | None, steps: int | None
) -> float | None:
    """The target of episodes of `own_steps`, unless episodes of `steps` would make it easier.

    A negative target is a cost, which a shorter episode lowers. A positive one is a gain, which a
    longer episode raises. Either way, a policy that fails the task could then count as solving it.
    """
    if target is None or own_steps is None or steps is None or steps == own_steps:
        return target
    if target < 0 and steps > own_steps:
        return target
    is_harder = target > 0 and steps < own_steps
    logging.getLogger("evocore").warning(
        "The task's target of %g is for episodes of %d steps, so with %d it %s. Choose one with "
        "env.target.",
        *(target, own_steps, steps, "may be out of reach" if is_harder else "does not apply"),
    )
    return target if is_harder else None
