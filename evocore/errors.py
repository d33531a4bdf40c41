"""The errors that the command line prints without a traceback."""

import difflib
from collections.abc import Iterable

MOST_CHOICES = 24


class EvocoreError(Exception):
    """A run cannot go on. The message names the cause and the fix. Exit status 1."""

    status = 1


class UsageError(EvocoreError, ValueError):
    """A wrong name, setting or file. Exit status 2."""

    status = 2


class SettingError(UsageError):
    """A wrong value for one setting."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class EpisodeError(EvocoreError):
    """A task failed on the network in `row` of the batch that it was given."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return self.problem


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """Names the choice nearest to `wrong`, and then all of them unless they are many."""
    names = sorted(set(map(str, choices)))
    if not names:
        return "There is nothing to choose from."
    lowered = {name.lower(): name for name in names}
    nearest = lowered[difflib.get_close_matches(str(wrong).lower(), lowered, n=1, cutoff=0.0)[0]]
    listed = f" Choices: {', '.join(names)}." if len(names) <= MOST_CHOICES else ""
    return f"Did you mean '{nearest}'?{listed}"
