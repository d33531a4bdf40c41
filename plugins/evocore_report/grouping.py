"""Sorts runs into tasks, which are never compared, and groups that differ only in their seeds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np

from evocore import Floats, Policy
from evocore_report.records import Record

T = TypeVar("T")
Settings = dict[str, Any]
Quantity = str | Callable[[Record], float]
"""A column of the tidy table, or a function of a finished run."""

IGNORED = {
    "seed",
    "workers",
    "cluster",
    "checkpoint_seconds",
    "plugins",
    "observers",
    "env.timeout",
}
NAMES = ("label", "presets.algo", "presets.env")  # their values need no key beside them


@attrs.frozen(eq=False)
class Group:
    """The runs of one method, in one panel of one task.

    Attributes:
        method: Its name in legends.
        panel: The settings that it shares with the groups it is tested against. Often empty.
        settings: All the settings of the method, under dotted keys.
        records: Its runs.
    """

    method: str
    panel: Settings
    settings: Settings
    records: list[Record]

    @property
    def name(self) -> str:
        """The method and the panel."""
        return f"{self.method} {describe(self.panel)}".strip()

    @property
    def heading(self) -> Settings:
        """The cells that begin its row in a table."""
        return {key: str(value) for key, value in self.panel.items()} | {"Method": self.method}

    def values(self, quantity: Quantity) -> Floats:
        """The quantity, for each run that has a finite one."""
        if isinstance(quantity, str):
            found = [record.quantities.get(quantity, np.nan) for record in self.records]
        else:
            found = [quantity(record) for record in self.records if record.finished]
        values: Floats = np.array(found, float)
        return values.compress(np.isfinite(values))

    def best(self) -> tuple[Record, Policy] | None:
        """The fittest champion with its run, if any run has one."""
        return best_champion(self.records)


@attrs.frozen(eq=False)
class Task:
    """The groups that met the same environment and the same changes to it, panel by panel."""

    name: str
    settings: Settings
    groups: list[Group]

    @property
    def records(self) -> list[Record]:
        """Every run."""
        return [record for group in self.groups for record in group.records]


def sort_into_tasks(records: Sequence[Record]) -> list[Task]:
    """Tasks and their groups, each named by as few settings as tell it from the others."""
    tasks = partition(records, lambda record: frozenset(_divide(record)[0].items()))
    settings = [
        {"presets.env": runs[0].settings.get("presets.env")} | _divide(runs[0])[0] for runs in tasks
    ]
    names = _names(settings, "presets.env")
    return [Task(*task) for task in zip(names, settings, map(_groups, tasks), strict=True)]


def best_champion(records: Iterable[Record]) -> tuple[Record, Policy] | None:
    """The fittest champion, with its run. That of an unfinished run is the last resort."""

    def merit(record: Record) -> float:
        return float(np.nan_to_num(record.quantities.get("champion_fitness", np.nan), nan=-np.inf))

    ranked = sorted(records, key=merit, reverse=True)
    return next(((record, record.champion) for record in ranked if record.champion), None)


def partition(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that share a key, in order of first appearance."""
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def panels(groups: Iterable[Group]) -> list[list[Group]]:
    """The groups, by panel."""
    return partition(groups, lambda group: describe(group.panel))


def differing(settings: Sequence[Settings]) -> list[str]:
    """The keys whose values differ: names first, then components, then their settings."""
    keys = dict.fromkeys(key for one in settings for key in one)
    found = [key for key in keys if len({one.get(key) for one in settings}) > 1]
    return sorted(found, key=lambda key: (key not in NAMES, not key.endswith(".name")))


def describe(settings: Settings) -> str:
    """Settings much as a user would type them."""
    return " ".join(
        str(value) if key in NAMES else f"{key.removesuffix('.name')}={value}"
        for key, value in settings.items()
        if not (key in NAMES and value is None)
    )


def _divide(record: Record) -> tuple[Settings, Settings]:
    """The settings of the task, and those of the method. A schedule goes with what it drives."""
    target = str(record.settings.get("schedule.setting") or "env.")  # one key, or a list
    drives_task = record.settings.get("schedule.name") != "none" and "env." in target
    prefixes = ("env.", "schedule.") if drives_task else ("env.",)
    task: Settings = {}
    method: Settings = {}
    for key, value in record.settings.items():
        if key not in IGNORED and key != "presets.env":
            (task if key.startswith(prefixes) else method)[key] = value
    return task, method


def _groups(records: list[Record]) -> list[Group]:
    arms = partition(records, lambda record: frozenset(_divide(record)[1].items()))
    settings = [_divide(runs[0])[1] for runs in arms]
    crossed = _crossed(settings)
    rest = [{key: value for key, value in one.items() if key not in crossed} for one in settings]
    groups = [
        Group(name, {key: one[key] for key in crossed}, one, runs)
        for name, one, runs in zip(_names(rest, "presets.algo"), settings, arms, strict=True)
    ]
    return [group for panel in panels(groups) for group in panel]


def _telling(one: Settings, everyone: Sequence[Settings]) -> list[str]:
    """Keys that single `one` out. Each is the first to differ among those that are still alike."""
    keys = []
    while found := differing(everyone):
        keys.append(found[0])
        everyone = [other for other in everyone if other.get(found[0]) == one.get(found[0])]
    return keys


def _crossed(settings: Sequence[Settings]) -> list[str]:
    """The settings that every method has, and that were swept alike under several of them."""
    swept: dict[str, dict[Any, set[Any]]] = defaultdict(lambda: defaultdict(set))
    for one in settings:
        keys = _telling(one, settings)
        for key in keys[1:]:
            swept[key][one.get(key)].add(one.get(keys[0]))
    return [
        key
        for key, methods in swept.items()
        if all(key in one for one in settings) and sum(len(m) > 1 for m in methods.values()) > 1
    ]


def _names(settings: Sequence[Settings], preset: str) -> list[str]:
    """A label, or else the preset, and then what else it takes to tell each apart."""
    names, namesakes = [], defaultdict(list)
    for one in settings:
        keys = ["label" if one.get("label") is not None else preset, *_telling(one, settings)]
        name = describe({key: one[key] for key in keys if key in one}) or "unnamed"
        namesakes[name].append(one)  # a label may spell another method's preset
        earlier = namesakes[name].index(one)
        names.append(f"{name} ({earlier + 1})" if earlier else name)
    return names
